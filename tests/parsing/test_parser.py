import random
import subprocess
import sys

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treemelt as tm
from tests.support import PROSE
from treemelt.parsing.network import WEIGHTS, Network
from treemelt.parsing.parser import Parser


def assert_valid(tree):
    assert len(nltk.Tree.fromstring(tree.brackets()).leaves()) == len(tree.words) == len(tree.heads)
    assert (
        tree.size[0] == tree.node_count()
        and tree.heads.count(0) == tree.relations.count("root") == 1
    )
    assert 0 <= tree.node_column("confidence").min() <= tree.node_column("confidence").max() <= 1


def test_every_view_of_a_plain_sentence():
    (tree,) = tm.parse("The dog chased a cat.")
    assert (
        tree.brackets()
        == "(ROOT (S (NP (DT The) (NN dog)) (VP (VBD chased) (NP (DT a) (NN cat))) (. .)))"
    )
    assert tree.word_classes == ["DET", "NOUN", "VERB", "DET", "NOUN", "PUNCT"]
    assert tree.relations == ["det", "nsubj", "root", "det", "obj", "punct"]
    assert tree.conllu().splitlines()[5] == "5\tcat\t_\tNOUN\tNN\t_\t3\tobj\t_\tSpaceAfter=No"
    assert tree.confidence > 0.9


def test_brackets_in_a_text_stay_balanced():
    (tree,) = tm.parse("It is (not) at example.org/a(b) :-)")
    assert_valid(tree)
    assert tm.Forest.from_brackets(tree.brackets())[0].words == [
        "It",
        "is",
        "(",
        "not",
        ")",
        "at",
        "example.org/a(b)",
        ":-)",
    ]


@pytest.mark.parametrize(
    "words",
    [
        ["and", "then", "we", "ran"] * 500,
        [str(n) for n in range(101) for _ in range(10)],
        ["zqxjkv" * 9] * 200,
    ],
)
def test_a_run_on_gets_one_tree_over_every_word(words):
    (tree,) = tm.parse(" ".join(words))
    assert tree.words == words
    assert_valid(tree)


@pytest.mark.filterwarnings("ignore:Some text is not English")
@given(st.text(st.characters(), max_size=50))
def test_any_string_gives_valid_trees(text):
    for tree in tm.parse(text):
        assert_valid(tree)


def test_each_tree_stays_with_its_own_text():
    forest = tm.parse(["", "I ran. You hid.", " \n", "\u200b\x00", "Go."])
    assert [(tree.document, tree.span) for tree in forest] == [
        (1, (0, 6)),
        (1, (7, 15)),
        (4, (0, 3)),
    ]


def test_a_tree_does_not_depend_on_its_batch_and_a_sentence_is_parsed_once():
    network, calls = Network(), []
    together = Parser(lambda words: calls.append(words) or network(words)).parse([PROSE, PROSE])
    alone = Parser(network).parse([together[4].text])[0]
    assert alone.brackets() == together[4].brackets() and alone.confidence == together[4].confidence
    assert len(calls) == len(together) / 2


def test_shuffled_words_get_lower_confidence():
    real, rng = tm.parse(PROSE), random.Random(0)
    salad = tm.parse(
        [" ".join(rng.sample(tree.words, len(tree.words))) for tree in real], tokenized=True
    )
    assert np.mean(real.confidence()[:, None] > salad.confidence()) > 0.95


def test_german_is_said_not_to_be_english():
    with pytest.warns(UserWarning, match="not English"):
        forest = tm.parse(
            "Der Zug fuhr am frühen Morgen ab, und die meisten Reisenden schliefen noch. " * 3
        )
    assert not forest[0].english and not forest.confidence().any()


def test_parsing_needs_no_torch_and_small_weights():
    code = (
        "import sys, treemelt; treemelt.parse('Hi.'); "
        "sys.exit(bool({'torch', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 30e6
