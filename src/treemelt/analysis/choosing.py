"""A temperature and its range, read cautiously off a resampled curve."""

import math

import numpy as np

from treemelt.analysis.evidence import Finding
from treemelt.stats.features import Inconclusive, as_good_as_best, falling, require_points
from treemelt.stats.resampling import Curve


def on_plateau(
    curve: Curve, texts: int, negligible: float, colder_is_safer: bool, ceiling: str | None = None
) -> Finding:
    """A safe point among the temperatures that cannot be told from the best.

    `more_samples` is how many more texts would resolve the differences now seen in that range,
    or else show them to be under `negligible`. A `ceiling` says why the curve goes no hotter.
    """
    require_points(curve, 2)
    grid, (best, first, last, beaten, resolution) = curve.temperature, as_good_as_best(curve)
    low, high = grid[first], grid[last]
    values = curve.value[first : last + 1][~beaten[first : last + 1]]
    # Keep away from the edges, where the curve falls; a range open at T = 0 has no cold edge.
    target = low + (high - low) * (1 / 3 if colder_is_safer and low == 0 else 1 / 2)
    flat = last - first >= 2 or (colder_is_safer and last > first)
    chosen = int(np.where(beaten, np.inf, abs(grid - target).round(9)).argmin()) if flat else best
    gap = max(float(np.ptp(values)), negligible)
    more = math.ceil(texts * max((resolution / gap) ** 2 - 1, 0)) if last > first else 0
    notes = []
    if more:
        notes.append(f"About {_rounded(more):,} more samples would settle the choice.")
    if last == len(grid) - 1 and ceiling:
        notes.append(ceiling)
    elif last == len(grid) - 1 and first > 0:
        notes.append(_at_edge("above", high))
    if first == 0 and low > 0 and last < len(grid) - 1:
        notes.append(_at_edge("below", low))
    return {
        "temperature": grid[chosen],
        "low": low,
        "high": high,
        "flat": last > first,
        "more_samples": _rounded(more),
        "value": curve.value[chosen],
        "notes": notes,
    }


def _at_edge(side: str, temperature: float) -> str:
    return f"The answer is at the edge of the grid, so add temperatures {side} {temperature:g}."


def _rounded(count: int) -> int:
    return int(float(f"{count:.2g}"))


def warmest_above(curve: Curve, level: float, what: str) -> Finding:
    """The warmest temperature at which a curve that falls with heat still reaches `level`."""
    require_points(curve, 2)
    grid, peak = curve.temperature, int(curve.value.argmax())

    def warmest(values: np.ndarray) -> int:
        # Past its peak, the curve is smoothed so that a lucky hot point cannot win.
        return peak + max(int((falling(values[peak:]) >= level - 1e-9).sum()) - 1, 0)

    if curve.value[peak] < level - 1e-9:
        raise Inconclusive(
            f"At no temperature does {what} reach {level:.0%}: "
            f"its best is {curve.value[peak]:.0%}, "
            f"at T = {grid[peak]:g}. Lower --at-least."
        )
    chosen = warmest(curve.value)
    low, high = np.quantile(
        [warmest(draw) for draw in curve.draws], [0.025, 0.975], method="nearest"
    )
    floor = max(curve.bounds()[0, chosen], 0)
    unsure = f"With this many samples, {what} could be as low as {floor:.0%}."
    edge = _at_edge("above", grid[-1])
    return {
        "temperature": grid[chosen],
        "low": grid[min(low, chosen)],
        "high": grid[max(high, chosen)],
        "flat": False,
        "value": curve.value[chosen],
        "notes": [unsure] * bool(floor < level) + [edge] * (chosen == len(grid) - 1),
    }
