import io
import json
from functools import partial

import pandas as pd
import pytest

import treemelt as tm
from tests.support import GPT2, PROSE
from tests.support.texts import GERMAN, LOOPS, SALAD, THAI
from treemelt.api import diagnosing
from treemelt.measures.catalogue import BUILT_IN
from treemelt.measures.state_rates import STATE_RATES
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.ingesting import ingest_files
from treemelt.pipeline.measuring import Measurer
from treemelt.readers.texts import Reading, read_files
from treemelt.store.directory import RunDirectory

TEXTS = [PROSE, LOOPS["line breaks"], SALAD["rare words"], ""]
STATES = ["fluent", "looping", "melted", "unjudged"]


@pytest.fixture
def diagnose(treemelt):
    return partial(treemelt, "diagnose")


@pytest.fixture
def log(tmp_path):
    rows = [{"text": text, "model": "a", "temperature": 1.0} for text in TEXTS]
    rows.append({"text": "\x1b[31m" + LOOPS["a sentence"], "model": "a", "temperature": 0.0})
    path = tmp_path / "log.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_the_function_gives_a_row_per_text():
    table = tm.diagnose(TEXTS)
    assert list(table) == ["state", "onset", "evidence", "language", "wrong_language", "confusion"]
    assert table["state"].tolist() == STATES
    assert table["onset"].isna().tolist() == [True, False, False, True]
    assert table["wrong_language"].isna().all()
    assert len(tm.diagnose(PROSE)) == 1
    assert tm.diagnose([]).empty


def test_a_column_keeps_its_index_and_its_gaps():
    table = tm.diagnose(pd.Series([GERMAN, None, PROSE], index=[7, 3, 5]), language="de")
    assert table["state"].to_dict() == {7: "fluent", 3: "unjudged", 5: "fluent"}
    assert table["wrong_language"].tolist() == [False, pd.NA, True]


@pytest.mark.parametrize("texts", [[3], pd.DataFrame({"text": ["a"]})])
def test_what_is_not_text_is_refused(texts):
    with pytest.raises(tm.InputError):
        tm.diagnose(texts)


def test_the_terminal_the_json_and_the_csv_agree(diagnose, log):
    document = json.loads(diagnose(log, "--json"))
    assert [row["state"] for row in document["texts"]] == [*STATES, "looping"]
    assert pd.read_csv(io.StringIO(diagnose(log, "--csv")))["state"].tolist() == [
        *STATES,
        "looping",
    ]
    melted = next(s for s in document["shares"] if (s["temperature"], s["state"]) == (1, "melted"))
    assert (melted["count"], melted["texts"]) == (1, 3)  # the empty text lowers no share
    shown = diagnose(log)
    assert "{share:.1%} ({low:.1%} to {high:.1%})".format(**melted) in shown
    assert "28 line breaks in a row" in shown
    assert "\x1b" not in shown


def test_a_files_own_ids_are_kept(diagnose, tmp_path):
    rows = [
        {"id": 17, "request_id": "007", "paid": True, "text": PROSE},
        {"request_id": "008", "paid": False, "text": ""},
    ]
    path = tmp_path / "ids.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    texts = json.loads(diagnose(path, "--json"))["texts"]
    assert [(row["id"], row["request_id"]) for row in texts] == [(17, "007"), (None, "008")]
    assert "paid" not in texts[0]
    table = pd.read_csv(io.StringIO(diagnose(path, "--csv")), dtype=str, keep_default_na=False)
    assert table["id"].tolist() == ["17", ""]


@pytest.mark.parametrize("prompts", [3, 9])
def test_a_runs_shares_are_those_of_its_report(diagnose, tmp_path, prompts):
    hot = [PROSE[:90], SALAD["rare words"], THAI, ""]
    rows = [
        {"prompt": f"Question {n}", "model": "a", "temperature": temperature, "text": text}
        for n in range(prompts)
        for temperature, texts in [
            (0, [LOOPS["one word"] if n % 2 else "Yes."] * 3),
            (1, hot[n % 3 :]),
        ]
        for text in texts
    ]
    run = RunDirectory(tmp_path / "run")
    ingest_files(run, read_files([pd.DataFrame(rows)], Reading()), Reading())
    measured = Measurer(run, MeasuringConfig()).measure([BUILT_IN[n] for n in STATE_RATES.values()])
    shares = pd.DataFrame(json.loads(diagnose(tmp_path / "run", "--json"))["shares"])
    (part,) = measured.slices().values()
    for state, measure in STATE_RATES.items():
        curve, own = part.curve(measure), shares[shares["state"] == state]
        for column, expected in {
            "share": curve.value,
            "low": curve.low,
            "high": curve.high,
        }.items():
            assert own[column].tolist() == pytest.approx(expected.tolist())


def test_a_text_is_named_by_its_own_file_and_row(diagnose, log, tmp_path):
    (tmp_path / "more.csv").write_text("text,model\nYes.,a\nNo.,a\n")
    (tmp_path / "note.txt").write_text(PROSE)
    shown = diagnose(log, tmp_path / "more.csv", tmp_path / "note.txt", "--json")
    names = [row["name"] for row in json.loads(shown)["texts"]]
    assert names[4:] == ["log.jsonl #5", "more.csv #1", "more.csv #2", "note.txt"]


def test_a_reply_too_short_to_show_its_language_is_not_tested():
    assert tm.diagnose("Paris", language="de")["wrong_language"].isna().all()


def test_a_wrong_language_is_shown_and_a_wrong_code_refused(diagnose, log):
    assert "in the wrong language" in diagnose(log, "--language", "de")
    assert "ISO 639-1" in diagnose(log, "--language", "Elvish", status=2)


def test_real_sweeps_loop_when_cold_and_melt_when_hot_unless_truncated(diagnose, tmp_path):
    prompts = ["The river rose", "She opened the letter and", "Scientists have long wondered why"]
    tm.sample(GPT2, prompts, [0, 0.9, 2], 2, max_tokens=40, out=tmp_path / "pure")
    tm.sample(GPT2, prompts, [2], 1, max_tokens=40, top_k=40, out=tmp_path / "top-k")
    shares = pd.DataFrame(json.loads(diagnose(tmp_path / "pure", "--json"))["shares"])
    commonest = shares.loc[shares.groupby("temperature")["share"].idxmax(), "state"]
    assert commonest.tolist() == ["looping", "fluent", "melted"]
    truncated = json.loads(diagnose(tmp_path / "top-k", "--json"))["texts"]
    assert {row["state"] for row in truncated} == {"fluent"}


def test_other_processes_give_the_same_table_in_the_same_order(tmp_path, monkeypatch):
    texts = [f"Reply {n} is short." if n % 3 else "and so on " * (10 + n) for n in range(30)]
    pd.DataFrame({"id": range(30), "text": texts}).to_csv(tmp_path / "a.csv", index=False)
    whole = diagnosing.diagnose_files([str(tmp_path / "a.csv")], Reading(), "en")
    assert set(whole["state"]) == {"fluent", "looping"}
    monkeypatch.setattr(diagnosing, "TEXTS_A_JOB", 4)
    in_jobs = tm.diagnose(texts, "en")
    pd.testing.assert_frame_equal(in_jobs, whole[in_jobs.columns])
    monkeypatch.setattr(diagnosing, "CHARACTERS_A_PROCESS", 1)
    monkeypatch.setattr(diagnosing, "usable_cores", lambda: 2)
    spread = diagnosing.diagnose_files([str(tmp_path / "a.csv")], Reading(), "en")
    pd.testing.assert_frame_equal(spread, whole)
