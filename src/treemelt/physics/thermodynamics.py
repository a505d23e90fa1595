"""Temperatures read from partition functions, and heat capacity along texts.

A gap is how far a logit lies below the top one, and Z(T) is the sum of exp(-gap / T) over tokens.
"""

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

from treemelt.stats.intervals import Estimate, Z

LADDER = np.geomspace(1e-3, 100, 96)  # the temperatures at which Z is evaluated
_FINE = np.geomspace(LADDER[0], LADDER[-1], 12_000)


def likeliest_temperature(gap: float, log_z: np.ndarray, mean_gap: np.ndarray) -> Estimate:
    """The maximum-likelihood temperature of a text, with its likelihood-ratio interval.

    Each argument is summed over the text's tokens; the arrays run along `LADDER`. Greedy text gives
    0, and text no likelier than uniform noise gives infinity.
    """
    spline = CubicHermiteSpline(np.log(LADDER), log_z, mean_gap / LADDER)
    likelihood = -gap / _FINE - spline(np.log(_FINE))
    best = int(likelihood.argmax()) if gap > 1e-3 else 0  # a smaller gap is rounding
    plausible = np.flatnonzero(likelihood >= likelihood.max() - Z**2 / 2)
    scale = np.concatenate([[0], _FINE[1:-1], [np.inf]])
    return Estimate(*scale[[best, min(plausible[0], best), plausible[-1]]].tolist())


def greedy_temperature(log_z: np.ndarray, chance: float) -> float:
    """Where a sample equals the greedy text with this chance, which is 1 over the product of Z."""
    # log(log Z) is close to linear in 1 / T, as in Arrhenius's law.
    level, first = np.unique(np.log(log_z.clip(min=1e-300)), return_index=True)
    target = np.log(-np.log(chance))
    if not level[0] < target < level[-1]:
        return 0.0 if target <= level[0] else np.inf
    return float(1 / PchipInterpolator(level, 1 / LADDER[first])(target))


def heat_capacity_terms(
    energy: np.ndarray, surprise: np.ndarray, prompt: np.ndarray, temperature: float
) -> np.ndarray:
    """Per-text terms whose mean is dE/dT = -Cov(E, sum of (log q + H)) / T, within each prompt.

    `surprise` is that sum, whose mean is exactly 0. NaN for a prompt's only text.
    """
    code = np.unique(prompt, return_inverse=True)[1]
    count, total = np.bincount(code)[code], np.bincount(code, energy)[code]
    with np.errstate(invalid="ignore", divide="ignore"):
        others = (total - energy) / (count - 1)  # leaving the text out keeps this unbiased
        return np.asarray(-(energy - others) * surprise / temperature)
