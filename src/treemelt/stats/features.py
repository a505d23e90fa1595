"""Where a noisy curve crosses a level, peaks, rises fastest, or cannot be told from its best."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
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
        raise Inconclusive("One text per temperature gives no interval. Add texts (--samples).")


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
    places = np.linspace(0, 1, len(curve.draws))
    draws = [
        _possible_crossing(grid, falling(draw), level, place)
        for draw, place in zip(curve.draws, places, strict=True)
    ]
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(value, min(low, value), max(high, value))


def _possible_crossing(grid: np.ndarray, fitted: np.ndarray, level: float, place: float) -> float:
    """The crossing, moved towards a `place` from 0 to 1 in its step as far as the grid is blind.

    It is blind where one step holds most of the fall, or is far steeper than those beside it.
    """
    straight = float(np.interp(-level, -fitted, grid))
    step = int(np.searchsorted(-fitted, -level)) - 1
    if not 0 <= step < len(grid) - 1:
        return straight
    falls, widths = -np.diff(fitted), np.diff(grid)
    slopes = falls / widths
    beside = slopes[abs(np.arange(len(falls)) - step) == 1]
    cliff = 1 - beside.sum() / max(len(beside), 1) / slopes[step]
    blind = max(falls[step] / falls.sum(), cliff) ** 2
    return float(straight + blind * (grid[step] + place * widths[step] - straight))


def smoothed_slopes(curve: Curve, stretch: float = 1) -> Curve:
    """The slope under a Gaussian window, on a fine grid."""
    grid, steps = curve.temperature, np.diff(curve.temperature)
    middles = grid[:-1] + steps / 2
    fine = np.unique(np.linspace(grid[:-1], grid[1:], max(400 // len(steps), 2) | 1))
    width = np.maximum(0.55 * np.interp(fine, middles, steps), min(SMOOTHING, np.ptp(grid) / 10))
    window = np.diff(ndtr((grid - fine[:, None]) / (stretch * width[:, None])))
    operator = (window / window.sum(1, keepdims=True) / steps).T
    value, draws = np.diff(curve.value) @ operator, np.diff(curve.draws) @ operator
    return replace(curve, temperature=fine, value=value, draws=draws)


class Summit(NamedTuple):
    place: Estimate
    height: Estimate
    draws: np.ndarray  # of the height


def steepest_rise(curve: Curve, what: str) -> Summit:
    """The temperature at which the curve rises fastest, and its slope there."""
    return _summit(curve, f"the slope of {what}")


def highest_point(curve: Curve, what: str) -> Summit:
    """The temperature at which a positive curve peaks under the same window, and its height."""
    require_points(curve, 4)
    value, draws = (
        cumulative_trapezoid(values, curve.temperature, initial=0)
        for values in (curve.value, curve.draws)
    )
    return _summit(replace(curve, value=value, draws=draws), what)


def later_peak(curve: Curve, what: str) -> Summit:
    """The highest point after the curve first turns upward, if it begins by falling."""
    start = next(iter(np.flatnonzero(np.diff(curve.value)[:-2] > 0)), 0)
    if not start:
        return highest_point(curve, what)
    rest = {name: getattr(curve, name)[..., start:] for name in ("temperature", "value", "draws")}
    try:
        return highest_point(replace(curve, **rest), what)
    except Inconclusive:
        raise Inconclusive(f"No transition: {what} falls, and has no clear peak after.") from None


def _summit(integral: Curve, what: str) -> Summit:
    """The place and height of the top of `what`, which is the slope of `integral`."""
    require_points(integral, 4)
    grid, fine = integral.temperature, smoothed_slopes(integral)
    noise = fine.draws - fine.value
    error = np.maximum(noise.std(0), 1e-9 * (abs(fine.value).max() + 1e-9))
    # The peak was picked from many points, so it must clear the largest noise among them all.
    margin = max(np.quantile((noise / error).max(1), 0.99), 3) * error
    clear = fine.value > margin
    if not clear.any():
        raise Inconclusive(f"No transition: {what} is not clearly above 0 at any temperature.")
    peak = int(np.where(clear, fine.value, -np.inf).argmax())
    value = float(fine.temperature[peak])
    if not grid[1] <= value <= grid[-2]:
        edge = grid[0] if value < grid[1] else grid[-1]
        span = (edge / 2, edge) if value < grid[1] else (edge, edge + 1)
        more = f"from {span[0]:g} to {span[1]:g}" if edge else f"between 0 and {grid[1]:g}"
        raise Inconclusive(
            f"The peak in {what} lies at the edge of the grid. Add temperatures {more}."
        )
    for side in (slice(peak), slice(peak, None)):
        lowest = np.arange(len(error))[side][(fine.value + margin)[side].argmin()]
        lead = fine.draws[:, peak] - fine.draws[:, lowest]
        if lead.mean() - _CLEAR_LEAD * lead.std() <= 0.05 * fine.value[peak]:
            raise Inconclusive(f"No transition: {what} has no clear peak.")
    peaks = fine.temperature[np.where(clear, fine.draws, -np.inf).argmax(1)]
    low, high = np.quantile(peaks, [0.025, 0.975])
    after = int(np.searchsorted(grid, value, "right"))
    blind = (grid[after] - grid[after - 1]) / 4  # a grid shows nothing finer than its step
    # The window drags a lopsided peak, and one of twice the variance drags it as far again.
    wider = np.where(clear, smoothed_slopes(integral, 2**0.5).value, -np.inf)
    drag = np.clip(fine.temperature[wider.argmax()] - value, -SMOOTHING, SMOOTHING)
    return Summit(
        Estimate(
            value,
            value - np.hypot(max(value - low, 0), blind) - max(drag, 0),
            value + np.hypot(max(high - value, 0), blind) - min(drag, 0),
        ),
        Estimate(float(fine.value[peak]), *fine.bounds()[:, peak]),
        fine.draws[:, peak],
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
