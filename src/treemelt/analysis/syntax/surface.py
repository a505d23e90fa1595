"""Tree edit distance between the sentences of each two points of the axis."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from treemelt.analysis.languages import why_no_sentences
from treemelt.analysis.measured_run import Subsample, spaced
from treemelt.stats.curve import Band
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Z
from treemelt.trees.edit import comparable, edit_distances, normalise

SENTENCES = 60  # per temperature, each from its own text where there are enough
MAX_NODES = 400
TOO_FEW = "This needs whole sentences at two temperatures or more. Add temperatures."
LIKE_LENGTH = 1.25  # pairs whose lengths differ by less than this factor control for length


@dataclass(frozen=True)
class Surface:
    """Mean distances, each of shape (points, points)."""

    grid: np.ndarray
    sentences: np.ndarray  # compared at each point
    missing: np.ndarray  # too large to compare
    raw: Band  # in edits
    normalised: Band
    like_length: Band  # normalised, between sentences of like length


def _mean_of_pairs(values: np.ndarray, usable: np.ndarray, same_side: bool) -> tuple[float, float]:
    """The mean and its standard error, from how much each sentence moves it."""
    if not usable.any():
        return np.nan, np.nan
    mean = values[usable].mean()
    residual = np.where(usable, values - mean, 0) / usable.sum()
    variance = ((residual.sum(0) ** 2).sum() + (residual.sum(1) ** 2).sum()) * (1 + same_side)
    units = min(usable.any(0).sum(), usable.any(1).sum())
    return mean, np.sqrt(variance * units / (units - 1)) if units > 1 else np.nan


def edit_surface(subsample: Subsample) -> Surface:
    forest, grid = subsample.forest[subsample.counted], spaced(subsample.part.grid)
    document = forest.sentences["document"]
    # A copy of a greedy text would count as another sentence, at no distance from the first.
    x = np.where(subsample.part.design.copy, np.nan, subsample.part.x)[document]
    small = comparable(forest) & (forest.node_count() <= MAX_NODES)
    order = np.random.default_rng(0).permutation(np.flatnonzero(small))
    chosen = []
    for at in grid:
        own = order[x[order] == at]
        firsts = np.sort(np.unique(document[own], return_index=True)[1])
        chosen.append(own[firsts][:SENTENCES])
    if sum(len(own) > 0 for own in chosen) < 2:
        raise Inconclusive(why_no_sentences(subsample.part, TOO_FEW))

    trees = forest[np.concatenate(chosen)]
    raw, nodes, words = edit_distances(trees), trees.node_count(), np.diff(trees.word_offsets)
    scaled, different = normalise(raw, nodes[:, None], nodes), ~np.eye(len(trees), dtype=bool)
    like = abs(np.log(words[:, None] / words)) < np.log(LIKE_LENGTH)
    edges = np.cumsum([0, *map(len, chosen)])

    def means(values: np.ndarray, usable: np.ndarray, most: float = 1) -> Band:
        mean, error = np.empty((2, len(grid), len(grid)))
        for i, j in product(range(len(grid)), repeat=2):
            block = np.s_[edges[i] : edges[i + 1], edges[j] : edges[j + 1]]
            mean[i, j], error[i, j] = _mean_of_pairs(values[block], usable[block], i == j)
        return Band(mean, (mean - Z * error).clip(0), (mean + Z * error).clip(max=most))

    return Surface(
        grid,
        sentences=np.diff(edges),
        missing=np.array([(~small & (x == at)).sum() for at in grid]),
        raw=means(raw, different, np.inf),
        normalised=means(scaled, different),
        like_length=means(scaled, different & like),
    )
