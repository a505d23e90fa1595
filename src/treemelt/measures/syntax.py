"""Measures of one sentence's tree: the graph of its phrases and tags, or of its dependencies."""

from functools import partial

import numpy as np

from treemelt.measures import shipped
from treemelt.measures.measure import Batch, Measure

of_trees = partial(Measure.define, per="sentence", needs={"trees"})
# These rest on the shipped parser's confidence, or on the trees that it gave Wikipedia.
of_phrases = partial(Measure.define, per="sentence", needs={"trees", "phrases"})
POSITIVE = (0, np.inf)


def _beyond_length(batch: Batch, name: str, values: np.ndarray) -> np.ndarray:
    """Values less Wikipedia's mean at each sentence's length; NaN past the longest we have."""
    lengths, means = shipped.statistics()["by_length"][name]
    return np.asarray(values - np.interp(sentence_length(batch), lengths, means, right=np.nan))


@of_trees(unit="words and marks", bounds=POSITIVE)
def sentence_length(batch: Batch) -> np.ndarray:
    """Words and punctuation marks in a sentence. Each sentence counts once."""
    return np.diff(batch.forest.word_offsets)


@of_trees(unit="edges", bounds=POSITIVE)
def tree_depth(batch: Batch) -> np.ndarray:
    """Edges from the top of the tree to its deepest tag, or in a dependency tree, word."""
    return batch.forest.depth()


@of_trees(unit="edges", bounds=POSITIVE)
def tree_diameter(batch: Batch) -> np.ndarray:
    """Edges on the longest path between two nodes."""
    return batch.forest.diameter()


@of_trees(unit="edges", bounds=POSITIVE)
def mean_graph_distance(batch: Batch) -> np.ndarray:
    """Mean path length between two nodes of the tree."""
    return batch.forest.mean_distance()


@of_phrases(unit="edges")
def mean_graph_distance_adjusted(batch: Batch) -> np.ndarray:
    """Mean graph distance less that of Wikipedia's sentences of the same length."""
    return _beyond_length(batch, "mean_graph_distance", mean_graph_distance(batch))


@of_trees(unit="words", bounds=POSITIVE)
def dependency_distance(batch: Batch) -> np.ndarray:
    """Mean distance from a word to its head, punctuation left out."""
    return batch.forest.dependency_distance()


@of_phrases(unit="ln per million")
def gsfm(batch: Batch) -> np.ndarray:
    """How common the tree's top three levels are in Wikipedia, smoothed for unseen ones."""
    return np.asarray(batch.fetch("shape_table").per_million(batch.forest))


@of_phrases(unit="ln per million")
def gsfm_adjusted(batch: Batch) -> np.ndarray:
    """GSFM less that of Wikipedia's sentences of the same length."""
    return _beyond_length(batch, "gsfm", gsfm(batch))


@of_phrases(unit="ln count", bounds=(0, 12.3))  # the log of the table's 206,000 sentences
def gsfm_published(batch: Batch) -> np.ndarray:
    """GSFM as published: the log count of the shape, missing if it was seen less than twice."""
    return np.asarray(batch.fetch("shape_table").published(batch.forest))


@of_phrases(unit="share of sentences", share=True)
def unseen_shape_rate(batch: Batch) -> np.ndarray:
    """Sentences whose top three levels never occur in Wikipedia."""
    return np.asarray(batch.fetch("shape_table").count(batch.forest) == 0)


@of_phrases(unit="probability", bounds=(0, 1), by_words=True)
def parser_confidence(batch: Batch) -> np.ndarray:
    """Mean probability that a constituent is right, by words. Word salad scores low."""
    return batch.forest.confidence()


@of_phrases(unit="probability", bounds=(0, 1))
def tagger_confidence(batch: Batch) -> np.ndarray:
    """Mean probability that a part-of-speech tag is right."""
    return batch.forest.tag_confidence()
