"""Where a noisy curve crosses a level, peaks or rises fastest."""

from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import isotonic_regression
from scipy.special import ndtr

from treemelt.stats.curve import Curve, Resampled
from treemelt.stats.intervals import Estimate

SMOOTHING = 0.08  # in temperature; wider on a coarse grid
_CLEAR_LEAD = 3  # standard errors by which a peak must top a point on each side


class Inconclusive(Exception):
    """The data cannot tell. The message says why, and what to add."""


def require_points(curve: Curve, least: int) -> None:
    if len(curve) < least:
        raise Inconclusive(
            f"This needs at least {least} temperatures with values, and the run has "
            f"{len(curve)}. Add more, as in --temperatures 0:2:0.1."
        )
    if not curve.replicated:
        raise Inconclusive("One text per temperature gives no interval. Add texts (--samples).")


def falling(values: np.ndarray) -> np.ndarray:
    """The closest curve that never rises."""
    return np.asarray(isotonic_regression(values, increasing=False).x)


def crossing(x: np.ndarray, values: np.ndarray, level: float) -> float:
    """Where a curve that falls, but for noise, passes `level`."""
    return float(np.interp(-level, -falling(values), x))


def falls_through(curve: Curve, level: float, what: str) -> Estimate:
    """The temperature at which a falling curve passes `level`."""
    require_points(curve := curve.known(), 2)
    grid, fitted = curve.x, falling(curve.value)
    if fitted[0] <= level:
        advice = f" Add temperatures below {grid[0]:g}." if grid[0] > 0 else ""
        raise Inconclusive(f"No transition: {what} is never above {level:.3g}.{advice}")
    if fitted[-1] >= level:
        raise Inconclusive(
            f"No transition: {what} is still above {level:.3g} at T = {grid[-1]:g}. "
            "Add higher temperatures, if the model's server allows them."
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
    """One draw's crossing, allowing for not knowing the curve between two grid points.

    A straight line between them is a poor guess where their step holds most of the fall, or is far
    steeper than its neighbours. The crossing then moves towards `place`, a fraction of the step.
    """
    straight = float(np.interp(-level, -fitted, grid))
    step = int(np.searchsorted(-fitted, -level)) - 1
    if not 0 <= step < len(grid) - 1:
        return straight
    falls, widths = -np.diff(fitted), np.diff(grid)
    slopes = falls / widths
    neighbours = slopes[abs(np.arange(len(falls)) - step) == 1]
    cliff = 1 - neighbours.sum() / max(len(neighbours), 1) / slopes[step]
    uncertain = max(falls[step] / falls.sum(), cliff) ** 2
    return float(straight + uncertain * (grid[step] + place * widths[step] - straight))


def smoothed_slopes(curve: Resampled, stretch: float = 1) -> Resampled:
    """The slope under a Gaussian window, on a fine grid."""
    grid, steps = curve.x, np.diff(curve.x)
    middles = grid[:-1] + steps / 2
    fine = np.unique(np.linspace(grid[:-1], grid[1:], max(400 // len(steps), 2) | 1))
    width = np.maximum(0.55 * np.interp(fine, middles, steps), min(SMOOTHING, np.ptp(grid) / 10))
    window = np.diff(ndtr((grid - fine[:, None]) / (stretch * width[:, None])))
    operator = (window / window.sum(1, keepdims=True) / steps).T
    value, draws = np.diff(curve.value) @ operator, np.diff(curve.draws) @ operator
    return Resampled(fine, value, draws)


class Summit(NamedTuple):
    place: Estimate
    height: Estimate
    draws: np.ndarray  # of the height


def steepest_rise(curve: Curve, what: str) -> Summit:
    """The temperature at which the curve rises fastest, and its slope there."""
    require_points(curve := curve.known(), 4)
    return _summit(curve, f"the slope of {what}")


def highest_point(curve: Curve, what: str) -> Summit:
    """The temperature at which a positive curve peaks under the same window, and its height."""
    require_points(curve := curve.known(), 4)
    value, draws = (
        cumulative_trapezoid(values, curve.x, initial=0) for values in (curve.value, curve.draws)
    )
    return _summit(Resampled(curve.x, value, draws), what)


def later_peak(curve: Curve, what: str) -> Summit:
    """The highest point after the curve first turns upward, if it begins by falling."""
    curve = curve.known()
    start = next(iter(np.flatnonzero(np.diff(curve.value)[:-2] > 0)), 0)
    if not start:
        return highest_point(curve, what)
    try:
        return highest_point(curve.take(slice(start, None)), what)
    except Inconclusive:
        raise Inconclusive(f"No transition: {what} falls, and has no clear peak after.") from None


def _summit(integral: Resampled, what: str) -> Summit:
    """The place and height of the top of `what`, which is the slope of `integral`."""
    grid, fine = integral.x, smoothed_slopes(integral)
    noise = fine.draws - fine.value
    error = np.maximum(noise.std(0), 1e-9 * (abs(fine.value).max() + 1e-9))
    # The peak was picked from many points, so it must clear the largest noise among them all.
    margin = max(np.quantile((noise / error).max(1), 0.99), 3) * error
    clear = fine.value > margin
    if not clear.any():
        raise Inconclusive(f"No transition: {what} is not clearly above 0 at any temperature.")
    peak = int(np.where(clear, fine.value, -np.inf).argmax())
    value = float(fine.x[peak])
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
    peaks = fine.x[np.where(clear, fine.draws, -np.inf).argmax(1)]
    low, high = np.quantile(peaks, [0.025, 0.975])
    after = int(np.searchsorted(grid, value, "right"))
    resolution = (grid[after] - grid[after - 1]) / 4  # a grid shows nothing finer than its step
    # Smoothing biases an asymmetric peak in proportion to the window's variance, so the shift on
    # doubling that variance estimates the bias (Richardson extrapolation).
    wider = np.where(clear, smoothed_slopes(integral, 2**0.5).value, -np.inf)
    bias = np.clip(fine.x[wider.argmax()] - value, -SMOOTHING, SMOOTHING)
    return Summit(
        Estimate(
            value,
            value - np.hypot(max(value - low, 0), resolution) - max(bias, 0),
            value + np.hypot(max(high - value, 0), resolution) - min(bias, 0),
        ),
        Estimate(float(fine.value[peak]), *np.quantile(fine.draws[:, peak], [0.025, 0.975])),
        fine.draws[:, peak],
    )
