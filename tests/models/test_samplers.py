"""Each stack's samplers against transformers, a real llama-server, and slow, obvious code."""

import json
import shlex
import shutil
from collections import Counter
from urllib.request import Request, urlopen

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import entr, log_softmax, softmax
from scipy.stats import chisquare
from transformers import GenerationConfig

import treemelt as tm
from tests.support import CHAT, PROSE, models
from tests.support.real_servers import serving, write_gguf
from treemelt.backends.local import LocalBackend
from treemelt.core.settings import Settings
from treemelt.core.snippets import snippets
from treemelt.core.stacks import STACKS, stack_settings
from treemelt.core.sweep import Condition, Prompt, Sampler, Sweep
from treemelt.models.local import LocalModel
from treemelt.models.samplers import History, SamplerChain, repeat_lengths

LOGITS = torch.randn(500, generator=torch.manual_seed(0)) * 3


@pytest.fixture(scope="module")
def model(tiny):
    return LocalModel(tiny)


def chances(logits, condition, stack, tokens=(0,), prompt_length=1, decode=lambda ids: ""):
    history = History(np.array(tokens), prompt_length)
    temperature = torch.tensor([float(condition.temperature)])
    chain = SamplerChain(STACKS[stack], decode)
    found = chain.distribution(logits[None], temperature, condition.sampler, [history])
    return (found.weight[0] / found.log_total.exp()).double().numpy()


def write(model, conditions, samples=1, prompts=("abab abab ab",), batch_size=None, **settings):
    requests = list(Sweep.under(tuple(map(Prompt, prompts)), conditions, samples, 0).requests())
    backend = LocalBackend(model, Settings(model.name, **settings), batch_size)
    backend.check(requests)
    found = {sample.request.id: sample for sample in backend.sample(requests)}
    return [found[request.id] for request in requests]


def plain_softmax(logits, temperature=1.0):
    """Of a dict from token to logit."""
    weights = {t: np.exp((x - max(logits.values())) / temperature) for t, x in logits.items()}
    return {token: weight / sum(weights.values()) for token, weight in weights.items()}


TRANSFORMERS = [
    Sampler(),
    Sampler(top_k=7),
    Sampler(top_p=0.9),
    Sampler(min_p=0.2),
    Sampler(typical_p=0.4),
    Sampler(repetition_penalty=1.6),
    Sampler(top_k=40, top_p=0.9, min_p=0.1, typical_p=0.7, repetition_penalty=1.3),
]


def test_traces_of_a_mixed_batch_are_of_the_distribution_that_generate_draws_from(tmp_path):
    """The checkpoint has settings of its own, which the keywords must switch off."""
    own = {"do_sample": True, "top_k": 3, "top_p": 0.5, "min_p": 0.3, "repetition_penalty": 2.0}
    folder = models.tiny("llama", tmp_path, generation=own | {"typical_p": 0.5})
    tokenizer, oracle = models.plain(folder)
    conditions = [Condition(at, sampler) for sampler in TRANSFORMERS for at in (0, 0.5, 1.7)]
    for sample in write(LocalModel(folder), conditions, prompts=["abab", "A"], max_tokens=4):
        ids, trace = tokenizer(sample.request.prompt.text).input_ids, sample.trace
        for step, token in enumerate(trace.token_ids.tolist()):
            output = oracle.generate(
                torch.tensor([ids]),
                **stack_settings(sample.request.condition, "transformers"),
                max_new_tokens=1,
                output_scores=True,
                output_logits=True,
                return_dict_in_generate=True,
            )
            scores, raw = output.scores[0][0].double().numpy(), output.logits[0][0].numpy()
            assert trace.logprob[step] == approx(log_softmax(raw)[token], abs=1e-3)
            if sample.request.temperature == 0:
                assert token == scores.argmax()
            else:
                q, kept = softmax(scores), np.isfinite(scores)
                logits = scores[kept] * sample.request.temperature
                variance = q[kept] @ logits**2 - (q[kept] @ logits) ** 2
                assert trace.drawn_logprob[step] == approx(np.log(q[token]), abs=1e-3)
                assert trace.entropy[step] == approx(entr(q).sum(), abs=1e-3)
                assert trace.logit_variance[step] == approx(variance, abs=1e-3)
            ids.append(token)


def test_vllm_counts_only_the_reply_and_takes_min_p_first():
    sampler = Sampler(30, 0.8, 0.05, None, None, 1.2, 0.5, 0.3)
    first, second, third = LOGITS.topk(3).indices.tolist()
    prompt, reply = [first, first, *[7] * 70], [second, third, second]
    logits = dict(enumerate(LOGITS.tolist()))
    for token in {*prompt, *reply}:
        logits[token] *= 1.2 if logits[token] < 0 else 1 / 1.2
    for token, count in Counter(reply).items():
        logits[token] -= 0.5 + 0.3 * count
    warm = plain_softmax(logits, 1.5)
    likely = [token for token in warm if warm[token] >= 0.05 * max(warm.values())]
    left = plain_softmax({t: logits[t] for t in sorted(likely, key=warm.get)[::-1][:30]}, 1.5)
    nucleus = {}
    for token in left:
        if sum(left[kept] for kept in nucleus) < 0.8:
            nucleus[token] = logits[token]
    expected = [plain_softmax(nucleus, 1.5).get(token, 0) for token in range(len(LOGITS))]
    found = chances(LOGITS, Condition(1.5, sampler), "vllm", prompt + reply, len(prompt))
    assert found == approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("stack", "sampler", "depends"),
    [
        ("llama.cpp", Sampler(top_n_sigma=1), False),
        ("llama.cpp", Sampler(top_p=0.9), False),
        ("ollama", Sampler(min_p=0.05), False),
        ("transformers", Sampler(top_p=0.9), True),
        ("openai", Sampler(top_p=0.9), True),
    ],
)
def test_whether_the_kept_tokens_depend_on_temperature(stack, sampler, depends):
    kept = {(chances(LOGITS, Condition(at, sampler), stack) > 0).sum() for at in (0.7, 1, 2)}
    assert len(kept) == (3 if depends else 1)
    assert 1 < max(kept) < len(LOGITS)


@given(st.lists(st.integers(0, 3), max_size=30))
def test_repeat_lengths_equal_a_search_of_every_ending(tokens):
    expected = {}
    for length in range(1, len(tokens)):
        for place in range(length, len(tokens)):
            ending = tokens[-length:]
            if tokens[place - length : place] == ending and 3 not in (*ending, tokens[place]):
                expected[tokens[place]] = length
    assert repeat_lengths(np.array(tokens, int), lambda token: token == 3) == expected


def test_xtc_draws_from_the_mixture_that_its_trace_describes(model, tiny):
    tokenizer, oracle = models.plain(tiny)
    log_p = models.log_probabilities(oracle, tokenizer("Hi").input_ids)[-1]
    logits = {token: log_p[token] for token in np.argsort(-log_p)[:8].tolist()}
    top = [token for token, p in plain_softmax(logits).items() if p >= 0.1]
    assert len(top) > 1
    usual = plain_softmax(logits, 0.8)
    excluded = plain_softmax({t: x for t, x in logits.items() if t not in top[:-1]}, 0.8)
    q = {token: 0.7 * usual[token] + 0.3 * excluded.get(token, 0) for token in logits}
    condition = Condition(0.8, Sampler(top_k=8, xtc_probability=0.3))
    samples = write(model, [condition], 3000, ["Hi"], stack="llama.cpp", max_tokens=1)
    counts = Counter(int(sample.trace.token_ids[0]) for sample in samples)
    assert chisquare([counts[token] for token in q], [3000 * p for p in q.values()]).pvalue > 0.001
    trace, p, x = samples[0].trace, np.array(list(q.values())), np.array(list(logits.values()))
    assert trace.drawn_logprob[0] == approx(np.log(q[trace.token_ids[0]]), abs=1e-4)
    assert trace.entropy[0] == approx(-p @ np.log(p), abs=1e-4)
    assert trace.logit_variance[0] == approx(p @ x**2 - (p @ x) ** 2, abs=1e-4)


def test_texts_do_not_depend_on_the_other_samplers_in_their_batch(model):
    samplers = [
        Sampler(),
        Sampler(top_n_sigma=2, presence_penalty=1),
        Sampler(typical_p=0.5, frequency_penalty=-1),
        Sampler(min_p=0.1, dry_multiplier=1, xtc_probability=0.5, xtc_threshold=0.05),
    ]
    conditions = [Condition(at, sampler) for sampler in samplers for at in (0, 1e-6, 1, 1e6)]
    together, alone = (
        write(model, conditions, 2, batch_size=size, stack="llama.cpp", max_tokens=8)
        for size in (None, 1)
    )
    for one, other in zip(together, alone, strict=True):
        assert one.trace.token_ids.tolist() == other.trace.token_ids.tolist()
        assert one.trace.entropy == approx(other.trace.entropy, abs=1e-3)
        assert all(np.isfinite(values).all() for values in one.trace)


def test_a_replicate_computes_each_prefix_once_whatever_its_conditions(model, monkeypatch):
    computed, forward = [], model.forward
    monkeypatch.setattr(
        model, "forward", lambda ids, **rest: computed.append(ids.numel()) or forward(ids, **rest)
    )
    conditions = [Condition(t, Sampler(min_p=p)) for t in (0.5, 0.6, 0.7) for p in (0, 0.01, 0.02)]
    samples = write(model, conditions, 4, ["a"], batch_size=13, max_tokens=6)
    prefixes = {
        (sample.request.replicate, *sample.trace.token_ids[:length])
        for sample in samples
        for length in range(1, len(sample.trace.token_ids))
    }
    assert sum(computed) == len(prefixes) + 1 + 4  # each replicate reads the last of "_a" again
    assert sum(len(sample.trace.token_ids) for sample in samples) > 2 * sum(computed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dry_multiplier": 0.8}, "transformers has no dry-multiplier.*--for llama.cpp"),
        ({"stack": "ollama", "typical_p": "0.9,1"}, "ollama has no typical-p"),
        ({"stack": "openai", "top_k": 5}, "openai has no top-k"),
        ({"stack": "vllm", "temperatures": [3]}, "vllm takes temperatures up to 2"),
        ({"stack": "tgi"}, "Unknown stack 'tgi'"),
        ({"stack": "ollama", "sampler": "as-served"}, "ollama has top-k 40, top-p 0.9"),
    ],
)
def test_what_a_stack_lacks_is_refused_by_name(tiny, tmp_path, options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.sample(tiny, ["a"], max_tokens=2, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "rule",
    [
        {"suppress_tokens": [5]},
        {"bad_words_ids": [[5, 6]]},
        {"min_new_tokens": 3},
        {"top_h": 0.4},
        {"eta_cutoff": 0.001},
    ],
)
def test_as_served_refuses_a_rule_that_it_would_ignore(model, monkeypatch, rule):
    monkeypatch.setattr(model.module, "generation_config", GenerationConfig(do_sample=True, **rule))
    assert write(model, [Condition(1)], max_tokens=1)
    with pytest.raises(tm.InputError, match=f"sets {next(iter(rule))}"):
        write(model, [Condition(1, Sampler(as_served=True))], max_tokens=1)


def test_snippets_say_what_the_settings_say():
    condition = Condition(0.7, Sampler(min_p=0.05, repetition_penalty=1.1))
    settings, pasted = stack_settings(condition, None), snippets(condition, None)
    assert eval(pasted["Python"].replace("model.generate", "dict"), {"inputs": {}}) == settings
    GenerationConfig(**json.loads(pasted["generation_config.json"])).validate(strict=True)
    modelfile = snippets(condition, "ollama")["Modelfile"].splitlines()
    assert {"PARAMETER top_k 0", "PARAMETER repeat_penalty 1.1"} < set(modelfile)
    for stack in STACKS.values():
        assert all(snippets(stack.default, stack.name).values())


LLAMA_CPP = [
    Sampler(),
    STACKS["llama.cpp"].default.sampler,
    Sampler(top_p=0.6),
    Sampler(min_p=0.01),
    Sampler(typical_p=0.3),
    Sampler(top_n_sigma=2),
    Sampler(repetition_penalty=1.3),
    Sampler(presence_penalty=1.5),
    Sampler(frequency_penalty=0.8),
    Sampler(dry_multiplier=0.8),
    Sampler(top_k=20, xtc_probability=1, xtc_threshold=0.005),
    Sampler(60, 0.98, 0.01, 0.95, 3, 1.1, 0.5, 0.2, 0.3, 1, 0.05),
]


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not installed")
def test_distributions_equal_those_of_llama_server(tmp_path):
    """The prompt is longer than the penalty window, and ends by repeating three of its words."""
    tokenizer, oracle = models.plain(CHAT)
    ids = tokenizer(f"{PROSE[:343]}\nBy noon most of the").input_ids
    assert len(ids) > 70
    logits = oracle(torch.tensor([ids])).logits[0, -1]
    write_gguf(CHAT, tmp_path / "model.gguf")
    # The server starts with every sampler on, and each request must switch off what it leaves out.
    started = Condition(1.8, LLAMA_CPP[-1])
    command = ["llama-server", "-m", tmp_path / "model.gguf", "-t", 1, "-np", 1, "-c", 256]
    command += ["-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    command += shlex.split(snippets(started, "llama.cpp")["Command line"])
    conditions = [Condition(1.5, sampler) for sampler in LLAMA_CPP]
    cases = [(started, {}), *((each, stack_settings(each, "llama.cpp")) for each in conditions)]
    seen = []
    with serving(command, tmp_path / "log") as url:
        for condition, fields in cases:
            body = {"prompt": ids, "n_predict": 1, "n_probs": 200, "post_sampling_probs": True}
            request = Request(
                url.removesuffix("/v1") + "/completion",
                json.dumps(body | fields | {"seed": 1}).encode(),
                {"Content-Type": "application/json"},
            )
            with urlopen(request) as reply:
                top = json.load(reply)["completion_probabilities"][0]["top_probs"]
            ours = chances(logits, condition, "llama.cpp", ids, len(ids), tokenizer.decode)
            theirs = {entry["id"]: entry["prob"] for entry in top}
            assert len(theirs) == min((ours > 0).sum(), 200), condition
            assert ours[list(theirs)] == approx(list(theirs.values()), rel=0.005), condition
            assert all(not np.allclose(ours, other, 0.02, 1e-4) for other in seen), condition
            seen.append(ours)
