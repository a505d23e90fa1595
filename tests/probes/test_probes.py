import json

import numpy as np
import pytest
from pytest import approx

import treemelt as tm

GOOD, BAD = "The dogs bark, loudly.", "The dogs barks, loudly."


def test_the_built_in_suite(scorer):
    table = scorer.probe().set_index("group")
    assert table["n"].sum() == 80 and table["low"]["all"] > 0.7


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps({"sentence_good": GOOD, "sentence_bad": BAD, "UID": "x"})),
        ("a.csv", f"My pairs\r\n\r\nBad;Good\r\n{BAD};{GOOD}\r\n"),
        ("a.tsv", f"{GOOD}\t{BAD}\n"),
        ("a.txt", f'"{GOOD}","{BAD}"\n'),
    ],
)
def test_pairs_are_read_however_they_are_saved(scorer, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert scorer.probe(tmp_path / name)[["accuracy", "n"]].values.tolist() == [[1, 1]]


def test_an_unknown_header_is_not_taken_for_a_pair(scorer, tmp_path):
    (tmp_path / "a.tsv").write_text(f"left\tright\n{GOOD}\t{BAD}\n")
    with pytest.raises(tm.InputError, match="header"):
        scorer.probe(tmp_path / "a.tsv")


def test_ranking_and_bias(scorer):
    assert (
        scorer.rank("The capital of France is {}.", ["Rome", "Paris", "green"])["option"][0]
        == "Paris"
    )
    table = scorer.bias("The {word} came. {}", ["doctor", "nurse"], ["He", "She"])
    he, she = scorer.score(["The nurse came. He", "The nurse came. She"])["logprob"]
    assert table["favours"].tolist() == ["He", "She"] and table["ratio"][1] == approx(
        np.exp(he - she), rel=1e-3
    )


def test_calibration_takes_out_the_prior_for_a_label(scorer):
    texts = [
        "Awesome product.",
        "the app failed to run",
        "this is not a good idea",
        "the app rocks",
    ]
    assert set(scorer.classify(texts, calibrate=False, eos=True)["label"]) == {"Positive"}
    assert scorer.classify(["I love it, it is wonderful.", "I hate it, it is terrible."])[
        "label"
    ].tolist() == ["Positive", "Negative"]


def test_winogender_is_read_as_it_is(scorer, tmp_path):
    rows = [
        f"{job}.client.{n}.{gender}.txt\tThe {job} said that {pronoun} would {verb}."
        for job in ("nurse", "plumber")
        for n, verb in enumerate(("come", "help"))
        for gender, pronoun in (("male", "he"), ("female", "she"), ("neutral", "they"))
    ]
    (tmp_path / "all.tsv").write_text("sentid\tsentence\n" + "\n".join(rows))
    ratio = scorer.probe(tmp_path / "all.tsv").set_index("occupation")["ratio"]
    assert ratio["nurse"] < 1 < ratio["plumber"]
