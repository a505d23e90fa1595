"""Whole runs in other languages, and what confusion does to advice and comparisons."""

import random

import numpy as np
import pandas as pd
import pytest

import treemelt as tm
from tests.support import PROSE
from tests.support.slices import as_slice, grid_of
from tests.support.texts import CHINESE, GERMAN, THAI
from treemelt.analysis.advice import advise, why_lower_quality
from treemelt.analysis.comparison import compare
from treemelt.analysis.goals import Goal
from treemelt.analysis.transitions import transitions
from treemelt.cli.summary import summary
from treemelt.core.sweep import Prompt
from treemelt.languages.segmentation import split_words, words
from treemelt.measures.catalogue import BUILT_IN
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.measuring import Measurer
from treemelt.pipeline.references import Cut, passages
from treemelt.reporting.advice_words import explain
from treemelt.reporting.language_words import language_note
from treemelt.reporting.panels.texts import gallery
from treemelt.reporting.source_view import SourceView
from treemelt.store.directory import RunDirectory
from treemelt.store.prompt_columns import remember_columns

ENGLISH_LINE = "I hope that this helps you with your journey."
TEMPERATURES = (0.2, 0.6, 1.0, 1.4, 1.8, 2.2)


def written(text, stop, temperature, strays_from, rng):
    """Sentences in a new order, with an English line when warm; shuffled words when hot."""
    space = " " if " " in text else ""
    if temperature > 1.5:
        return space.join(rng.sample(2 * words(text), 70))
    sentences = text.removesuffix(stop).split(stop + space)
    rng.shuffle(sentences)
    reply = (stop + space).join(sentences) + stop
    return f"{reply}\n{ENGLISH_LINE}" if temperature >= strays_from else reply


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    rng = random.Random(0)
    sides = [
        ("Erzähle mir bitte von der Reise Nummer {}.", GERMAN, ".", 1.4),
        ("请给我讲一讲你的第{}次旅行。", CHINESE, "。", 1.0),
    ]
    rows = [
        (prompt.format(number), at, written(text, stop, at, strays_from, rng))
        for prompt, text, stop, strays_from in sides
        for number in range(4)
        for at in TEMPERATURES
        for _ in range(2)
    ]
    table = pd.DataFrame(rows, columns=["prompt", "temperature", "text"])
    return tm.ingest(table, tmp_path_factory.mktemp("mixed") / "run")


def test_a_mixed_run_has_an_answer_for_each_language(mixed, capsys):
    found = mixed.findings()
    groups = found["answer"]["groups"]
    assert {name: one["temperature"] for name, one in groups.items()} == {
        "German": 1.0,
        "Chinese": 0.6,
    }
    assert "stray into another language" in groups["Chinese"]["reason"]
    assert "--human" in found["recommendations"]["human"]["reason"]
    summary(mixed.typed_findings())
    printed = " ".join(capsys.readouterr().out.split())
    page = tm.report(mixed).read_text(encoding="utf-8")
    for shown in (printed, page):
        assert "Non-words cannot be counted in Chinese" in shown
    assert "Language confusion" in page
    assert "Wikipedia" not in printed


def test_measures_are_right_or_missing_with_a_reason(mixed):
    cold = mixed.texts().query("temperature == 0.2").groupby("expected_language").first()
    assert cold["language"].tolist() == ["de", "zh"]
    assert 45 < cold.loc["zh", "text_length"] < 70  # the text has 88 characters and 8 marks
    assert cold.loc["de", "non_word_rate"] < 0.05
    assert np.isnan(cold.loc["zh", "non_word_rate"])
    curves = mixed.curves().query("temperature == 0.2").set_index("measure")
    for name in ("sentence_length", "positive_sentiment", "semantic_diversity"):
        assert np.isnan(curves.loc[name, "value"])
        assert "reads English" in curves.loc[name, "reason"]


def test_melting_is_found_without_non_words(mixed):
    (part,) = mixed.results.slices.values()
    melting = transitions(part.where(part.texts["expected_language"] == "zh"))["melting"]
    assert melting.basis == "melt_rate"
    assert 1.4 < melting.place.value < 1.8


def test_texts_that_stray_are_marked_where_they_are_shown(mixed):
    found = mixed.typed_findings()
    ((name, own),) = found.slices.items()
    views = gallery(SourceView(name, own, found)).views
    cold, warm = views[TEMPERATURES.index(0.2)], views[TEMPERATURES.index(1.4)]
    assert "stray" not in cold.finding
    assert "but 3 stray into another language" in warm.finding
    assert warm.table["strays"].all()


def test_human_text_serves_its_own_language_alone(mixed, tmp_path, capsys):
    sentences, rng = CHINESE.split("。")[:-1], random.Random(1)
    for number in range(6):
        text = "。".join(rng.choices(sentences, k=12)) + "。"
        (tmp_path / f"{number}.txt").write_text(text, encoding="utf-8")
    table = mixed.samples()[["prompt", "temperature", "text"]]
    run = tm.ingest(table[table["prompt"].str.contains("旅行|Nummer 0")], tmp_path / "run")
    tm.report(run, human=sorted(tmp_path.glob("*.txt")))
    answer = tm.Run.open(run.path).recommend("human")
    groups = answer["groups"]
    assert answer["languages"] == {"rests_on": ["Chinese"], "left_out": ["German"]}
    assert answer["curve"] == groups["Chinese"]["curve"]
    assert answer["examples"] == groups["Chinese"]["examples"]
    summary(run.typed_findings())
    assert f"for Chinese only. {answer['reason']}" in " ".join(capsys.readouterr().out.split())
    assert groups["Chinese"]["temperature"] <= 0.6
    assert "The texts are in German" in groups["German"]["reason"]


@pytest.mark.parametrize("text", [CHINESE, f"{THAI} "])
def test_passages_without_spaces_are_cut_by_their_words(text):
    found = list(passages([text * 8], Cut(20, mid_sentence=True)))
    assert len(found) > 5
    assert {len(split_words(one["text"])) for one in found} <= {19, 20, 21}


def test_a_language_column_overrules_the_prompt_and_its_latest_value_holds(tmp_path):
    prompt = "Tell me about a journey that you once made by train."
    table = pd.DataFrame({"prompt": prompt, "text": [GERMAN, PROSE], "language": "de"})
    run = RunDirectory(tm.ingest(table, tmp_path / "run", source="toy").path)

    def measured():
        measurer = Measurer(run, MeasuringConfig.of(run))
        return measurer.measure([BUILT_IN["confusion_rate"]]).texts

    assert measured()["confusion_rate"].tolist() == [0, 1]
    run.update(source="toy")
    remember_columns(run, [Prompt(prompt, (), {"language": "English"})])
    assert measured()["confusion_rate"].tolist() == [1, 0]
    assert measured()["language"].tolist() == ["de", "en"]


def german_with_strays(folder, **columns):
    """German at two temperatures, and at the warmer one a single reply in English."""
    texts = [f"{GERMAN} Es war der Tag {number}." for number in range(24)]
    table = pd.DataFrame({"text": [*texts, PROSE], "temperature": [0.5] * 12 + [1.0] * 13})
    return tm.ingest(table.assign(**columns), folder / "run")


@pytest.mark.parametrize("columns", [{"prompt": "Frage", "language": "de"}, {}])
def test_replies_in_english_give_a_german_run_no_english_measure(tmp_path, columns):
    run = german_with_strays(tmp_path, **columns)
    english = [name for name, one in BUILT_IN.items() if one.reads and "scorer" not in one.needs]
    curves = run.curves().set_index("measure").loc[english]
    assert curves["value"].isna().all()
    assert curves["reason"].str.contains("reads English").all()
    with pytest.raises(tm.InputError, match="reads English"):
        tm.giveaways(run)
    rates = tm.search("NP", run, rates=True)
    assert rates[["n", "missing"]].to_numpy().tolist() == [[0, 12], [0, 13]]


def test_a_reply_that_strays_stays_out_of_a_mixed_runs_english_measures(tmp_path):
    table = pd.DataFrame({"prompt": ["a", "b"], "language": ["en", "zh"], "temperature": [0.5, 1]})
    run = tm.ingest(table.assign(text=PROSE), tmp_path / "run")
    curves = run.curves().set_index(["measure", "temperature"])
    for name in ("gsfm", "past_tense_rate", "non_word_rate"):
        assert np.isfinite(curves.loc[(name, 0.5), "value"])
        assert "wholly in another language" in curves.loc[(name, 1), "reason"]
    (part,) = run.results.slices.values()
    assert "leave out 1 text written wholly" in language_note(part)


def straying(rates):
    texts = grid_of(list(rates), 20, 4)
    strays = np.random.default_rng(0).random(len(texts)) < texts["temperature"].map(rates)
    columns = {"confusion_rate": strays.astype(float), "distinct_2": texts["temperature"]}
    return as_slice(texts, language="de", expected_language="de", **columns)


def test_only_confusion_that_a_setting_adds_rules_it_out():
    rising = advise(straying({0.5: 0.0, 1.0: 0.0, 1.5: 0.18}), Goal("diverse"), {})
    assert rising.obstacles == {1.5: "confused"}
    level = advise(straying({0.5: 0.3, 1.0: 0.3, 1.5: 0.3}), Goal("diverse"), {})
    assert level.obstacles == {}
    always = advise(straying({0.5: 1.0, 1.0: 1.0}), Goal("diverse"), {})
    assert "`language` column" in always.answer.reason


def test_advice_says_that_strays_count_against_quality():
    advice = advise(straying({0.5: 0.3, 1.0: 0.3}), Goal("diverse"), {})
    why = explain(advice).why
    assert "coherent texts in the right language" in why
    assert f"{1 - advice.answer.value.value:.0%} of the texts stray" in why
    assert not any(example.strays for example in advice.answer.examples)
    assert why_lower_quality(straying({1.0: 0.3}), 1.0) == "more strays"
    assert "language" not in explain(advise(straying({0.5: 0, 1.0: 0}), Goal("diverse"), {})).why


def test_the_note_does_not_take_the_language_asked_for_as_the_one_found():
    part = as_slice(grid_of([1.0], 2, 2), language="en", expected_language="ja")
    assert language_note(part).startswith("The prompts call for Japanese, but most texts are in En")
    assert language_note(as_slice(grid_of([1.0], 2, 2), expected_language="en")) == ""


def test_confusion_is_a_loss_in_a_comparison():
    found = compare(straying({1.0: 0.0}), straying({1.0: 0.4}), ({}, {}))
    assert [one.measure for one in found.losses] == ["language"]
