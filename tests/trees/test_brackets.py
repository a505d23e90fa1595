import json
from xml.etree import ElementTree

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.trees import random_forest
from treemelt import Forest, InputError


def test_penn_treebank_files_are_read_as_they_are():
    forest = Forest.from_brackets("""
        ( (S (NP-SBJ-1 (PRP I))
             (VP (VBD tried) (S (NP-SBJ (-NONE- *-1)) (VP (TO to) (VP=2 (VB go)))))
             (-RRB- -RRB-)) )
        (TOP (NP (NN End)))""")
    assert [tree.brackets(root=False) for tree in forest] == [
        "(S (NP (PRP I)) (VP (VBD tried) (S (VP (TO to) (VP (VB go))))) (-RRB- -RRB-))",
        "(NP (NN End))",
    ]
    assert forest[0].words == ["I", "tried", "to", "go", ")"]


def test_written_trees_read_back_here_and_in_nltk():
    for tree in random_forest(50, 20):
        assert Forest.from_brackets(tree.brackets())[0].isomorphic(tree, words=True)
        assert nltk.Tree.fromstring(tree.brackets())[0] == tree.to_nltk()


@given(
    st.lists(
        st.sampled_from(["(", ")", " ", "\n", "S", "ROOT", "-NONE-", "x", "(NN a)"]), max_size=14
    )
)
def test_any_text_gives_valid_trees_or_names_a_line(pieces):
    try:
        forest = Forest.from_brackets("".join(pieces))
    except InputError as error:
        assert str(error).startswith("Line ")
    else:
        for tree in forest:
            assert tree.size[0] == tree.node_count() and len(tree.words) == (tree.size == 1).sum()
            assert Forest.from_brackets(tree.brackets())[0].isomorphic(tree, words=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (NN a))\n(S (NN b)", "Line 2: this tree lacks 1"),
        ("(NN a))", "never opened"),
        ("(NP the dog)", "'the' has no tag"),
    ],
)
def test_broken_brackets_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        Forest.from_brackets(text)


def test_deep_nesting_needs_no_recursion():
    (tree,) = Forest.from_brackets("(A " * 5000 + "(B x)" + ")" * 5000)
    assert (tree.depth(), tree.diameter(words=True)) == (5000, 5001)
    assert len(tree.pretty().splitlines()) == tree.brackets(root=False).count("(") == 5001


def test_selection_keeps_each_tree_with_its_words():
    forest = random_forest(20, 12)
    both = Forest.concat([forest[[7, 3]], forest[15:], forest[:0]])
    assert [t.brackets() for t in both] == [
        forest[i].brackets() for i in (7, 3, 15, 16, 17, 18, 19)
    ]


def test_words_stay_text_in_every_view():
    (tree,) = Forest.from_brackets("(S (X </svg><script>) (Y \x1b[31m))")
    assert "</svg><script>" in [element.text for element in ElementTree.fromstring(tree.svg())]
    assert "\x1b" not in tree.pretty()
    assert json.loads(json.dumps(tree.to_dict(), allow_nan=False))["confidence"] is None
