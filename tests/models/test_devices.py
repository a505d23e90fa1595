"""The engine on each device that there is, against plain transformers on the CPU."""

import gc

import numpy as np
import pytest
import torch
import transformers
from accelerate import dispatch_model
from pytest import approx

import treemelt as tm
from tests.support import models
from treemelt.models import devices, hub, loading, path_attention
from treemelt.models.decoders import PlainDecoder, TreeDecoder
from treemelt.models.local import LocalModel

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
PROMPTS = [[0, 40, 41, 42], [0, 40, 50, 51]]


def assert_decodes_as_transformers(model, folder, tolerance=2e-3):
    """Two prompts fork into three texts. On the tree path they are of unequal lengths."""
    oracle, texts = models.plain(folder)[1], list(PROMPTS)
    seats = np.arange(3)
    if model.tree_limit > 20:
        texts[1] = texts[1][:2]
        decoder = TreeDecoder(model, 3, longest_prompt=4, steps=4, slots=20)
    else:
        decoder = PlainDecoder(model, 3, steps=4, slots=30)
    decoder.admit([texts[0], *texts], seats, taken=seats[:0])
    decoder.advance(seats, np.array([0, 0, 1]), np.array([text[-1] for text in texts]))
    texts = [texts[0], *texts]
    for step in range(3):
        tokens = np.array([60, 70, 80]) + step
        logits = decoder.advance(seats, seats, tokens)
        texts = [[*text, token] for text, token in zip(texts, tokens, strict=True)]
        expected = np.stack([models.log_probabilities(oracle, text)[-1] for text in texts])
        assert logits.log_softmax(-1).cpu().numpy() == approx(expected, abs=tolerance)


def test_keys_are_gathered_a_few_paths_at_a_time(tiny, monkeypatch):
    monkeypatch.setattr(path_attention, "_GATHERED_BYTES", 1)
    model = LocalModel(tiny, dtype="float16")
    assert model.tree_limit > 20
    assert_decodes_as_transformers(model, tiny, tolerance=0.1)


def test_a_wrong_decode_step_is_caught_on_loading_and_one_copy_is_held(tiny, monkeypatch):
    def copies():
        return sum(type(held) is transformers.LlamaForCausalLM for held in gc.get_objects())

    right, load, held = path_attention.PathAttention.__call__, loading.load_weights, []
    monkeypatch.setattr(
        path_attention.PathAttention, "__call__", lambda *given: right(*given).flip(1)
    )
    monkeypatch.setattr(
        loading,
        "load_weights",
        lambda *given, **more: held.append(copies()) or load(*given, **more),
    )
    gc.collect()
    model = LocalModel(tiny)
    assert model.tree_limit == 0
    assert max(held) == held[0]
    assert_decodes_as_transformers(model, tiny)


def test_out_of_memory_is_known_on_every_device(tiny, monkeypatch):
    on_mps = RuntimeError("MPS backend out of memory (MPS allocated: 17.02 GB)")
    assert devices.is_out_of_memory(on_mps)
    assert devices.is_out_of_memory(torch.OutOfMemoryError())
    assert not devices.is_out_of_memory(RuntimeError("shapes cannot be multiplied"))

    def cramped(*given, **options):
        raise on_mps

    scorer = tm.Scorer(tiny)
    monkeypatch.setattr(scorer.model, "forward", cramped)
    with pytest.raises(tm.ModelError, match="ran out of memory"):
        scorer.score("A cat")


def test_a_gpu_gives_its_cache_at_most_half_of_what_is_free(tiny, monkeypatch):
    model = LocalModel(tiny, "cpu")
    monkeypatch.setattr(LocalModel, "device", torch.device("cuda"))
    monkeypatch.setattr(model, "_free_memory", lambda: 2**20)
    assert model.cache_slots() == 2**19 // (2 * 2 * 2 * 8 * 4)  # layers, K and V, heads, width


def test_a_model_with_offloaded_layers_takes_the_tree_path(tiny, tmp_path):
    places = {"model.layers.1": "disk", "model.layers.0": "cpu", "lm_head": "disk"}
    places |= dict.fromkeys(["model.embed_tokens", "model.norm", "model.rotary_emb"], "cpu")
    tokenizer, held = models.plain(tiny)
    dispatch_model(held, places, offload_dir=tmp_path)
    model = LocalModel(hub.canonical_name(held, tokenizer))
    assert model.tree_limit > 20
    assert_decodes_as_transformers(model, tiny)


def test_models_load_through_the_device_map_that_cuda_takes(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "choose_device", lambda name: torch.device("cuda"))
    monkeypatch.setattr(devices, "memory_for_weights", lambda: {"cpu": 2**30})
    bigram = tm.fit_ngram(["the cat sat", "the dog sat"], tmp_path / "bigram")
    assert LocalModel(str(bigram)).vocab_size == 6
    assert LocalModel(models.tiny_masked("bert", tmp_path / "bert")).head_at_masks_only
    assert_decodes_as_transformers(LocalModel(tiny), tiny)


@needs_cuda
@pytest.mark.parametrize("kind", models.CONFIGS)
def test_each_architecture_on_cuda(kind, tmp_path):
    folder = models.tiny(kind, tmp_path)
    model = LocalModel(folder)
    assert model.device.type == "cuda"
    assert (model.tree_limit > 20) == (kind in ("llama", "gemma"))
    assert_decodes_as_transformers(model, folder)


@needs_cuda
def test_a_model_too_large_for_the_gpu_is_split(tiny, monkeypatch):
    monkeypatch.setattr(devices, "memory_for_weights", lambda: {0: 125_000, "cpu": 2**30})
    model = LocalModel(tiny)
    assert set(model.module.hf_device_map.values()) == {0, "cpu"}
    assert model.tree_limit > 20
    assert_decodes_as_transformers(model, tiny)


@needs_cuda
def test_layers_may_compute_on_different_devices(tiny):
    places = {"model.embed_tokens": 0, "model.rotary_emb": 0, "model.layers.0": 0}
    places |= dict.fromkeys(["model.layers.1", "model.norm", "lm_head"], "cpu")
    tokenizer, held = models.plain(tiny)
    dispatch_model(held, places, main_device="cpu")
    model = LocalModel(hub.canonical_name(held, tokenizer))
    assert (model.device.type, held.lm_head.weight.device.type) == ("cuda", "cpu")
    assert model.tree_limit > 20
    assert_decodes_as_transformers(model, tiny)


@needs_cuda
def test_a_scorer_follows_a_model_that_is_moved(tiny):
    tokenizer, held = models.plain(tiny)
    scorer = tm.Scorer(held, tokenizer=tokenizer)
    before = scorer.score("A cat")["logprob"][0]
    held.cuda()
    assert scorer.score("A cat")["logprob"][0] == approx(before, abs=1e-3)
