import numpy as np
import pandas as pd
import pytest

import treemelt as tm
from treemelt.analysis.measured_run import Slice
from treemelt.pipeline import portions
from treemelt.reporting.design_words import mix_note
from treemelt.stats.estimator import SHARE

SUBJECTS = ["The dog", "A tired nurse", "My neighbour", "The last train", "Her brother"]
ENDINGS = ["left.", "was wonderful today.", "smelled awful and nobody stayed.", "came at noon."]


def design(prompts, replicates, temperatures=(0.5, 1.0), text="x" * 1000, source="m"):
    cells = pd.MultiIndex.from_product(
        [prompts, temperatures, range(replicates)], names=["prompt", "temperature", "replicate"]
    ).to_frame(index=False)
    return cells.assign(source=source, sampler=None, text=text, status="ok", id=cells.index)


def test_a_portion_keeps_pairs_and_has_the_same_prompts_at_every_temperature():
    texts = design([f"prompt {n}" for n in range(2500)], 5)
    weights = portions.portion_weights(texts, None)
    for column in weights:
        chosen = texts[weights[column] > 0]
        cold, hot = (own[["prompt", "replicate"]] for _, own in chosen.groupby("temperature"))
        assert cold.to_numpy().tolist() == hot.to_numpy().tolist()
        kept = set(chosen.groupby(["prompt", "temperature"])["replicate"].agg(tuple))
        assert kept == {(0, 1), (2, 3, 4)}
        assert weights[column].sum() == pytest.approx(len(texts), rel=0.2)  # 2.5 standard errors
    assert (weights["parser_weight"][weights["encoder_weight"] > 0] > 0).all()


def test_small_sources_small_conditions_and_a_runs_own_texts_are_read_whole():
    large = design([None], 40_000, [1.0])
    assert portions.portion_weights(large, "m").columns.empty
    texts = pd.concat([large, design([None], 20, [2.0]), design([None], 400, [1.0], source="n")])
    weights = portions.portion_weights(texts.reset_index(drop=True), None)
    assert (weights[40_000:] == 1).all().all()
    chosen = np.flatnonzero(weights["parser_weight"][:40_000])
    assert len(chosen) == pytest.approx(10_000, rel=0.01)
    assert np.mean(chosen < 20_000) == pytest.approx(0.5, abs=0.02)  # and not a file's first rows


def test_intervals_from_a_portion_cover_the_mean_of_all_texts():
    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        texts = design([f"{seed} {n}" for n in range(400)], 2)
        texts = texts.join(portions.portion_weights(texts, None))
        values = rng.normal(size=400).repeat(4) + rng.normal(size=len(texts))
        curve = Slice(texts, pd.DataFrame(), {}).estimate(values, reads="embeddings")
        assert curve.n.sum() == (texts["encoder_weight"] > 0).sum() < len(texts)
        assert curve.missing.sum() == 0
        covered += list((curve.low < 0) & (curve.high > 0))
    assert np.mean(covered) >= 0.88  # three standard errors below 95%


def test_a_small_condition_that_is_read_whole_does_not_set_the_level_of_the_others():
    prompts = [f"prompt {n}" for n in range(100)]
    texts = pd.concat([design(prompts, 2), design(prompts[:20], 2, [2.0])], ignore_index=True)
    odd_ones = texts["prompt"].isin(prompts[:20])
    texts["encoder_weight"] = np.where(texts["temperature"] == 2, 1, 0)
    texts.loc[
        texts["prompt"].isin(prompts[::10]) & (texts["temperature"] < 2), "encoder_weight"
    ] = 10
    curve = Slice(texts, pd.DataFrame(), {}).estimate(odd_ones, reads="embeddings")
    assert curve.value[:2] == pytest.approx(0.2)
    never_at_2 = ~odd_ones & (texts["temperature"] < 2)
    assert Slice(texts, pd.DataFrame(), {}).estimate(never_at_2, SHARE).low[2] == 0


def test_a_report_on_a_portion_says_so_and_gives_each_text_its_usual_values(tmp_path, monkeypatch):
    for name, value in {"PARSED_CHARACTERS": 1000, "ENCODED_CHARACTERS": 500}.items():
        monkeypatch.setattr(portions, name, value)
    monkeypatch.setattr(portions, "MIN_PARSED_TEXTS", 2)
    monkeypatch.setattr(portions, "MIN_ENCODED_TEXTS", 2)
    rows = design([f"Question {n}" for n in range(20)], 2)[["prompt", "temperature"]]
    rows["text"] = [f"{SUBJECTS[n % 5]} {ENDINGS[n // 5 % 4]}" for n in range(len(rows))]
    run = tm.ingest(rows, tmp_path / "run")
    assert "--all-texts" in tm.report(run).read_text(encoding="utf-8")
    some, curves = run.texts(), run.curves().set_index("measure")
    assert len(run.trees()) == len(run.sentences()) == (some["parser_weight"] > 0).sum()
    assert len(tm.search("ROOT", run)) == len(rows)

    run.directory.update(instruments={"all_texts": True})
    every = run.texts()
    read_by = {"mean_sentence_length": "parser_weight", "positive_sentiment": "encoder_weight"}
    for name, weight in read_by.items():
        chosen = some[weight] > 0
        assert 0 < chosen.sum() < len(rows)
        assert some[name].notna().tolist() == chosen.tolist()
        assert some[name][chosen].tolist() == every[name][chosen].tolist()
        assert every[name].notna().all()
        counts = curves.loc[name, ["n", "missing", "unread"]].sum().tolist()
        assert counts == [chosen.sum(), 0, (~chosen).sum()]
    assert curves.loc["repetition", "unread"].sum() == 0


def test_a_greedy_text_counts_once_whichever_of_its_copies_is_read():
    texts = design([f"prompt {n}" for n in range(400)], 4, [0.0])
    texts = texts.join(portions.portion_weights(texts, None))
    curve = Slice(texts, pd.DataFrame(), {}).estimate(np.ones(len(texts)), reads="embeddings")
    assert curve.n[0] == texts["prompt"][texts["encoder_weight"] > 0].nunique() < 400


def test_values_that_allow_for_the_mix_of_prompts_are_said_to():
    texts = design(list("abcd"), 2, [0.5, 1.0, 1.6])
    assert mix_note(Slice(texts, pd.DataFrame(), {})) == ""
    some = texts[(texts["temperature"] < 1.6) | (texts["prompt"] == "a")]
    assert "at T = 1.6 differs from that at T = 0.5" in mix_note(Slice(some, pd.DataFrame(), {}))
