"""Dependency trees, with crossing arcs, against oracles that read only their heads."""

import xml.etree.ElementTree as ElementTree
from itertools import combinations

import numpy as np
import pytest
from apted import APTED
from apted.helpers import Tree as AptedTree

import treemelt as tm
from tests.support.dependencies import nested, random_dependencies, slow_measures
from tests.support.trees import random_forest
from treemelt.store.tables import forest_table, read_forest
from treemelt.trees import drawing
from treemelt.trees.shapes import shapes

FOREST = random_dependencies(60, 12)


def ancestors(heads, word):
    return [word, *ancestors(heads, heads[word - 1])] if word else []


def test_graph_measures_are_those_of_the_heads():
    mixed = tm.Forest.concat([random_forest(3, 9), FOREST, random_forest(3, 9)])
    found = {
        "sentence_length": mixed.node_count(),
        "tree_depth": mixed.depth(),
        "tree_diameter": mixed.diameter(),
        "mean_graph_distance": mixed.mean_distance(),
        "dependency_distance": mixed.dependency_distance(),
    }
    expected = [slow_measures(tree.heads, tree.relations) for tree in FOREST]
    for name, values in found.items():
        np.testing.assert_allclose(values[3:-3], [row[name] for row in expected])


def test_each_node_is_its_word():
    for tree in read_forest(forest_table(FOREST)):
        assert [tree.labels[node] for node in tree.word_nodes] == tree.relations
        with_words = tree.with_words()
        assert [label for label in with_words.labels if label[0] == "w"] == [
            tree.words[place] for place in np.argsort(tree.word_nodes)
        ]
        assert with_words.depth() == tree.depth() + 1


def test_edit_distance_agrees_with_apted():
    some = FOREST[:12]
    trees = [AptedTree.from_text(nested(tree.heads, tree.relations)) for tree in some]
    found = tm.edit_distances(some)
    for a, b in combinations(range(len(some)), 2):
        assert found[a, b] == APTED(trees[a], trees[b]).compute_edit_distance()


def test_a_phrase_is_the_unbroken_stretch_of_a_subtree_around_its_head():
    mixed = tm.Forest.concat([FOREST[:30], random_forest(3, 9), FOREST[30:]])
    found = mixed.search("amod <# (__ < __=head)")
    expected = []
    for index, tree in enumerate(mixed):
        for word in np.flatnonzero(np.array(tree.relations) == "amod") + 1:
            inside = {n for n in range(1, len(tree.words) + 1) if word in ancestors(tree.heads, n)}
            first = last = word
            while first - 1 in inside:
                first -= 1
            while last + 1 in inside:
                last += 1
            expected.append((index, first - 1, last, f"w{word}"))
    assert len(expected) > 50
    assert sorted(found[["tree", "start", "end", "head"]].itertuples(False)) == sorted(expected)


def test_arrows_follow_crossing_arcs():
    found = FOREST.search("NOUN <-obj- VERB")
    assert list(zip(found["tree"], found["start"], strict=True)) == [
        (tree.index, place)
        for tree in FOREST
        for place, (tag, head) in enumerate(zip(tree.tags, tree.heads, strict=True))
        if (tag, tree.relations[place], tree.tags[head - 1]) == ("NOUN", "obj", "VERB")
    ]


def test_a_pattern_is_missing_from_trees_that_lack_its_kind_of_label():
    penn = tm.Forest.from_brackets("(S (NP (NN rain)) (VP (VBZ falls)))")
    both = tm.Forest.concat([penn, FOREST[:1].renumbered(np.array([1]))])
    patterns = {"penn": "/^VB/", "universal": "VERB|NOUN", "words": "rain|w1"}
    table = tm.measure(both, [tm.pattern_measure(one, name) for name, one in patterns.items()])
    assert table.notna().to_dict("list") == {
        "penn": [True, False],
        "universal": [False, True],
        "words": [True, True],
    }


def test_a_table_of_shapes_serves_the_trees_of_its_own_parser(tmp_path):
    for tree, shape in zip(FOREST, shapes(FOREST), strict=True):
        root = tree.heads.index(0) + 1
        below = [
            f" ({own})"
            for own, head in zip(tree.relations, tree.heads, strict=True)
            if head == root
        ]
        assert shape == f"(root{''.join(below)})"
    penn = random_forest(2, 9)
    tm.shape_table(tm.Forest.concat([penn, FOREST]), out=tmp_path / "shapes.parquet")
    own = tm.shape_table(tmp_path / "shapes.parquet")
    assert own.counts.total() == len(FOREST)
    assert own.count(FOREST).min() == 1
    assert np.isnan(own.per_million(penn)).all()
    assert np.isnan(tm.shape_table().per_million(FOREST)).all()


@pytest.mark.parametrize(
    ("draw", "along"), [(drawing.svg, "x"), (lambda t: drawing.sideways(t, 99), "y")]
)
def test_drawings_keep_the_order_of_the_words(draw, along):
    for tree in FOREST[:20]:
        texts = ElementTree.fromstring(draw(tree)).iter("{http://www.w3.org/2000/svg}text")
        ordered = sorted(texts, key=lambda text: float(text.get(along)))
        assert [text.text for text in ordered if text.text[0] == "w"] == tree.words


def test_two_kinds_of_tree_have_no_difference():
    assert "relabelled" in str(tm.diff(FOREST[1], FOREST[2]).marks())
    with pytest.raises(tm.InputError, match="share no labels"):
        tm.diff(FOREST[0], "(S (NN rain))")
