"""`tune` from end to end, on a server whose best temperature is known and on a tiny model."""

import json
import random

import pytest

import treemelt as tm
from tests.support import models
from tests.support.stand_in import COMMON, completion
from treemelt.pipeline import sampling
from treemelt.pipeline.stored_search import stored_search

EXAM = [{"prompt": f"Question {number}", "answer": "4"} for number in range(30)]


def best_at_a_half(body):
    chance = 1 - min(abs(body["temperature"] - 0.5) * 1.8, 0.95)
    return completion("4" if random.Random(body["seed"]).random() < chance else "5")


@pytest.fixture
def tune(server, tmp_path):
    server.reply = best_at_a_half
    usual = {"base_url": server.url, "stack": "openai", "max_tokens": 10, "skip_preflight": True}
    usual |= {"token_budget": 2400, "out": tmp_path / "search"}
    return lambda **options: tm.tune("openai:m", EXAM, **usual | options)


def test_it_beats_the_defaults_on_fresh_prompts_within_its_budget(tune, server, tmp_path):
    found = tune()
    assert 0.4 <= found["settings"]["temperature"] <= 0.6
    assert found["low"] <= found["value"] <= found["high"]
    assert found["baseline"]["settings"]["temperature"] == 1
    assert found["difference"]["low"] > 0
    assert "clearly more often right than the defaults" in found["reason"]
    prompts = [{one["prompt"] for one in side["examples"]} for side in (found, found["baseline"])]
    assert prompts[0] == prompts[1]
    assert found["tokens"] == 10 * len(server.bodies) <= 2400
    assert json.loads((tmp_path / "search" / "tuning.json").read_text()) == found
    asked = [body["messages"][0]["content"] for body in server.bodies]
    fresh = found["texts"] + found["baseline"]["texts"]
    assert not set(asked[-fresh:]) & set(asked[:-fresh])

    server.bodies.clear()
    assert tune() == found
    assert not server.bodies
    assert 2400 < tune(token_budget=3300)["tokens"] == found["tokens"] + 10 * len(server.bodies)


def test_a_stopped_search_resumes_to_the_same_answer(tune, server, tmp_path, monkeypatch):
    whole = tune(token_budget=500, out=tmp_path / "whole")
    requests, store = len(server.bodies), sampling._store

    def stop_within_a_round(run, backend, wanted, *rest):
        if len(server.bodies) < requests + 20:
            return store(run, backend, wanted, *rest)
        store(run, backend, wanted[:1], *rest)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sampling, "_store", stop_within_a_round)
        tune(token_budget=500)
    stopped = tm.Run.open(tmp_path / "search").directory
    assert "has not finished" in stored_search(stopped).note
    assert tune(token_budget=500) == whole
    assert stored_search(stopped).goal.name == "accuracy"
    assert whole["headline"] in stored_search(stopped).note
    assert len(server.bodies) == 2 * requests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"token_budget": 100}, "--token-budget 160 or more"),
        ({"goal": "turn"}, "ranks no samplers"),
        ({"top_p": 0.9}, "no option 'top_p'"),
        ({"grader": "python"}, "no `test` column"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(tune, server, tmp_path, options, message):
    with pytest.raises(tm.InputError, match=message):
        tune(**options)
    assert not server.bodies
    assert not (tmp_path / "search").exists()


def test_a_server_that_ignores_temperature_is_not_tuned(tune, server):
    server.reply = lambda body: completion("The same long reply comes back every single time.")
    with pytest.raises(tm.ModelError, match="Temperature is ignored"):
        tune(skip_preflight=False)


def test_a_promise_that_fresh_samples_do_not_keep_fails_the_command(treemelt, server, tmp_path):
    server.reply = lambda body: completion(f"The answer is {body['seed'] % 2 + 4}")
    (tmp_path / "exam.jsonl").write_text("\n".join(map(json.dumps, EXAM)))
    options = "--prompts exam.jsonl --at-least 0.95 --max-tokens 10 --token-budget 400"
    treemelt(
        "tune", "openai:m", "--base-url", server.url, "--skip-preflight", *options.split(), status=1
    )


def test_the_printed_settings_of_a_local_model_are_keywords_of_generate(treemelt, tiny, tmp_path):
    (tmp_path / "rule.py").write_text("def right(reply, answer): return len(set(reply)) > 3")
    options = "--raw --prompt ab --prompt cd --goal pass@2 --check rule.py:right --max-tokens 6"
    printed = treemelt("tune", tiny, *options.split(), "--token-budget", 300)
    assert "defaults  T = 1 with top-k 50" in printed
    settings = json.loads(printed.splitlines()[-1])
    tokenizer, model = models.plain(tiny)
    inputs = tokenizer("ab", return_tensors="pt")["input_ids"]
    assert model.generate(inputs, max_new_tokens=1, **settings).shape[1] == inputs.shape[1] + 1


def test_a_servers_word_salad_is_not_the_most_diverse(tune, server, tiny):
    def reply(body):
        rng = random.Random(body["seed"])
        if body["temperature"] > 1.2:
            return completion(" ".join("".join(rng.choices("bqxzkvoe", k=7)) for _ in range(30)))
        return completion(
            f"The {rng.choice(COMMON)} was late, so we walked down to the harbour and watched the "
            "boats come in. It was getting dark by the time that we found somewhere to eat."
        )

    server.reply = reply
    found = tune(goal="diverse", scorer=tiny, token_budget=800)
    assert found["settings"]["temperature"] < 1.2
    assert found["keeps_level"]
