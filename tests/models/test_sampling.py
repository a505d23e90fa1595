import numpy as np
import pytest
import torch
from pytest import approx
from scipy.stats import chisquare

import treemelt as tm
from tests.support import CHAT, GPT2, SMOL, models
from treemelt.backends.local import LocalBackend
from treemelt.core.reasoning import split_reasoning
from treemelt.core.settings import Settings
from treemelt.core.sweep import Prompt, Sampler, Sweep
from treemelt.models import kernels, tempering
from treemelt.models.local import LocalModel

PROMPTS = ["The river rose", "The river", "A", "Long ago, in a valley between two mountains, there"]


def write(model, prompts, temperatures, samples=1, batch_size=None, sampler=None, **settings):
    prompts, samplers = tuple(map(Prompt, prompts)), (sampler or Sampler(),)
    requests = list(Sweep(prompts, tuple(temperatures), samples, 0, samplers).requests())
    backend = LocalBackend(model, Settings(model.name, **settings), batch_size)
    backend.check(requests)
    found = {sample.request.id: sample for sample in backend.sample(requests)}
    return [found[request.id] for request in requests]


def assert_traces_match(samples, tokenizer, oracle, tolerance=2e-3):
    for sample in samples:
        trace, temperature = sample.trace, sample.request.temperature
        prompt = tokenizer(sample.request.prompt.text).input_ids
        steps = models.log_probabilities(oracle, prompt + trace.token_ids.tolist())[
            len(prompt) - 1 : -1
        ]
        chosen = np.arange(len(steps)), trace.token_ids
        assert trace.logprob == approx(steps[chosen], abs=tolerance)
        if temperature == 0:
            assert (trace.token_ids == steps.argmax(1)).all() and not trace.entropy.any()
            continue
        log_q = torch.tensor(steps / temperature).log_softmax(-1).numpy()
        q = np.exp(log_q)
        assert trace.drawn_logprob == approx(log_q[chosen], abs=tolerance)
        assert trace.entropy == approx(-(q * log_q).sum(1), abs=tolerance)
        assert trace.logit_variance == approx(
            (q * steps**2).sum(1) - (q * steps).sum(1) ** 2, rel=tolerance, abs=tolerance
        )


def test_gpt2_traces_equal_plain_transformers(scorer, plain_gpt2):
    samples = write(scorer.model, PROMPTS, [0, 0.3, 1.5], 2, max_tokens=10)
    assert scorer.model.tree_limit > 1024
    assert_traces_match(samples, *plain_gpt2)
    assert [s.text for s in samples] == [
        plain_gpt2[0].decode(s.trace.token_ids, skip_special_tokens=True) for s in samples
    ]


def test_smollm2_traces_equal_plain_transformers():
    model = LocalModel(SMOL)
    assert model.tree_limit > 1024
    assert_traces_match(write(model, PROMPTS[::3], [0, 1.2], 2, max_tokens=8), *models.plain(SMOL))


@pytest.mark.parametrize("kind", models.CONFIGS)
def test_other_architectures_equal_plain_transformers(kind, tmp_path):
    folder = models.tiny(kind, tmp_path)
    model = LocalModel(folder)
    assert (model.tree_limit > 96) == (kind in ("llama", "gemma"))
    assert_traces_match(
        write(model, [*PROMPTS, "B"], [0, 0.4, 1.5], 3, max_tokens=20), *models.plain(folder)
    )


def test_the_path_for_other_devices_and_types_agrees(tiny):
    samples = write(LocalModel(tiny, dtype="float16"), PROMPTS, [1.0], 2, max_tokens=12)
    assert_traces_match(samples, *models.plain(tiny), tolerance=0.1)


def test_draws_follow_the_exact_distribution(tiny):
    tokenizer, oracle = models.plain(tiny)
    drawn = [
        sample.trace.token_ids[0]
        for sample in write(LocalModel(tiny), ["Hi"], [1.7], 12_000, max_tokens=1)
    ]
    expected = np.exp(models.log_probabilities(oracle, tokenizer("Hi").input_ids, 1.7)[-1]) * len(
        drawn
    )
    assert chisquare(np.bincount(drawn, minlength=len(expected)), expected).pvalue > 0.001


@pytest.mark.parametrize("vocabulary", [2, 256, 257, 1000])
def test_every_token_can_be_drawn_alone(vocabulary):
    clocks = torch.ones(vocabulary, 2, tempering.block_width(vocabulary))
    assert tempering.draw(torch.eye(vocabulary), clocks).tolist() == list(range(vocabulary))


def test_extreme_temperatures(scorer, plain_gpt2):
    zero, cold, hot, hottest = write(
        scorer.model, ["I am very happy to be"], [0, 1e-6, 2, 100], max_tokens=16
    )
    assert zero.text == cold.text and zero.text.startswith(" here. I am very happy to be here.")
    assert all(np.isfinite(values).all() for sample in (cold, hottest) for values in sample.trace)
    assert hottest.trace.entropy == approx(np.log(50257), abs=0.01)
    assert np.median(scorer.tokens(hot.text, context="I am very happy to be")["rank"]) > 500


def test_texts_do_not_depend_on_the_batch_or_the_grid(scorer):
    together = write(scorer.model, PROMPTS, [0.2, 1, 2], 3, max_tokens=12)
    apart = [
        s for prompt in PROMPTS for s in write(scorer.model, [prompt], [1, 2], 3, 2, max_tokens=12)
    ]
    assert [s.text for s in apart] == [s.text for s in together if s.request.temperature > 0.2]


def test_identical_rows_and_prompts_are_computed_once(tiny, monkeypatch):
    model, tokens = LocalModel(tiny), []
    forward = model.forward
    monkeypatch.setattr(
        model,
        "forward",
        lambda ids, **options: tokens.append(ids.numel()) or forward(ids, **options),
    )
    samples = write(model, ["abc", "abd"], [0, 1e-6], 20, max_tokens=5)
    assert sum(tokens) == len("_abcd") + sum(len(s.trace.token_ids) - 1 for s in samples[::40])


@pytest.fixture(scope="module")
def stopping_early(tmp_path_factory):
    """One token in eight ends a text, so lengths vary widely."""
    generation = {"eos_token_id": [1, *range(60, 90)]}
    return models.tiny("llama", tmp_path_factory.mktemp("stopping"), generation=generation)


@pytest.mark.parametrize(
    ("dtype", "slots"), [("float32", 10**6), ("float32", 90), ("float16", 200)]
)
def test_rows_that_take_over_seats_and_slots_equal_plain_transformers(
    stopping_early, monkeypatch, dtype, slots
):
    model = LocalModel(stopping_early, dtype=dtype)
    monkeypatch.setattr(model, "cache_slots", lambda: slots)
    prompts, exact = [*PROMPTS, "The riverbank", "B"], dtype == "float32"
    samples = write(model, prompts, [0.9, 1, 2], 4, batch_size=10, max_tokens=20)
    assert len({len(sample.trace.token_ids) for sample in samples}) > 8
    assert_traces_match(samples, *models.plain(stopping_early), tolerance=2e-3 if exact else 0.1)
    if exact:
        together = write(LocalModel(stopping_early), prompts, [0.9, 1, 2], 4, max_tokens=20)
        assert [s.text for s in samples] == [s.text for s in together]


def test_the_batch_stays_full_and_a_common_opening_is_read_once(stopping_early, monkeypatch):
    model, passes = LocalModel(stopping_early), []
    forward = model.forward
    monkeypatch.setattr(
        model, "forward", lambda ids, **rest: passes.append(ids.numel()) or forward(ids, **rest)
    )
    prompts = [f"You are a helpful assistant. {letter}" for letter in "abcdefgh"]
    samples = write(model, prompts, [2], 20, batch_size=8, max_tokens=40)
    written = sum(len(sample.trace.token_ids) for sample in samples)
    assert passes[0] == len("_" + prompts[0][:-1]) and max(passes[1:]) == 8
    assert written / len(passes) > 6


@pytest.mark.parametrize("vocabulary", [2, 256, 257, 50257])
def test_the_compiled_draw_equals_the_one_for_other_devices(vocabulary):
    rng = np.random.default_rng(vocabulary)
    logits = torch.tensor(rng.normal(-100, 4, (5, vocabulary)), dtype=torch.float32)
    logits[1, 0], logits[2, -2:] = -torch.inf, logits[2].max() + 1  # a banned token; a tie
    temperatures = np.repeat(np.float32([0, 1e-6, 0.05, 0.7, 1, 2, 100]), 20)
    state = np.arange(len(temperatures)) % 5
    shape = len(state), 2, tempering.block_width(vocabulary)
    clocks = rng.standard_exponential(shape, np.float32)
    tokens, values = kernels.draw(logits, state, temperatures, clocks)
    centred = tempering.centre(logits)[state]
    tempered = tempering.temper(centred, torch.tensor(temperatures))
    assert tokens.tolist() == tempering.draw(tempered.weight, torch.tensor(clocks)).tolist()
    chosen = np.arange(len(state)), tokens
    logprob, drawn = centred.log_softmax(-1)[chosen], tempered.scaled[chosen] - tempered.log_total
    expected = torch.stack([logprob, drawn, tempered.entropy, tempered.logit_variance], 1)
    assert values == approx(expected.numpy(), rel=1e-3, abs=1e-4)
    logits[0, 1] = torch.nan
    assert np.isnan(kernels.draw(logits, state, temperatures, clocks)[1][::5]).any(1).all()


def test_two_threads_write_what_one_does(tiny):
    model, before, texts = LocalModel(tiny), torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            texts.append([s.text for s in write(model, PROMPTS, [0, 1.5], 3, max_tokens=8)])
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert texts[0] == texts[1]


def test_running_out_of_memory_shrinks_the_batch(tiny, monkeypatch):
    model = LocalModel(tiny)
    expected, forward = write(model, ["a"], [1], 20, max_tokens=6), model.forward

    def cramped(ids, **options):
        if ids.numel() > 6:
            raise torch.OutOfMemoryError
        return forward(ids, **options)

    monkeypatch.setattr(model, "forward", cramped)
    assert [s.text for s in write(model, ["a"], [1], 20, max_tokens=6)] == [
        s.text for s in expected
    ]


def test_the_checkpoints_sampler_applies_only_as_served(tmp_path):
    model = LocalModel(
        models.tiny(
            "llama",
            tmp_path,
            generation={"do_sample": True, "top_k": 2, "eos_token_id": [1, *range(60, 90)]},
        )
    )
    pure, served = (
        write(model, ["a"], [2], 20, max_tokens=30, sampler=Sampler(as_served=s))
        for s in (False, True)
    )
    assert pure[0].trace.entropy.min() > 4 and served[0].trace.entropy.max() < np.log(2) + 1e-5
    stops = {int(s.trace.token_ids[-1]) for s in pure if s.finish == "stop"}
    assert len(stops) > 1 and stops <= {1, *range(60, 90)}


def test_a_repetition_penalty_is_served_as_generate_applies_it(tmp_path):
    folder = models.tiny("llama", tmp_path, generation={"repetition_penalty": 1.5})
    (tokenizer, oracle), served = models.plain(folder), Sampler(as_served=True)
    for sample in write(LocalModel(folder), PROMPTS, [0], max_tokens=20, sampler=served):
        inputs = tokenizer(sample.request.prompt.text, return_tensors="pt")
        expected = oracle.generate(**inputs, max_new_tokens=20)[0, inputs.input_ids.shape[1] :]
        assert sample.trace.token_ids.tolist() == expected.tolist()


def test_a_character_across_tokens_is_whole_and_offsets_stay_right(scorer, plain_gpt2):
    ids = plain_gpt2[0](" a 🦊 ran").input_ids
    text, offsets = scorer.model.vocabulary.decode_continuation([464], ids)
    assert (text, offsets) == (" a 🦊 ran", [0, 2, 3, 3, 4])


def test_a_prompt_beyond_the_context_is_refused_with_both_numbers(tmp_path):
    with pytest.raises(tm.InputError, match="1030.*1024"):
        tm.sample(GPT2, ["The river rose"], max_tokens=1027, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_chat_models_get_their_template(tmp_path):
    conversation = [
        {"role": "user", "content": "My name is Ada."},
        {"role": "assistant", "content": "Hello!"},
        {"role": "user", "content": "What is my name?"},
    ]
    rows = tm.sample(
        CHAT,
        ["What is the capital of France?", conversation],
        [0],
        1,
        system="Be brief.",
        max_tokens=40,
        out=tmp_path / "chat",
    ).samples()
    tokenizer, oracle = models.plain(CHAT)
    assert (
        "Paris" in rows["text"][0] and rows["finish"][0] == "stop" and not rows["continues"].any()
    )
    assert (
        rows["rendered_prompt"][1].count("<|im_start|>") == 5
        and "Be brief." in rows["rendered_prompt"][1]
    )
    inputs = tokenizer(rows["rendered_prompt"][0], return_tensors="pt", add_special_tokens=False)
    expected = oracle.generate(**inputs, do_sample=False, max_new_tokens=40)[
        0, inputs.input_ids.shape[1] :
    ]
    assert rows["token_ids"][0].tolist() == expected.tolist()
    raw = tm.sample(
        CHAT, ["The river"], [0], 1, raw=True, max_tokens=2, out=tmp_path / "raw"
    ).samples()
    assert raw["continues"][0] and raw["rendered_prompt"].isna().all()


def test_reasoning_is_kept_apart():
    assert split_reasoning("<think>Hm.</think>\n\nYes.") == ("Hm.", "Yes.")
    assert split_reasoning("Hm, cut off", "...<think>\n") == ("Hm, cut off", "")
    assert split_reasoning("Write </think> here.") == (None, "Write </think> here.")
