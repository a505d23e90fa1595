"""What the differences between replicates show: heat capacity, and correlations of word classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.analysis.languages import why_unmeasured
from treemelt.analysis.measured_run import Slice, Subsample
from treemelt.physics import correlations
from treemelt.physics.thermodynamics import heat_capacity_terms
from treemelt.stats.curve import Band, Curve, Point
from treemelt.stats.estimator import estimate_mean
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Estimate, t_critical
from treemelt.trees.shapes import CLASS_NAMES

MIN_LENGTH, MAX_LENGTH = 8, 128  # of the prefixes that are compared


@dataclass(frozen=True)
class WordClassPoint:
    x: float
    n: int
    missing: int
    integral: Estimate  # the susceptibility
    by_distance: Band
    spectrum: Band


@dataclass(frozen=True)
class WordClassCorrelations:
    words: int  # of each text
    points: list[WordClassPoint]


def band(values: np.ndarray, cluster: np.ndarray) -> Band:
    """(texts, columns) values as the mean of each column, with its bounds."""
    return Band(*np.array([estimate_mean(column, cluster) for column in values.T]).T)


def common_length(lengths: np.ndarray) -> int:
    """A length that most of the texts reach, so that every point is cut alike."""
    length = int(min(np.quantile(lengths, 0.2), MAX_LENGTH)) if len(lengths) else 0
    if length < MIN_LENGTH:
        raise Inconclusive(
            f"This needs texts of {MIN_LENGTH} tokens or more. Use longer texts (--max-tokens)."
        )
    return length


def allow_for_centring(terms: np.ndarray, prompt: np.ndarray) -> np.ndarray:
    """Terms that compare replicates, spread so that an interval over texts has the right width.

    A prompt's n replicates are measured against their own mean, and so are worth only n - 1.
    """
    n, freedom = len(terms), max(len(terms) - len(np.unique(prompt)), 2)
    factor = np.sqrt(n / freedom) * t_critical(freedom) / t_critical(n)
    return np.asarray(terms.mean(0) + (terms - terms.mean(0)) * factor)


def covariance_curve(part: Slice, terms: np.ndarray) -> Curve:
    """The curve of a covariance within prompts, from each text's term in it."""
    design, terms = part.design, terms.copy()
    if design.over == "texts":
        for point in range(len(design.grid)):
            if (own := (design.point == point) & np.isfinite(terms)).sum() > 1:
                terms[own] = allow_for_centring(terms[own], design.prompt[own])
    return part.estimate(terms)


def heat_capacity(subsample: Subsample) -> list[Point]:
    """dE/dT of whole texts, per token."""
    part = subsample.part
    if not (part.has_sampling_traces and part.condition(part.grid[0]).sampler.is_pure):
        raise Inconclusive("This needs a local model sampled with pure temperature.")
    sums = [
        (-trace.logprob.sum(), (trace.drawn_logprob + trace.entropy).sum(), len(trace.logprob))
        if trace
        else (np.nan,) * 3
        for trace in subsample.traces
    ]
    warm = {x: rows for x, rows in part.shown_points().items() if x > 0}
    terms = np.full(len(sums), np.nan)
    for temperature, rows in warm.items():
        energy, surprise, tokens = np.array(sums)[rows].T
        prompt = part.design.prompt[rows]
        terms[rows] = heat_capacity_terms(energy, surprise, prompt, temperature) / tokens.mean()
    if np.isnan(terms).all():
        raise Inconclusive(
            "This needs two texts or more for each prompt above T = 0. Add texts (--samples)."
        )
    return [point for point in covariance_curve(part, terms).points() if point.x in warm]


def class_fluctuations(subsample: Subsample, words: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The replicated texts that reach a common length, and their word classes' fluctuations."""
    if words.empty and (why := why_unmeasured(subsample.part, "tree_depth")):
        raise Inconclusive(why)
    subsample.part.require_prompts()
    design = subsample.part.design
    lengths = np.bincount(words["text"], minlength=len(design.x))
    length = common_length(lengths)
    cell = pd.Series(lengths).groupby([design.x, design.prompt]).ngroup().where(lengths >= length)
    used = np.flatnonzero(cell.notna() & cell.duplicated(keep=False))
    if not len(used):
        raise Inconclusive("This needs two texts or more for each prompt. Add texts (--samples).")
    codes = pd.Index(CLASS_NAMES).get_indexer(words["word_class"])
    classes = codes[(lengths.cumsum() - lengths)[used, None] + np.arange(length)]
    return used, correlations.fluctuations(classes, cell.to_numpy()[used], len(CLASS_NAMES))


def susceptibility(part: Slice, used: np.ndarray, fluctuations: np.ndarray) -> Curve:
    """The word classes' covariance, summed over all pairs of positions."""
    terms = np.full(len(part.texts), np.nan)
    terms[used] = correlations.power_spectrum(fluctuations)[:, 0]
    return covariance_curve(part, terms)


def word_class_correlations(subsample: Subsample, words: pd.DataFrame) -> WordClassCorrelations:
    part = subsample.part
    used, fluctuations = class_fluctuations(subsample, words)
    length, points = fluctuations.shape[1], []
    integral = {point.x: point for point in susceptibility(part, used, fluctuations).points()}
    for x, rows in part.shown_points().items():
        if (here := np.isin(used, rows)).any():
            own, cluster = fluctuations[here], part.design.clusters[used[here]]
            points.append(
                WordClassPoint(
                    x,
                    integral[x].n,
                    integral[x].missing,
                    integral[x].estimate,
                    band(correlations.by_distance(own)[:, : length // 2], cluster),
                    band(correlations.power_spectrum(own), cluster),
                )
            )
    return WordClassCorrelations(length, points)
