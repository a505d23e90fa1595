"""CoNLL-U files keep their own trees."""

import numpy as np
import pytest

import treemelt as tm
from tests.support.dependencies import slow_measures


def lines(text):
    """Rows of number, form, word class, head, relation and `+` for no space after, as CoNLL-U."""
    rows = []
    for line in text.strip().split("\n"):
        if line.strip() and not line.strip().startswith("#"):
            number, form, kind, head, relation, *joined = line.split()
            misc = "SpaceAfter=No" if joined else "_"
            line = "\t".join([number, form, "_", kind, "_", "_", head, relation, "_", misc])
        rows.append(line.strip())
    return "\n".join(rows) + "\n\n"


# It has a token of two words, an empty node, and a relative clause whose arc crosses the root.
GERMAN = lines("""
    # newdoc id = eins
    # text = Ein Mann kam zum Fest, der sang.
    1 Ein DET 2 det
    2 Mann NOUN 3 nsubj
    3 kam VERB 0 root
    4-5 zum _ _ _
    4 zu ADP 6 case
    5 dem DET 6 det
    6 Fest NOUN 3 obl +
    6.1 kam VERB _ _
    7 , PUNCT 9 punct
    8 der PRON 9 nsubj
    9 sang VERB 2 acl:relcl +
    10 . PUNCT 3 punct
""")
CHINESE = lines("""
    # newdoc id = two
    1 火车 NOUN 2 nsubj
    2 出发 VERB 0 root
    3 。 PUNCT 2 punct

    # newdoc id = two
    1 我 PRON 2 nsubj
    2 睡觉 VERB 0 root
    3 。 PUNCT 2 punct
""")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.conllu").write_text(GERMAN + CHINESE, encoding="utf-8")
    return tmp_path / "a.conllu"


def test_a_run_keeps_the_files_trees(path, tmp_path):
    run = tm.ingest(path, tmp_path / "run")
    texts = run.samples()["text"].tolist()
    assert texts == ["Ein Mann kam zum Fest, der sang.", "火车出发。我睡觉。"]
    forest, sentences = run.trees(), run.sentences()
    assert forest[0].heads == [2, 3, 0, 6, 6, 3, 9, 9, 2, 3]
    assert forest[0].words[3:5] == ["zu", "dem"]
    for tree, (_, row) in zip(forest, sentences.iterrows(), strict=True):
        assert texts[tree.document][slice(*tree.span)] == tree.text
        expected = slow_measures(tree.heads, tree.relations)
        assert row[list(expected)].to_dict() == pytest.approx(expected)
    spans = zip(forest[2].word_column("start"), forest[2].word_column("end"), strict=True)
    assert [texts[1][start:end] for start, end in spans] == ["我", "睡觉", "。"]
    assert sentences["counted"].all()
    assert sentences[["gsfm", "parser_confidence", "unseen_shape_rate"]].isna().all(axis=None)
    assert tm.search("Mann -acl:relcl-> VERB=verb", run)["verb"].tolist() == ["sang"]


def test_brackets_in_another_language_get_no_measure_of_english(tmp_path):
    tree = "(IP (NP (NN 火车)) (VP (ADVP (AD 一大早)) (VV 出发) (AS 了)) (PU 。))\n"
    (tmp_path / "a.ptb").write_text(tree * 2, encoding="utf-8")
    run = tm.ingest(tmp_path / "a.ptb", tmp_path / "run")
    assert run.sentences()["tree_depth"].tolist() == [3, 3]
    assert run.sentences()["gsfm"].isna().all()
    assert run.texts()[["negation_rate", "per_100_words_noun"]].isna().all(axis=None)


def test_trees_are_written_as_they_were_read(path, treemelt):
    written = treemelt("parse", "--file", path, "--format", "conllu")
    kept = [line for line in GERMAN.splitlines() if line[:1].isdigit() and line[1] != "."]
    assert written.splitlines()[2 : 2 + len(kept)] == kept


def test_a_second_root_hangs_from_the_first(tmp_path):
    (tmp_path / "a.conllu").write_text(lines("1 是 _ 0 ROOT\n2 不是 _ 0 ROOT"), encoding="utf-8")
    (forest,) = tm.parse_file(tmp_path / "a.conllu")
    assert (forest[0].heads, forest[0].relations) == ([0, 1], ["root", "dep"])
    run = tm.ingest(tmp_path / "a.conllu", tmp_path / "run")
    assert np.isnan(run.texts()["per_100_words_noun"][0])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.conllu", CHINESE + GERMAN.replace("\t0\t", "\t2\t"), "line 11.* circle"),
        ("a.conllu", GERMAN.replace("\t9\tpunct", "\t19\tpunct"), "word 7 is 19"),
        ("a.conllu", GERMAN.replace("\t9\tpunct", "\t_\tpunct"), "no head"),
        ("a.conllu", CHINESE.replace("\n\n", "\n"), "blank line"),
        ("a.conllu", GERMAN[:-20], "line 14: a word has 10 fields"),
        ("a.txt", GERMAN, "ends in .conllu"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(name, text, message, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(tm.InputError, match=message):
        tm.ingest(tmp_path / name, tmp_path / "run")
