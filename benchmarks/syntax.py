"""Parsing, and the measures of trees and texts, against x-ted, NetworkX and NLTK."""

from itertools import combinations
from pathlib import Path

import networkx
import numpy as np
import xted
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import treemelt as tm
from benchmarks.timing import compare, timed
from training import texts
from treemelt.core.cores import usable_cores
from treemelt.measures.measure import split_words
from treemelt.trees.graph import parents


def edit_distance(forest: tm.Forest) -> None:
    """x-ted is timed on every 16th tree, on one core and as if it used them all."""
    tm.edit_distances(forest[:3])
    distances, seconds = timed(lambda: tm.edit_distances(forest))
    some = [(parents(tree.size).tolist(), tree.labels) for tree in forest[::16]]
    pairs = [(*a, *b) for a, b in combinations(some, 2)]
    theirs, their_seconds = timed(lambda: xted.x_ted_batch_compute(pairs))
    assert theirs == distances[::16, ::16][np.triu_indices(len(some), 1)].tolist()
    rate = len(pairs) / their_seconds
    peers = {"x-ted": rate, "x-ted times the cores": rate * usable_cores()}
    title = f"All pairs of {len(forest):,} trees of {forest.node_count().mean():.0f} nodes"
    compare(title, "pairs/s", len(forest) * (len(forest) - 1) / 2 / seconds, peers)


def graph_measures(forest: tm.Forest) -> None:
    graphs = [tree.to_networkx() for tree in forest[::10]]
    seconds = timed(lambda: (forest.mean_distance(), forest.radius()))[1]
    theirs = timed(
        lambda: [(networkx.average_shortest_path_length(g), networkx.radius(g)) for g in graphs]
    )[1]
    compare(
        "Mean distance and radius",
        "trees/s",
        len(forest) / seconds,
        {"NetworkX": len(graphs) / theirs},
    )


def self_bleu(paragraphs: list[str]) -> None:
    """NLTK is timed on the first 10 texts, each against all the others."""
    tm.self_bleu(paragraphs[:2])
    ours, seconds = timed(lambda: tm.self_bleu(paragraphs))
    words, smoothing = list(map(split_words, paragraphs)), SmoothingFunction().method1
    theirs, their_seconds = timed(
        lambda: [
            sentence_bleu(words[:i] + words[i + 1 :], words[i], smoothing_function=smoothing)
            for i in range(10)
        ]
    )
    assert np.allclose(ours[:10], theirs)
    compare(
        f"Self-BLEU of {len(words)} texts",
        "texts/s",
        len(words) / seconds,
        {"NLTK": 10 / their_seconds},
    )


def main(data: Path) -> None:
    articles = texts.wikipedia(data)[100:125]
    tm.parse("Warm up.")
    forest, seconds = timed(lambda: tm.parse(articles))
    compare("Parsing Wikipedia from raw text", "words/s", len(forest.words["text"]) / seconds, {})
    edit_distance(forest[:2000])
    graph_measures(forest[:2000])
    self_bleu([part for text in articles for part in text.split("\n\n")][:500])
