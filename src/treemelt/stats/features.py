"""Where a noisy curve crosses a level, rises fastest, or cannot be told from its best."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtr

from treemelt.stats.intervals import Estimate
from treemelt.stats.resampling import Curve

SMOOTHING = 0.08  # in temperature; wider on a coarse grid
_CLEAR_LEAD = 3  # standard errors by which a peak must top a point on each side


class Inconclusive(Exception):
    """The data cannot tell. The message says why, and what to add."""


def require_points(curve: Curve, least: int) -> None:
    if len(curve.temperature) < least:
        raise Inconclusive(
            f"This needs at least {least} temperatures with values, and the run has "
            f"{len(curve.temperature)}. Add more, as in --temperatures 0:2:0.1."
        )
    if not curve.replicated:
        raise Inconclusive("One text per temperature gives no interval. Raise --samples.")


def falling(values: np.ndarray) -> np.ndarray:
    """The closest curve that never rises."""
    return np.asarray(isotonic_regression(values, increasing=False).x)


def crossing(temperature: np.ndarray, values: np.ndarray, level: float) -> float:
    return float(np.interp(-level, -falling(values), temperature))


def falls_through(curve: Curve, level: float, what: str) -> Estimate:
    """The temperature at which a falling curve passes `level`."""
    require_points(curve, 2)
    grid, fitted = curve.temperature, falling(curve.value)
    if fitted[0] <= level:
        advice = f" Add temperatures below {grid[0]:g}." if grid[0] > 0 else ""
        raise Inconclusive(f"No transition: {what} is never above {level:.3g}.{advice}")
    if fitted[-1] >= level:
        raise Inconclusive(
            f"No transition: {what} is still above {level:.3g} at T = {grid[-1]:g}. "
            f"Add temperatures from {grid[-1]:g} to {grid[-1] + 1:g}."
        )
    cold, hot = np.array_split(curve.draws, 2, axis=1)
    if np.quantile(cold.mean(1) - hot.mean(1), 0.005) <= 0:
        raise Inconclusive(f"No transition: {what} does not clearly fall. Add samples.")
    value = crossing(grid, curve.value, level)
    low, high = np.quantile([crossing(grid, draw, level) for draw in curve.draws], [0.025, 0.975])
    # The more of the fall that lies between two grid points, the less we know of where in there.
    after = int(np.searchsorted(-fitted, -level))
    blind = ((fitted[after - 1] - fitted[after]) / (fitted[0] - fitted[-1])) ** 2
    return Estimate(
        value,
        max(value - np.hypot(max(value - low, 0), blind * (value - grid[after - 1])), grid[0]),
        min(value + np.hypot(max(high - value, 0), blind * (grid[after] - value)), grid[-1]),
    )


def smoothed_slopes(curve: Curve) -> Curve:
    """The slope under a Gaussian window, on a fine grid."""
    grid, steps = curve.temperature, np.diff(curve.temperature)
    middles = grid[:-1] + steps / 2
    fine = np.unique(np.linspace(grid[:-1], grid[1:], max(400 // len(steps), 2) | 1))
    width = np.maximum(0.55 * np.interp(fine, middles, steps), min(SMOOTHING, np.ptp(grid) / 10))
    window = np.diff(ndtr((grid - fine[:, None]) / width[:, None]))
    operator = (window / window.sum(1, keepdims=True) / steps).T
    value, draws = np.diff(curve.value) @ operator, np.diff(curve.draws) @ operator
    return replace(curve, temperature=fine, value=value, draws=draws)


def steepest_rise(curve: Curve, what: str) -> tuple[Estimate, Estimate]:
    """The temperature at which the curve rises fastest, and its slope there."""
    require_points(curve, 4)
    grid, slope = curve.temperature, smoothed_slopes(curve)
    noise = slope.draws - slope.value
    error = np.maximum(noise.std(0), 1e-9 * (abs(curve.value).max() + 1e-9))
    # The peak was picked from many points, so it must clear the largest noise among them all.
    margin = max(np.quantile((noise / error).max(1), 0.99), 3) * error
    clear = slope.value > margin
    if not clear.any():
        raise Inconclusive(f"No transition: {what} does not clearly rise at any temperature.")
    peak = int(np.where(clear, slope.value, -np.inf).argmax())
    value = float(slope.temperature[peak])
    if not grid[1] <= value <= grid[-2]:
        edge = grid[0] if value < grid[1] else grid[-1]
        span = (edge / 2, edge) if value < grid[1] else (edge, edge + 1)
        more = f"from {span[0]:g} to {span[1]:g}" if edge else f"between 0 and {grid[1]:g}"
        raise Inconclusive(
            f"The steepest rise of {what} lies at the edge of the grid. Add temperatures {more}."
        )
    for side in (slice(peak), slice(peak, None)):
        gentlest = np.arange(len(error))[side][(slope.value + margin)[side].argmin()]
        lead = slope.draws[:, peak] - slope.draws[:, gentlest]
        if lead.mean() - _CLEAR_LEAD * lead.std() <= 0.05 * slope.value[peak]:
            raise Inconclusive(f"No transition: {what} rises with no clear steepest point.")
    peaks = slope.temperature[np.where(clear, slope.draws, -np.inf).argmax(1)]
    low, high = np.quantile(peaks, [0.025, 0.975])
    after = int(np.searchsorted(grid, value, "right"))
    blind = (grid[after] - grid[after - 1]) / 4  # a grid shows nothing finer than its step
    return (
        Estimate(
            value,
            value - np.hypot(max(value - low, 0), blind),
            value + np.hypot(max(high - value, 0), blind),
        ),
        Estimate(float(slope.value[peak]), *slope.bounds()[:, peak]),
    )


class Plateau(NamedTuple):
    best: int  # indices into the grid
    first: int
    last: int
    beaten: np.ndarray  # per point: clearly worse than some other
    resolution: float  # the smallest shortfall from the best that would have shown


def as_good_as_best(curve: Curve) -> Plateau:
    """The temperatures around the highest point that a simultaneous comparison cannot rule out.

    Hsu's multiple comparisons with the best: the truly best one is among them 95% of the time.
    """
    noise, n = curve.draws - curve.value, len(curve.value)
    beaten, margins = np.zeros(n, bool), np.zeros((n, n))
    for point in range(n):
        lead = noise - noise[:, [point]]
        error = lead.std(0) + 1e-12
        margins[point] = np.quantile((lead / error).max(1), 0.95) * error
        beaten[point] = (curve.value - curve.value[point] > margins[point] + 1e-9).any()
    # A point with few samples can be highest by luck: go by what each is sure to reach.
    paired = noise - noise.mean(1, keepdims=True)
    best = int(np.where(beaten, -np.inf, curve.value - paired.std(0)).argmax())
    first = last = best
    # One stray point inside a flat stretch does not end it.
    while first > 0 and not beaten[max(first - 2, 0) : first].all():
        first -= 1
    while last < n - 1 and not beaten[last + 1 : last + 3].all():
        last += 1
    return Plateau(best, first, last, beaten, float(margins[first : last + 1, best].max()))
