"""What a text's sentences are made of: kinds of phrase, and word classes."""

import numpy as np

from treemelt.measures.measure import Batch
from treemelt.measures.sentence_roles import sentence_roles
from treemelt.trees.shapes import CLASS_NAMES, coarse_classes

VERSION = 2  # Raise this when the counting changes: stored rates are keyed by it.
PHRASES = ("S", "SBAR", "NP", "VP", "PP", "ADJP", "ADVP", "WHNP", "PRN", "QP", "FRAG", "SQ")
RATE_COLUMNS = {name: f"per_100_words_{name}" for name in (*PHRASES, *CLASS_NAMES)}


def construction_rates(batch: Batch) -> dict[str, np.ndarray]:
    """Per text: each kind of phrase and word class, per 100 words of its counted sentences.

    Only Penn trees of English have these phrases.
    """
    forest = batch.forest[sentence_roles(batch)["counted"]]
    names = forest.label.copy()
    names[forest.word_nodes] = coarse_classes(forest.tags)
    text, count = np.repeat(forest.sentences["document"], forest.node_count()), len(batch.texts)
    words = np.bincount(text[forest.word_nodes], minlength=count)
    # A treebank may give no word classes, or tags of its own, and then has none to count.
    has_class = np.repeat(forest.is_penn | forest.is_dependency, np.diff(forest.word_offsets))
    classed = np.bincount(
        text[forest.word_nodes][has_class & (forest.tags != "X")], minlength=count
    )
    scale = 100 / np.where(classed > 0, words, np.nan)
    phrase_scale = np.where(batch.has_other_trees, np.nan, scale)
    rates = {}
    for name, column in RATE_COLUMNS.items():
        found = np.bincount(text[names == name], minlength=count)
        rates[column] = found * (phrase_scale if name in PHRASES else scale)
    return rates
