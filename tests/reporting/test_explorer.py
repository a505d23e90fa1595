"""The explorer's answers and guards, without a browser."""

import json
import re
import signal
import subprocess
import threading
from types import SimpleNamespace
from urllib.request import urlopen

import numpy as np
import pytest
import torch
import transformers as t

import treemelt as tm
from tests.support import COMMAND, models
from tests.support.exploring import changes, read, running, send
from tests.support.stand_in import completion, event, honest
from treemelt.core.sampler import Sampler
from treemelt.core.stacks import STACKS
from treemelt.core.sweep import Condition
from treemelt.models.local import local_model
from treemelt.models.next_token import stages
from treemelt.models.samplers import SamplerChain
from treemelt.reporting.explorer.tokens import next_token, token_label, visible


@pytest.fixture
def remote(server):
    with running("openai:m", base_url=server.url, server="unknown") as explorer:
        yield explorer


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "elsewhere.test"},
        {"Origin": "http://elsewhere.test"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Treemelt": "guess"},
    ],
)
def test_other_hosts_and_origins_cannot_spend_credit(server, remote, header):
    assert remote.server_address[0] == "127.0.0.1"
    for verb in ("sample", "bifurcation"):
        assert send(remote, verb, header).status == 403
    assert not server.bodies
    assert changes(remote)[-1]["outcome"] == "done"
    assert len(server.bodies) == 1


def test_a_query_still_finds_the_page(remote):
    assert b"Turn up the heat" in urlopen(f"{remote.url}?a=1").read()


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"prompt": " "}, "Type from 1 to 4,000"),
        ({"prompt": "a" * 4001}, "Type from 1 to 4,000"),
        ({"first": None}, "is not a number"),
        ({"first.min_p": "2"}, "min-p is '2'"),
        ({"first.top_k": [1]}, "Use a whole number"),
        ({"first.dry_multiplier": 1}, "has no dry-multiplier"),
    ],
)
def test_bad_input_is_explained_and_costs_nothing(server, remote, fields, words):
    assert words in read(remote, **fields)
    assert not server.bodies


@pytest.mark.parametrize(
    "reply, words",
    [
        (completion(""), "stopped without writing any text"),
        (completion("\n\n \n"), "↵↵␣↵ The model wrote nothing but white space"),
        ((503, {"error": "Loading model"}), 'The server failed: HTTP 503: {"error": "Loading'),
        ((401, {}), "refused the key"),
        (completion("<think>Let me see", "length"), "used all 48 tokens before it began an answer"),
        (completion("Four.", reasoning_content="Add them."), "Its reasoningAdd them."),
        (completion("and so on " * 30, "length"), "looping"),
    ],
)
def test_an_odd_reply_is_described(server, remote, reply, words):
    server.reply = lambda body: reply
    assert words in read(remote)
    assert len(server.bodies) == 1


def test_each_side_has_its_own_settings_and_is_paid_for_once(server, remote):
    assert "T = 1, min-p 0.1" in read(remote, **{"second.min_p": "0.1"})
    assert {body.get("min_p") for body in server.bodies} == {None, 0.1}
    read(remote, second=0.5)
    assert [body["temperature"] for body in server.bodies] == [1, 1, 0.5]


def test_a_server_that_hangs_holds_up_nothing_else(server, remote):
    arrived, release = threading.Event(), threading.Event()

    def hang_when_cold(body):
        if body["temperature"] == 0:
            arrived.set()
            release.wait(60)
        return honest(body)

    server.reply = hang_when_cold
    other_tab = send(remote, first=0, second=0)
    assert arrived.wait(60)
    assert changes(remote)[-1]["outcome"] == "done"
    assert "edit" in read(remote, "compare", first="Dogs bark.", second="A dog barks.")
    release.set()
    assert json.loads(other_tab.readlines()[-1])["outcome"] == "done"


def test_hanging_up_stops_the_server_writing(server, remote):
    stopped = threading.Event()

    def endless():
        try:
            while not stopped.wait(0.01):
                yield event("more ")
        finally:
            stopped.set()

    server.reply = lambda body: (200, endless())
    with send(remote) as response:
        assert any(b"more" in line for line in response)
    assert stopped.wait(60)


def test_the_tree_counts_the_temperatures_that_failed(server, remote):
    server.reply = lambda body: (500, {}) if body["temperature"] > 1.7 else honest(body)
    words = read(remote, "bifurcation")
    assert "T = 0The man went to a house" in words
    assert "At T = 1.8; T = 2. The server failed: HTTP 500" in words
    assert len(server.bodies) == 11
    assert len({body["seed"] for body in server.bodies}) == 1


def test_every_sentence_is_compared_or_counted(remote):
    first, second = ("Dogs bark.", "It rained all day."), ("A cat sleeps.", "We left.")
    words = read(remote, "compare", first=" ".join(first), second=" ".join(second))
    distances = [str(tm.diff(a, b).distance) for a, b in zip(first, second, strict=True)]
    assert re.findall(r"(\d+) edits? apart", words) == distances
    words = read(remote, "compare", first="Dogs bark. " * 10, second="We left.")
    assert "has 10 sentences" in words
    assert "Only the first 8" in words


@pytest.mark.parametrize("prompt, stop", [("The river rose.", ""), ("The river rose", ".")])
def test_the_trees_are_of_the_models_own_sentences(server, prompt, stop):
    texts = {0: "We left.", 1: "The old bridge fell into it."}
    server.reply = lambda body: completion(f"{stop} {texts[body['temperature']]}")
    with running("openai:m", base_url=server.url, server="unknown", raw=True) as explorer:
        words = read(explorer, prompt=prompt, first=0)
    assert re.findall(r"(\d+) edits? apart", words) == [str(tm.diff(*texts.values()).distance)]


@pytest.mark.parametrize(
    "text",
    [
        "Der Hund schläft.",
        "我喜欢猫。",
        "Der alte Mann ging am Abend langsam am Fluss entlang nach Hause.",
    ],
)
def test_other_languages_get_no_tree_and_no_distance(remote, text):
    words = read(remote, "compare", first=text, second="Dogs bark.")
    assert "does not read as English" in words
    assert "apart" not in words


def test_every_token_can_be_seen(tiny):
    vocabulary = local_model(tiny).vocabulary
    ids = vocabulary.tokenizer("a \n河", add_special_tokens=False).input_ids
    labels = [token_label(vocabulary, token) for token in ids]
    assert labels == ["a", "␣", "↵", r"\xe6", r"\xb2", r"\xb3"]
    assert visible("\u200b\xa0é") == r"\u200b\xa0é"


def test_each_cut_is_the_one_that_transformers_makes(tiny):
    prompt, written = [0, 70, 71], [72, 70]
    sampler = Sampler(repetition_penalty=1.5, top_k=40, top_p=0.8, min_p=0.2)
    chain = SamplerChain(STACKS["transformers"], str)
    found = stages(local_model(tiny), chain, Condition(1.3, sampler), prompt, written)
    ids = torch.tensor([prompt + written])
    scores = models.plain(tiny)[1](ids).logits[:, -1]
    own = scores.softmax(-1)[0].numpy()
    oracles = {
        "repetition penalty 1.5": t.RepetitionPenaltyLogitsProcessor(1.5),
        "T = 1.3": t.TemperatureLogitsWarper(1.3),
        "top-k 40": t.TopKLogitsWarper(40),
        "top-p 0.8": t.TopPLogitsWarper(0.8),
        "min-p 0.2": t.MinPLogitsWarper(0.2),
    }
    cut_by = {}
    for stage, (name, oracle) in zip(found, oracles.items(), strict=True):
        scores = oracle(ids, scores)
        np.testing.assert_allclose(stage.after, scores.softmax(-1)[0], atol=1e-5)
        cut_by = dict.fromkeys(np.flatnonzero(scores[0].isinf()).tolist(), name) | cut_by

    table = next_token(found, drawn=int(own.argmin()), label=int)
    assert [one.label for one in table.candidates[:10]] == np.argsort(-own)[:10].tolist()
    assert table.candidates[-1].drawn
    assert {one.cut_by for one in table.candidates} == {None, *cut_by.values()}
    assert [one.cut_by for one in table.candidates] == [
        cut_by.get(one.label) for one in table.candidates
    ]
    cuts = {effect.setting: effect.count for effect in table.effects if effect.cuts}
    assert cuts == {name: list(cut_by.values()).count(name) for name in list(oracles)[2:]}


def test_any_step_of_a_local_text_can_be_asked_about(tiny):
    with running(tiny, max_tokens=4, stack="llama.cpp") as explorer:
        assert "T = 0 cuts 257 tokens" in read(explorer, "next-token", first=0, ids=[70, 71])
        xtc = {"first.xtc_probability": 1, "first.xtc_threshold": 0.01}
        assert "cut by XTC 1" in read(explorer, "next-token", ids=[70], **xtc)
        for ids in ([], [258], [-1], ["a"], [70] * 5, None):
            assert "not the tokens of a text" in read(explorer, "next-token", ids=ids)
        assert "context holds 96" in read(explorer, prompt="a" * 100)


def test_ctrl_c_while_sampling_exits_cleanly(tiny):
    command = [*COMMAND, "explore", tiny, "--max-tokens", "80", "--for", "llama.cpp"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"http://127\.0\.0\.1:(\d+)/", line) for line in process.stderr)
            address = next(filter(None, found))
            token = re.search(r'"token": "(.*?)"', urlopen(address[0]).read().decode())[1]
            explorer = SimpleNamespace(server_port=int(address[1]), token=token)
            response = send(explorer, "bifurcation", **{"second.dry_multiplier": 1})
            assert any(b'"slot"' in line for line in response)
            process.send_signal(signal.SIGINT)
            assert process.wait(90) == 0
            assert process.stderr.read() == ""
        finally:
            process.kill()
