from xml.etree import ElementTree

import numpy as np
import pytest
from apted import APTED, helpers

import treemelt as tm
from tests.support import PROSE
from tests.support.trees import random_forest
from treemelt.trees import edit


def apted_distance(a, b):
    def convert(tree):
        return helpers.Tree.from_text(
            tree.brackets(root=False).replace(" ", "").translate(str.maketrans("()", "{}"))
        )

    def bare(tree):
        nodes = {name: tree.node_column(name) for name in ("label", "size")}
        return tm.Forest.build(nodes, {}, {}, [len(tree.size)])[0]

    return APTED(convert(bare(a)), convert(bare(b))).compute_edit_distance()


@pytest.mark.parametrize("words", [False, True])
def test_distances_equal_apted(words, monkeypatch):
    monkeypatch.setattr(edit, "_BLOCK", 150)  # several blocks
    forest = tm.Forest.concat([random_forest(16, 14), tm.parse(PROSE)[3:6], random_forest(2, 14)])
    trees = [tree.with_words(words) for tree in forest]
    expected = np.array([[apted_distance(a, b) for b in trees] for a in trees])
    found = tm.edit_distances(forest, words=words)
    assert found.dtype.kind == "i" and (found == expected).all()
    assert (tm.edit_distances(forest[:5], forest[3:], words=words) == expected[:5, 3:]).all()


def test_moving_a_phrase_costs_two():
    assert tm.diff("(A (B (X x) (Y y)))", "(A (X x) (B (Y y)))").distance == 2


def test_the_normalised_distance_stays_within_one():
    pair = tm.Forest.from_brackets(["(A (B (C (D (E x)))))", "(F (G x) (H x) (I x) (J x))"])
    assert tm.edit_distances(pair)[0, 1] > 5
    assert 0.5 < tm.edit_distances(pair, normalised=True)[0, 1] <= 1


def test_the_mapping_is_a_valid_edit_of_that_cost():
    forest = random_forest(60, 16, seed=1)
    for a, b in zip(forest[:30], forest[30:], strict=True):
        difference = tm.diff(a, b)
        in_a, in_b = difference.marks()
        assert (
            sum(map(bool, in_a)) + in_b.count("inserted")
            == difference.distance
            == apted_distance(a, b)
        )
        for i, j in difference.mapping:
            for k, m in difference.mapping:
                assert (i < k) == (j < m) and (i < k < i + a.size[i]) == (j < m < j + b.size[j])
        nodes, _ = difference.union()
        assert len(nodes) == len(a.size) + len(b.size) - len(difference.mapping)
        assert len(difference.pretty().splitlines()) == len(nodes)
        assert len(ElementTree.fromstring(difference.svg())) > len(nodes)


def test_a_tree_past_the_limit_is_refused():
    huge = tm.Forest.from_brackets("(S " + "(X x) " * edit.MAX_NODES + ")")
    assert not edit.comparable(huge)[0]
    with pytest.raises(tm.InputError, match="3,001 nodes"):
        tm.edit_distances(huge)
