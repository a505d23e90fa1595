from collections import Counter

import numpy as np
from pytest import approx

import treemelt as tm
from tests.support.trees import random_forest
from treemelt.trees.shapes import shapes


def colour_counts(tree, rounds):
    graph, colours = tree.to_networkx(), dict(enumerate(tree.labels))
    counts = Counter(colours.values())
    for _ in range(rounds):
        colours = {
            node: repr((colours[node], sorted(colours[n] for n in graph[node]))) for node in graph
        }
        counts.update(colours.values())
    return counts


def test_similarity_is_the_cosine_of_weisfeiler_lehman_counts():
    forest = random_forest(15, 12)
    counts = [colour_counts(tree, 2) for tree in forest]
    kernel = np.array([[sum(a[key] * b[key] for key in a) for b in counts] for a in counts])
    assert tm.similarities(forest) == approx(
        kernel / np.sqrt(np.outer(kernel.diagonal(), kernel.diagonal()))
    )


def test_nearest_trees_and_nodes():
    corpus = tm.parse(["Go away!", "The cat sat on the mat.", "Who knows what she wants?"])
    (query,) = tm.parse("A dog slept under the table.")
    (best, score), *_ = tm.nearest(query, corpus)
    assert (best.text, score) == ("The cat sat on the mat.", approx(1))
    assert (tm.node_similarities(query, best).diagonal() == 1).all()


def test_shapes_are_cut_below_a_level_and_counted(tmp_path):
    ran = "(S (NP (PRP I)) (VP (VBD ran) (PP (IN to) (NP (NN town)))) (. .))"
    corpus = tm.Forest.from_brackets(
        [ran, ran.replace("VBD", "VBP").replace("(NN town)", "(DT a) (NN b)"), "(NP (NN Rain))"]
    )
    assert shapes(corpus)[0] == "(S (NP (pronoun)) (VP (verb) (PP)) (punctuation))"
    assert shapes(corpus, 1) == ["(S)", "(S)", "(NP)"]
    tm.shape_table(corpus, out=tmp_path / "shapes.parquet")
    table, asked = (
        tm.shape_table(tmp_path / "shapes.parquet"),
        tm.Forest.from_brackets([ran, "(NP (NN a))", "(X (Y y))"]),
    )
    assert table.published(asked) == approx([np.log(2), np.nan, np.nan], nan_ok=True)
    assert table.per_million(asked) == approx(np.log(np.array([2.5, 1.5, 0.5]) / 3 * 1e6))


def test_an_ordinary_sentence_is_common_in_the_shipped_table():
    ordinary, odd = tm.shape_table().count(
        tm.parse(["The city is the capital of the province.", "Of ; the the ran , if !"])
    )
    assert ordinary > 1 and odd == 0
