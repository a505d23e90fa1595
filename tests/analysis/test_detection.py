import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

import treemelt as tm
from tests.support import PROSE, run_command
from treemelt.analysis.detection import Detector
from treemelt.measures.evidence_of_origin import DESCRIPTIONS
from treemelt.stats.classifier import Linear

CHINESE = "火车一大早就出发了，大多数旅客还在睡觉。" * 20


def test_the_classifier_is_balanced_logistic_regression():
    rng = np.random.default_rng(0)
    features = rng.uniform(size=(300, 3))
    positive = features @ [3, -2, 0] + rng.normal(size=300) > 1
    standard = (features - features.mean(0)) / features.std(0)
    expected = LogisticRegression(C=1 / 5, class_weight="balanced", tol=1e-9).fit(
        standard, positive
    )
    assert Linear.fit(features, positive, 5)(features) == approx(
        expected.decision_function(standard), abs=1e-4
    )


def test_a_fitted_threshold_holds_on_new_human_texts(tmp_path):
    rng = np.random.default_rng(0)

    def table(machine):
        features = rng.normal(0.6 * machine[:, None], 1, (len(machine), len(DESCRIPTIONS)))
        return pd.DataFrame(features, columns=list(DESCRIPTIONS)).assign(words=100, english=True)

    machine = np.arange(1000) % 2 == 1
    Detector.fit(table(machine), machine, np.arange(1000), "m", 0.02).save(tmp_path / "d.json")
    flagged = Detector.load(tmp_path / "d.json").judge(table(machine))["verdict"] == "machine-like"
    assert flagged[~machine].mean() < 0.05 and flagged[machine].mean() > 0.8
    with pytest.raises(tm.InputError, match="Add texts"):
        Detector.fit(table(machine[:10]), machine[:10], np.arange(10), "m", 0.02)


def test_verdicts(tmp_path):
    greedy = tm.sample(
        Detector.load().scorer,
        ["Exercise is important because"],
        [0.4],
        1,
        max_tokens=90,
        out=tmp_path,
    )
    quirky = (
        "Right, so the boiler's packed in again, third time since Michaelmas, and Derek swears "
        "blind "
        "it's the diverter valve. Me? I blame the mice. "
        "Found one kippered behind the flue last week, "
        "poor sod. Anyhow don't bother fetching Nan's paraffin heater over, we've borrowed one "
        "off the "
        "Patels, stinks to high heaven but it'll see us through till Thursday or thereabouts."
    )
    table = tm.detect([greedy.samples()["text"][0], quirky, "Too few words to tell.", CHINESE, ""])
    assert table["verdict"][1:].tolist() == ["not flagged", "too short", "not English", "too short"]
    assert table["score"][0] > table["score"][1] and table["score"].isna().tolist() == [
        0,
        0,
        0,
        1,
        1,
    ]
    assert table["evidence"][0].startswith("Raises the score: ")


def test_the_command_never_calls_a_text_human(tmp_path):
    (tmp_path / "a.txt").write_text(PROSE)
    done = run_command("detect", tmp_path / "a.txt", "--json")
    assert (
        json.loads(done.stdout)[0]["name"] == "a.txt"
        and "does not mean that a person wrote it" in done.stderr
    )
