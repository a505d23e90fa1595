import networkx as nx
import numpy as np
import pytest
from pytest import approx

import treemelt as tm
from tests.support import PROSE
from tests.support.trees import random_forest


@pytest.fixture(scope="module")
def forest():
    return tm.Forest.concat([random_forest(40, 25), tm.parse(PROSE)])


@pytest.mark.parametrize("words", [False, True])
def test_measures_agree_with_networkx(forest, words):
    graphs = [tree.to_networkx(words) for tree in forest]
    assert forest.node_count(words).tolist() == [len(graph) for graph in graphs]
    assert forest.edge_count(words).tolist() == [graph.size() for graph in graphs]
    assert forest.depth(words).tolist() == [nx.eccentricity(graph, 0) for graph in graphs]
    assert forest.radius(words).tolist() == [nx.radius(graph) for graph in graphs]
    assert forest.diameter(words).tolist() == [nx.diameter(graph) for graph in graphs]
    means = [nx.average_shortest_path_length(g) if len(g) > 1 else np.nan for g in graphs]
    assert forest.mean_distance(words) == approx(means, nan_ok=True)
    for tree, graph in zip(forest, graphs, strict=True):
        assert (tree.distance_matrix(words) == nx.floyd_warshall_numpy(graph)).all()


def test_vertex_similarities_follow_their_definitions(forest):
    tree = forest[-1]
    rows = nx.to_numpy_array(tree.to_networkx())
    shared, a, b = rows @ rows, rows.sum(1)[:, None], rows.sum(1)
    assert tree.vertex_similarity("cosine") == approx(shared / np.sqrt(a * b))
    assert tree.vertex_similarity("cosine_distance") == approx(1 - shared / np.sqrt(a * b))
    assert tree.vertex_similarity("jaccard") == approx(shared / (a + b - shared))
    assert tree.vertex_similarity("dice") == approx(2 * shared / (a + b))
    assert tree.vertex_similarity("correlation") == approx(np.corrcoef(rows))


def test_the_fixed_examples_of_the_syntax_study():
    jumped, danced, wish, food = tm.parse(
        [
            "I jumped today.",
            "You danced yesterday.",
            "You wish you danced yesterday.",
            "My favorite food is pineapple.",
        ]
    )
    assert jumped.isomorphic(danced) and not jumped.isomorphic(wish, shape_only=True)
    assert food.radius(words=True) == 4
    cosine, labels = food.vertex_similarity(words=True), food.with_words().labels
    pronoun, adjective, noun = (labels.index(word) - 1 for word in ("My", "favorite", "food"))
    assert cosine[pronoun, adjective] > cosine[pronoun, 0] == cosine[noun, 0]


def test_dependency_distance_leaves_out_the_root_and_punctuation():
    (tree,) = tm.parse("The old dog slept.")
    assert tree.heads == [3, 3, 4, 0, 4]
    assert tree.dependency_distance() == approx(4 / 3)


def test_an_empty_forest_has_empty_measures():
    empty = tm.parse([""])
    assert (
        len(empty)
        == len(empty.depth())
        == len(empty.radius(True))
        == len(empty.mean_distance())
        == 0
    )
