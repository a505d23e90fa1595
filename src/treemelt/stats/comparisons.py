"""Simultaneous comparisons between the points of a curve: the best, the equal and the trend."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr, stdtrit

from treemelt.stats.curve import Curve
from treemelt.stats.intervals import Z

_TREND_POINTS = 21  # a finer grid is averaged into this many stretches, which bounds the cost


def lower_bounds(curve: Curve, contrasts: np.ndarray, confidence: float = 0.95) -> np.ndarray:
    """Bounds that all the contrasts exceed together. contrasts: (points, contrasts) weights."""
    value = curve.value @ contrasts
    shortfall = value[:, None] - contrasts.T @ curve.draws.T  # (contrasts, draws)
    error = np.quantile(shortfall, 0.975, axis=1).clip(min=1e-12) / Z
    critical = np.quantile((shortfall / error[:, None]).max(0), confidence)
    # The draws are as wide as a t distribution at 97.5%, but its tails are heavier beyond that.
    freedom = max(np.median(curve.clusters) - 1, 2)
    heavier = stdtrit(freedom, min(ndtr(critical), 1 - 1e-9)) / stdtrit(freedom, 0.975) * Z
    return np.asarray(value - max(critical, heavier) * error)


def beaten(curve: Curve) -> np.ndarray:
    """The points that some other clearly tops. The true best is among the rest 95% of the time.

    These are Hsu's multiple comparisons with the best.
    """
    points = np.eye(len(curve))
    leads = (lower_bounds(curve, points - own[:, None]) for own in points)
    return np.array([(lead > 1e-9).any() for lead in leads], bool)


def surely_best(curve: Curve) -> int:
    """The highest point once luck is allowed for, as a point with few texts can top by chance."""
    noise = curve.draws - curve.value
    own_noise = noise - np.median(noise, axis=1, keepdims=True)  # less what the points share
    return int((curve.value + np.quantile(own_noise, 0.05, axis=0)).argmax())


def largest_gap(curve: Curve) -> float:
    """A 95% upper bound on the largest difference between two of the points."""
    first, second = np.nonzero(~np.eye(len(curve), dtype=bool))
    if not len(first):
        return 0.0
    differences = curve.draws[:, first] - curve.draws[:, second]
    # To claim that every gap is small, each need only be small at 95% (intersection-union).
    return float(np.quantile(differences, 0.95, axis=0).max())


@dataclass(frozen=True)
class Trend:
    """What a curve clearly does. `start` and `end` index the points that show it best.

    For a peak or a trough, `start` is the turn and `end` the last point.
    """

    shape: Literal["rises", "falls", "peak", "trough", "unclear"]
    start: int
    end: int


def trend(curve: Curve) -> Trend:
    """On pure noise this claims something at most 5% of the time. `curve` has no missing points."""
    last = len(curve) - 1
    if last < 1 or not curve.replicated:
        return Trend("unclear", 0, last)
    # With skewed values, a point that missed the long tail is both low and narrow. So no point
    # counts as more precise than the median one.
    noise = curve.draws - curve.value
    width = noise.std(0).clip(min=1e-12)
    curve = replace(curve, draws=curve.value + noise * np.maximum(np.median(width) / width, 1))
    # Stretches are single points, thirds and halves: a slow drift shows only in the longer ones.
    counts = sorted({min(count, len(curve)) for count in (2, 3, _TREND_POINTS)})
    stretches = [own for count in counts for own in np.array_split(np.arange(len(curve)), count)]
    means = np.column_stack([np.isin(np.arange(len(curve)), own) / len(own) for own in stretches])
    starts, ends = np.array([(own[0], own[-1]) for own in stretches]).T
    earlier, later = np.nonzero(ends[:, None] < starts)
    change = means[:, later] - means[:, earlier]
    rise, fall = np.split(lower_bounds(curve, np.hstack([change, -change]), 0.97) > 1e-9, 2)

    top, bottom = int(curve.value.argmax()), int(curve.value.argmin())
    # A wiggle that is clear but small beside the whole change does not make a peak or a trough.
    slight = np.ptp(curve.value) / 5
    if rise.any() and fall.any():
        if curve.value[top] - max(curve.value[[0, last]]) > slight:
            return Trend("peak", top, last)
        if min(curve.value[[0, last]]) - curve.value[bottom] > slight:
            return Trend("trough", bottom, last)
    if rise.any() and (bottom < top or not fall.any()):
        return Trend("rises", *_ends_of_rise(curve.value, slight))
    if fall.any():
        return Trend("falls", *_ends_of_rise(-curve.value, slight))
    return Trend("unclear", 0, last)


def _ends_of_rise(values: np.ndarray, slight: float) -> tuple[int, int]:
    """The foot and top of the largest rise, or the curve's own ends if they are near those."""
    end = int((values - np.minimum.accumulate(values)).argmax())
    start = int(values[: end + 1].argmin())
    if values[0] - values[start] <= slight:
        start = 0
    if values[end] - values[-1] <= slight:
        end = len(values) - 1
    return start, end
