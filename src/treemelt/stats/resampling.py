"""Whole curves resampled, so that anything read off a curve gets an interval."""

from dataclasses import dataclass

import numpy as np

from treemelt.stats.intervals import MIN_PROMPTS, Z, critical

DRAWS = 400


@dataclass(frozen=True)
class Curve:
    temperature: np.ndarray  # (points,) rising
    value: np.ndarray  # (points,)
    draws: np.ndarray  # (DRAWS, points)
    over: str  # "prompts" or "texts": what the draws generalise over
    replicated: bool = True  # with one text a point, the draws show no noise

    def bounds(self) -> np.ndarray:
        """(2, points) pointwise 95% bounds."""
        return np.asarray(np.quantile(self.draws, [0.025, 0.975], axis=0))


def widening(n: int) -> float:
    """Stretches a bootstrap of n units to the width of a t interval."""
    return float(np.sqrt(n / (n - 1)) * critical(n) / Z) if n > 1 else 1.0


def resample_means(
    values: np.ndarray, weight: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted means of (units, ...) values, and their (DRAWS, ...) Bayesian bootstrap."""
    totals, n = values * weight, len(values)
    mean, draws = totals.sum(0) / weight.sum(0), []
    for _ in range(DRAWS // 20):
        luck = rng.standard_exponential((20, n))
        draws.append((luck @ totals) / (luck @ weight))
    return mean, mean + (np.concatenate(draws) - mean) * widening(n) * np.sqrt(1 + 1 / n)


def resample_curve(
    temperature: np.ndarray, values: np.ndarray, prompt: np.ndarray, seed: int = 0
) -> Curve:
    """The mean of per-text values at each temperature, paired by prompt. NaN values are left out.

    A temperature that lacks some prompts is corrected for how those it has differ from the rest.
    """
    known = np.isfinite(values) & np.isfinite(temperature)
    grid, column = np.unique(temperature[known], return_inverse=True)
    row, values = np.unique(prompt[known], return_inverse=True)[1], values[known]
    if not len(values):
        return Curve(grid, np.empty(0), np.empty((DRAWS, 0)), "texts")
    shape, rng = (row.max() + 1, len(grid)), np.random.default_rng(seed)
    counts, sums = np.zeros(shape), np.zeros(shape)
    np.add.at(counts, (row, column), 1)
    np.add.at(sums, (row, column), values)
    present, means = (counts > 0).astype(float), sums / counts.clip(min=1)
    effect = _prompt_effects(means, present)

    if shape[0] >= MIN_PROMPTS:
        # The level of the curve varies with the prompts drawn; its shape is paired within them.
        adjusted = np.column_stack([means - effect[:, None], effect])
        mean, draws = resample_means(adjusted, np.column_stack([present, np.ones(shape[0])]), rng)
        return Curve(grid, mean[:-1], draws[:, :-1] + draws[:, -1:], "prompts")
    values, weight = values - effect[row], 1 / counts[row, column]
    points = [
        resample_means(values[column == c], weight[column == c], rng) for c in range(shape[1])
    ]
    point_means, point_draws = zip(*points, strict=True)
    replicated = bool(np.median(counts.sum(0)[grid > 0] if grid[-1] else 2) > 1)
    return Curve(grid, np.array(point_means), np.column_stack(point_draws), "texts", replicated)


def _prompt_effects(means: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Least squares for means[prompt, T] = level[T] + effect[prompt], with effects of mean 0."""
    effect = np.zeros(len(means))
    for _ in range(1 if present.all() else 50):
        level = ((means - effect[:, None]) * present).sum(0) / present.sum(0)
        effect = ((means - level) * present).sum(1) / present.sum(1)
    return np.asarray(effect - effect.mean())
