"""95% intervals for means of observations that come in correlated clusters."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, stdtrit

Z = 1.959964
MIN_PROMPTS = 8  # with fewer, intervals are over texts of those prompts


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def critical(clusters: int) -> float:
    return float(stdtrit(clusters - 1, 0.975))


def _jackknife(values: np.ndarray, cluster: np.ndarray) -> tuple[float, int]:
    """The standard error of the mean from leaving out each cluster, and their number."""
    code = np.unique(cluster, return_inverse=True)[1]
    sums, counts = np.bincount(code, values), np.bincount(code)
    if len(sums) < 2:
        return np.nan, len(sums)
    without = (sums.sum() - sums) / (counts.sum() - counts)
    return float(np.sqrt((len(sums) - 1) * without.var())), len(sums)


def mean_interval(values: np.ndarray, cluster: np.ndarray | None = None) -> Estimate:
    """The mean, with a t interval over clusters; NaN bounds where there is only one."""
    if not len(values):
        return Estimate(np.nan, np.nan, np.nan)
    error, clusters = _jackknife(values, np.arange(len(values)) if cluster is None else cluster)
    mean, margin = float(values.mean()), error * critical(clusters)
    return Estimate(mean, mean - margin, mean + margin)


def skewed_interval(values: np.ndarray, cluster: np.ndarray) -> Estimate:
    """As `mean_interval`, longer on the side of the values' tail by Johnson's (1978) correction."""
    mean, low, high = mean_interval(values, cluster)
    if not high > low:
        return Estimate(mean, low, high)
    residual = np.bincount(np.unique(cluster, return_inverse=True)[1], values - mean)
    t, skew = critical(len(residual)), (residual**3).sum() / (residual**2).sum() ** 1.5
    shift = float(skew * (2 * t**2 + 1) / 6 * (high - mean) / t)
    return Estimate(mean, low + min(shift, 0), high + max(shift, 0))


def wilson(share: float, n: float, z: float = Z) -> Estimate:
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    margin = z / (1 + z**2 / n) * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return Estimate(share, min(max(centre - margin, 0), share), max(min(centre + margin, 1), share))


def share_interval(values: np.ndarray, cluster: np.ndarray | None = None) -> Estimate:
    """Wilson's interval, at the number of independent observations that the clusters are worth."""
    if not len(values):
        return Estimate(np.nan, np.nan, np.nan)
    share = float(np.mean(values))
    if cluster is None:
        return wilson(share, len(values))
    error, clusters = _jackknife(values.astype(float), cluster)
    if not error > 1e-12:  # no variation to learn from: assume that clusters are all of a piece
        return wilson(share, clusters)
    effective = share * (1 - share) / error**2 * (Z / critical(clusters)) ** 2
    return wilson(share, float(np.clip(effective, clusters, len(values))))


def median_interval(values: np.ndarray) -> Estimate:
    """The median between the order statistics that hold it 95% of the time; under 6, the range."""
    ordered, n = np.sort(values), len(values)
    outside = int((bdtr(np.arange(n), n, 0.5) <= 0.025).sum())
    rank = max(outside - 1, 0)
    return Estimate(float(np.median(ordered)), float(ordered[rank]), float(ordered[-1 - rank]))
