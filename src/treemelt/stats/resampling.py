"""Whole curves resampled, so that anything read off a curve gets an interval."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from treemelt.stats.intervals import MIN_PROMPTS, Z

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


def _resample_means(
    values: np.ndarray, weight: np.ndarray, share: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted means of (units, points) values, and the noise of their Bayesian bootstrap.

    A `share` gets Jeffreys's half a success and half a failure, so that it is uncertain at 0 and 1.
    """
    totals, units = values * weight, (weight > 0).sum(0)
    mean, draws = totals.sum(0) / weight.sum(0), []
    prior = share * weight.sum(0) / units
    for _ in range(DRAWS // 20):
        luck = rng.standard_exponential((20, len(values)))
        wins, losses = rng.standard_gamma(0.5, (2, 20, len(mean))) * prior
        draws.append((luck @ totals + wins) / (luck @ weight + wins + losses))
    n = units.clip(min=2)
    to_t_interval = np.sqrt((n + 1) / (n - 1)) * stdtrit(n - 1, 0.975) / Z
    return mean, (np.concatenate(draws) - mean) * np.where(
        share, to_t_interval.clip(max=1.3), to_t_interval
    )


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
    value = ((means - effect[:, None]) * present).sum(0) / present.sum(0)
    share = np.full(len(grid), np.isin(values, (0, 1)).all())

    over = "prompts" if shape[0] >= MIN_PROMPTS else "texts"
    if over == "prompts":
        noise, units = _resample_means(means, present, share, rng)[1], present.sum(0)
    else:  # these prompts are given, and so are their greedy texts
        within, weight, units = (
            values - effect[row] * ~share[0],
            1 / counts[row, column],
            counts.sum(0),
        )
        points = [
            _resample_means(within[column == c, None], weight[column == c, None], share[[c]], rng)[
                1
            ]
            for c in range(len(grid))
        ]
        noise = np.hstack(points) * ((grid > 0) | (units > shape[0]))
    # A point with one unit shows no spread of its own, so it borrows that of the others.
    if (lone := (units == 1) & ((grid > 0) | (over == "prompts"))).any() and units.max() > 1:
        spread = np.median((noise.std(0) * np.sqrt(units))[units > 1])
        noise[:, lone] = rng.normal(0, spread, (DRAWS, lone.sum()))
    return Curve(grid, value, value + noise, over, replicated=bool(units.max() > 1))


def _prompt_effects(means: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Least squares for means[prompt, T] = level[T] + effect[prompt], with effects of mean 0.

    A prompt seen at one temperature has no effect that could be told from noise.
    """
    effect, repeated = np.zeros(len(means)), present.sum(1) > 1
    for _ in range(1 if present.all() else 50):
        level = ((means - effect[:, None]) * present).sum(0) / present.sum(0)
        effect = ((means - level) * present).sum(1) / present.sum(1) * repeated
    return np.asarray(effect - effect.mean())
