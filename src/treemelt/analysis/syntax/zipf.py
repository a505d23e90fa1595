"""Zipf's law for the shapes of sentences."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from treemelt.analysis.languages import why_no_sentences
from treemelt.analysis.measured_run import Subsample
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Z
from treemelt.stats.zipf import zipf_exponent, zipf_misfit
from treemelt.trees.shapes import shapes

_HALVES = 60


@dataclass(frozen=True)
class ZipfFit:
    """The exponent with its interval, and the rank-frequency plot thinned on a log scale."""

    value: float
    low: float
    high: float
    misfit: float  # the largest gap between the cumulative shares seen and fitted
    rank: np.ndarray
    share: np.ndarray
    fitted: np.ndarray
    shapes: int
    repeated: int  # shapes seen more than once
    sentences: int
    commonest: dict[str, int] = field(default_factory=dict)


def rank_frequency(counts: np.ndarray) -> ZipfFit:
    """The fit to counts of shapes, with no interval."""
    ranked = np.sort(counts)[::-1]
    ranks = np.unique(np.geomspace(1, len(ranked), 80).round().astype(int))
    exponent = zipf_exponent(ranked)
    return ZipfFit(
        value=exponent,
        low=np.nan,
        high=np.nan,
        misfit=zipf_misfit(ranked),
        rank=ranks,
        share=ranked[ranks - 1] / ranked.sum(),
        fitted=ranks**-exponent / (np.arange(1.0, len(ranked) + 1) ** -exponent).sum(),
        shapes=len(ranked),
        repeated=int((ranked > 1).sum()),
        sentences=int(ranked.sum()),
    )


def shape_frequencies(subsample: Subsample) -> ZipfFit:
    """The fit to the third-level shapes of the distinct sentences.

    The interval comes from random halves of the clusters. A bootstrap would repeat sentences, and
    so turn rare shapes into common ones.
    """
    forest = subsample.forest[subsample.counted]
    forest = forest[np.sort(np.unique(forest.sentences["text"], return_index=True)[1])]
    names = shapes(forest)
    if len(set(names)) < 10:
        too_few = "There are under 10 distinct shapes. Add texts."
        raise Inconclusive(why_no_sentences(subsample.part, too_few))
    codes, rng = pd.factorize(np.array(names, object))[0], np.random.default_rng(0)
    cluster = pd.factorize(subsample.part.design.clusters[forest.sentences["document"]])[0]
    fit, count = rank_frequency(np.bincount(codes)), cluster.max() + 1
    halves = [
        zipf_exponent(np.bincount(codes[rng.permutation(count)[cluster] < count // 2]))
        for _ in range(_HALVES)
    ]
    margin = Z * float(np.std(halves, ddof=1))
    commonest = dict(Counter(names).most_common(5))
    return replace(fit, low=fit.value - margin, high=fit.value + margin, commonest=commonest)
