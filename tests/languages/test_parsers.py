"""Real spaCy pipelines in German and Chinese, against spaCy's own trees and a graph library."""

import json
import random
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treemelt as tm
from tests.support import PROSE
from tests.support.dependencies import slow_measures
from tests.support.exploring import read, running
from tests.support.texts import CHINESE, GERMAN, SPANISH
from treemelt.measures.catalogue import BUILT_IN
from treemelt.parsing import choosing
from treemelt.parsing.spacy_parser import LONGEST_SENTENCE, spacy_parser
from treemelt.readers.study import read_study

DE, ZH = "spacy:de_core_news_sm", "spacy:zh_core_web_sm"
STOPS = {GERMAN: ". ", CHINESE: "。"}
pytestmark = pytest.mark.skipif(
    not all(map(find_spec, ["de_core_news_sm", "zh_core_web_sm"])),
    reason="spaCy's German and Chinese pipelines are not installed",
)


def sentences_of(text):
    stop = STOPS[text]
    return [one + stop.strip() for one in text[:-1].split(stop)]


@pytest.mark.parametrize(("text", "name"), [(GERMAN, DE), (CHINESE, ZH)], ids=["de", "zh"])
def test_trees_and_measures_are_those_of_spacys_own_parse(text, name):
    forest, pipeline, expected = tm.parse(text, parser=name), spacy_parser(name)._pipeline, []
    assert [tree.text for tree in forest] == sentences_of(text)
    for tree in forest:
        doc = pipeline(tree.text)
        heads = [0 if token.head == token else token.head.i + 1 for token in doc]
        relations = [token.dep_.replace("ROOT", "root") for token in doc]
        assert (tree.heads, tree.relations) == (heads, relations)
        assert tree.tags == [token.pos_ for token in doc]
        expected.append(slow_measures(heads, relations))
    means = pd.DataFrame(expected).mean()
    assert tm.measure(text, means.index, parser=name).iloc[0].to_dict() == pytest.approx(
        means.to_dict()
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("# Der  Zug\n\n- **Er** fuhr z. B.\nam 3. Oktober\tab. \x00 😀\n```\nx = 1\n```", DE),
        ("## 火车\n\n1. 他用  Python　写了**代码**！ 好。", ZH),
        ("und " * LONGEST_SENTENCE + "ß" * (LONGEST_SENTENCE + 1), DE),
    ],
    ids=["de", "zh", "run-on"],
)
def test_words_keep_their_places_in_the_text(text, name):
    forest = tm.Forest.concat(spacy_parser(name).stream([text], False, [""]))
    words = forest.words
    assert [text[a:b] for a, b in zip(words["start"], words["end"], strict=True)] == list(
        words["text"]
    )
    letters = "".join(filter(str.isalnum, text))
    assert "".join(filter(str.isalnum, "".join(words["text"]))) == letters
    assert max(len(tree.text) for tree in forest) <= LONGEST_SENTENCE


def test_each_text_gets_the_parser_of_its_language():
    texts = [GERMAN, PROSE, CHINESE, "", "Ich bin müde.", "我很累。", "I am tired.", SPANISH]
    with pytest.warns(UserWarning, match="nor in the language"):
        forest = tm.parse(texts, parser=[DE, ZH])
    assert {tree.document: tree.parser for tree in forest} == {
        0: DE, 1: "treemelt", 2: ZH, 4: DE, 5: ZH, 6: "treemelt", 7: "",
    }  # fmt: skip


def test_what_is_english_only_is_missing(capsys):
    names = [
        name for name, one in BUILT_IN.items() if one.reads_trees and "scorer" not in one.needs
    ]
    german, english = tm.measure([GERMAN, PROSE], names, parser=DE).to_dict("records")
    assert {name for name in names if np.isfinite(german[name])} == {
        *slow_measures([0], ["root"]),
        "mean_sentence_length",
        "mean_word_length",
    }
    assert english == pytest.approx(tm.measure(PROSE, names).iloc[0].to_dict(), nan_ok=True)
    assert "dependency trees" in capsys.readouterr().err


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """German replies, one of which strays into English, with German passages as `--human`."""
    folder, rng = tmp_path_factory.mktemp("parsed"), random.Random(0)
    rows = [
        (f"Frage {number}", "de", at, " ".join(rng.sample(sentences_of(GERMAN), 3)))
        for number in range(6)
        for at in (0.5, 0.5, 1.0, 1.0)
    ]
    table = pd.DataFrame([*rows, ("Frage 0", "de", 1.0, PROSE)])
    table.columns = ["prompt", "language", "temperature", "text"]
    (folder / "human.txt").write_text("\n\n".join([GERMAN] * 8), encoding="utf-8")
    made = tm.ingest(table, folder / "run", parser=DE)
    tm.report(made, human=folder / "human.txt")
    return made


def test_a_report_has_what_dependency_trees_show_and_says_why_not_of_the_rest(run):
    curves = run.curves().query("temperature == 1").set_index("measure")
    counted = run.sentences().query("counted and temperature == 1")
    assert set(counted["parser"]) == {DE}  # and not the English reply's
    assert curves.loc["tree_depth", "value"] == pytest.approx(counted["tree_depth"].mean(), 0.01)
    for name in ("gsfm", "parser_confidence", "mean_graph_distance_adjusted", "negation_rate"):
        assert "dependency trees" in curves.loc[name, "reason"]
    assert "your human texts" in [line.name for line in run.figure("tree_depth").data]
    assert len(run.figure("surface").data)
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert "each word hangs from its head" in page
    assert "Wikipedia's is" not in page


def test_a_run_remembers_its_parser_and_needs_it_only_for_new_texts(run, tmp_path, monkeypatch):
    copy = tm.Run.open(shutil.copytree(run.path, tmp_path / "run"))
    with monkeypatch.context() as patch:
        patch.setattr(choosing, "spacy_parser", None)
        assert len(tm.search("VERB -sb-> PRON", copy)) > 10
    more = pd.DataFrame({"text": [CHINESE, "Der Zug fuhr ab."]})
    tm.ingest(more, copy.path, source="more", parser=ZH)
    assert [tree.parser for tree in copy.trees()[-2:]] == [ZH, DE]
    manifest = copy.manifest
    manifest["instruments"]["parsers"]["de"]["version"] = "0.1"
    (copy.path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(tm.InputError, match="version 0.1"):
        tm.Run.open(copy.path).trees()


def test_a_pattern_that_a_parser_cannot_match_is_missing_and_not_zero(run):
    for pattern in ("VERB -nsubj-> NOUN", "VERB !-nsubj-> NOUN", "nsubj < PRON"):
        rates = tm.search(pattern, run, rates=True)
        assert rates["value"].isna().all()
        assert rates["reason"].str.contains("have no label nsubj").all()
    # The parser has a label for vocatives, and these texts have none.
    assert tm.search("VERB -vo-> NOUN", run, rates=True)["value"].tolist() == [0, 0]
    patterns = ["__ -sb-> __", "__ [-sb-> __ | -nsubj-> __]"]
    measures = [tm.pattern_measure(one, f"p{n}") for n, one in enumerate(patterns)]
    found = tm.measure([GERMAN, PROSE], measures, parser=DE)
    assert found.isna().to_numpy().tolist() == [[False, False], [True, False]]


def test_a_report_says_what_its_options_could_not_do(run, tmp_path, treemelt):
    shutil.copytree(run.path, tmp_path / "run")
    Path("en.txt").write_text(PROSE, encoding="utf-8")
    treemelt("shapes", "en.txt", "--out", "en.parquet")
    options = "--parser", ZH, "--shapes", "en.parquet", "--pattern", "subj=VERB -nsubj-> NOUN"
    printed = " ".join(treemelt("report", str(tmp_path / "run"), *options).split())
    for shown in (printed, (tmp_path / "run/report.html").read_text(encoding="utf-8")):
        assert f"{ZH} read nothing" in shown
        assert f"does not serve those of {DE}" in shown
        assert "have no label nsubj" in shown


def test_trees_of_different_conventions_are_not_compared(run, tmp_path, treemelt):
    trees = treemelt("parse", GERMAN, "--parser", DE, "--format", "conllu")
    (tmp_path / "gold.conllu").write_text(f"# newdoc\n{trees}" * 12, encoding="utf-8")
    gold = tm.ingest(tmp_path / "gold.conllu", tmp_path / "gold")
    table = tm.compare(run, gold).set_index("measure")
    assert table.loc["tree_depth", "verdict"] == "cannot tell"
    assert np.isfinite(table.loc["text_length", "difference"])


def test_the_explorer_overlays_dependency_trees(server):
    with running("openai:m", base_url=server.url, server="unknown", parser=DE) as explorer:
        words = read(explorer, "compare", first="Ich bin müde.", second="Ich bin sehr müde.")
    assert "1 edit apart" in words


def test_commands_and_study_files_take_a_parser(treemelt, tmp_path):
    assert "(sb (PRON Ich))" in treemelt("parse", "Ich bin müde.", "--parser", DE)
    assert "Edit distance 1" in treemelt(
        "diff", "Ich bin müde.", "Ich bin sehr müde.", "--parser", DE
    )
    Path("zh.txt").write_text(CHINESE, encoding="utf-8")
    assert "(root (" in treemelt("shapes", "zh.txt", "--parser", ZH)
    assert "我" in treemelt("search", "nsubj < PRON", "zh.txt", "--parser", ZH)
    assert "no pipeline 'json'" in treemelt("parse", "Ja", "--parser", "spacy:json", status=2)
    assert "spacy:NAME" in treemelt("run", "none", "--parser", "de_core_news_sm", status=2)
    (tmp_path / "own").mkdir()
    (tmp_path / "own/config.cfg").touch()
    (tmp_path / "a.toml").write_text(f'model = "m"\nparser = ["{DE}", "spacy:own"]')
    assert read_study(tmp_path / "a.toml")["parser"] == [DE, f"spacy:{tmp_path / 'own'}"]
