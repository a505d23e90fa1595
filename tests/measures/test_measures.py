import random

import numpy as np
import pandas as pd
import pytest
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from pytest import approx

import treemelt as tm
from tests.support import PROSE
from tests.support.slices import grid_of
from treemelt.measures import diversity, wording
from treemelt.measures.diversity import agreement
from treemelt.measures.measure import Batch, split_words
from treemelt.measures.sentence_roles import sentence_roles
from treemelt.measures.sets import Sets
from treemelt.measures.states import diagnose_texts
from treemelt.models import encoders
from treemelt.parsing.parser import shipped_parser


def batch(texts, finish="stop", lead=""):
    given = {
        "trees": lambda: shipped_parser().parse(texts, leads=[lead] * len(texts)),
        "states": lambda: diagnose_texts(texts),
    }
    return Batch(texts, np.ones(len(texts)), [finish] * len(texts), lambda name: given[name]())


def test_self_bleu_equals_nltk():
    rng = random.Random(0)
    texts = (
        PROSE.split("\n")
        + [" ".join(rng.choices("abc", k=rng.randint(1, 9))) for _ in range(12)]
        + ["zzz", "a b", "a b"]
    )
    words = [split_words(text) for text in texts]
    expected = [
        sentence_bleu(
            words[:i] + words[i + 1 :], own, smoothing_function=SmoothingFunction().method1
        )
        for i, own in enumerate(words)
    ]
    assert tm.self_bleu(texts) == approx(expected)


def test_word_measures_by_hand():
    texts = batch(["a b c d a b c d", "so on and on and on and", "go go go", ""])
    assert wording.repetition(texts) == approx([1 / 5, 1 / 4, np.nan, np.nan], nan_ok=True)
    assert wording.non_word_rate(batch(["the zxqv Blorp and www.qq.zz people"]))[0] == approx(1 / 4)
    assert diversity.distinct_1(batch(["a b", "a c"])).mean() == approx(3 / 4)
    assert diversity.agreement(batch(["x", "x", "y"])).tolist() == [0.5, 0.5, 0]


def test_sentences_that_straddle_the_prompt_or_are_cut_are_marked():
    texts = [
        " fast. We ran to the top of the hill. Then the",
        " and rose and rose and rose without end",
        " fast. We ran up. We hid there.",
    ]
    found = sentence_roles(batch(texts, "length", lead="It rained. The river rose"))
    assert found["text"][0] == "The river rose fast." and found["position"].tolist() == [
        0,
        1,
        2,
        0,
        0,
        1,
        2,
    ]
    assert found["straddles"].tolist() == [1, 0, 0, 1, 1, 0, 0]
    assert found["fragment"].tolist() == [0, 0, 1, 1, 0, 0, 0]
    assert found["counted"].tolist() == [0, 1, 0, 1, 0, 1, 1]  # the run-on fills its text


def test_int8_embeddings_are_near_the_float_models_and_do_not_depend_on_their_batch():
    from transformers import AutoModel, AutoTokenizer

    texts = ["No.", "The tide had turned by the time that we reached the harbour. " * 20]
    tokenizer = AutoTokenizer.from_pretrained(encoders.ENCODER)
    model, found = AutoModel.from_pretrained(encoders.ENCODER), encoders.embed(texts)
    for text, vector in zip(texts, found, strict=True):
        inputs = tokenizer(f"query: {text}", truncation=True, max_length=128, return_tensors="pt")
        exact = model(**inputs)[0][0].mean(0).detach().numpy()
        assert vector @ exact / np.linalg.norm(exact) > 0.99  # unrelated texts have about 0.75
        assert np.array_equal(encoders.embed([text])[0], vector)


def test_sentiment():
    texts = [
        "The food was awful and the staff were rude.",
        "We went there on a Tuesday.",
        "I loved it, the best meal ever!",
    ]
    assert encoders.sentiment_of_embeddings(encoders.embed(texts)).tolist() == [-1, 0, 1]
    assert encoders.classify_sentiment(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english", texts[::2]
    ).tolist() == [-1, 1]


def test_a_users_measure_is_computed_like_any_other_and_recomputed_when_edited(tmp_path):
    (tmp_path / "a.csv").write_text("text,temperature\nWhy? How?,1\nNo.,1\n")
    tm.ingest(tmp_path / "a.csv", tmp_path / "run")

    def mean_of(function):
        function.__name__ = "marks"
        curves = tm.Run.open(tmp_path / "run", [tm.Measure.define()(function)]).curves()
        return curves.query("measure == 'marks'")["value"].item()

    assert mean_of(lambda batch: [text.count("?") for text in batch.texts]) == 1
    assert mean_of(lambda batch: [text.count(".") for text in batch.texts]) == 0.5
    with pytest.raises(tm.InputError, match="one number for each"):
        mean_of(lambda batch: [1])


def test_more_texts_at_most_temperatures_leave_the_others_their_sets():
    cells = [(at, n) for at, count in {0: 3, 0.5: 12, 1: 12, 1.5: 12}.items() for n in range(count)]
    texts = pd.DataFrame(cells, columns=["temperature", "replicate"])
    texts = texts.assign(source="m", sampler=None, prompt="p", status="ok", text="the tide turned")
    assert Sets(texts, embeddings=None).values(agreement).tolist() == [1] * len(texts)


def test_diversity_does_not_change_with_the_number_of_samples():
    rng, means = random.Random(0), []
    vocabulary = PROSE.split()
    for samples in (2, 3, 4, 8):
        texts = grid_of([1.0], 960 // samples, samples).assign(
            source="m", sampler=None, status="ok"
        )
        texts["text"] = [" ".join(rng.choices(vocabulary, k=30)) for _ in range(len(texts))]
        means.append(Sets(texts, embeddings=None).values(diversity.distinct_1).mean())
    assert np.ptp(means) < 0.015


@pytest.mark.parametrize(
    ("module", "folder"),
    [
        ("sentence_roles", "sentence_roles-*"),
        ("constructions", "construction_*"),
        ("sets", "agree*"),
    ],
)
def test_a_new_version_of_the_rules_is_not_served_old_values(tmp_path, monkeypatch, module, folder):
    tm.ingest(pd.DataFrame({"text": ["I ran.", "You hid."]}), tmp_path).texts()
    monkeypatch.setattr(f"treemelt.measures.{module}.VERSION", -1)
    tm.Run.open(tmp_path).texts()
    assert len(list((tmp_path / "measures").glob(folder))) == 2
