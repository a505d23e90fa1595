"""Dependency trees for tests, and slow, obvious measures of them that read only the heads."""

import random

import networkx as nx
import numpy as np

from treemelt import Forest
from treemelt.trees.dependencies import Word

RELATIONS = ("nsubj", "obj", "amod", "punct")


def random_dependencies(count, longest, seed=0):
    """Any word may head any other, so most of these trees have crossing arcs."""
    rng, sentences = random.Random(seed), []
    for _ in range(count):
        length = rng.randint(1, longest)
        order = rng.sample(range(1, length + 1), length)
        heads = {word: rng.choice(order[:at]) if at else 0 for at, word in enumerate(order)}
        sentences.append(
            [
                Word(
                    f"w{n}", n, n + 1, rng.choice(["NOUN", "VERB"]), heads[n], rng.choice(RELATIONS)
                )
                for n in range(1, length + 1)
            ]
        )
    return Forest.from_dependencies(sentences, {"parser": ["toy"] * count})


def slow_measures(heads, relations):
    graph = nx.Graph((word, head) for word, head in enumerate(heads, 1) if head)
    graph.add_node(root := heads.index(0) + 1)
    rows = enumerate(zip(heads, relations, strict=True), 1)
    arcs = [abs(head - word) for word, (head, relation) in rows if head and relation != "punct"]
    return {
        "sentence_length": len(heads),
        "tree_depth": nx.eccentricity(graph, root),
        "tree_diameter": nx.diameter(graph),
        "mean_graph_distance": nx.average_shortest_path_length(graph) if len(heads) > 1 else np.nan,
        "dependency_distance": np.mean(arcs) if arcs else np.nan,
    }


def nested(heads, relations, word=None):
    """The tree in the notation of APTED, with dependents in the order of the sentence."""
    word = word or heads.index(0) + 1
    below = (nested(heads, relations, own) for own, head in enumerate(heads, 1) if head == word)
    return f"{{{relations[word - 1]}{''.join(below)}}}"
