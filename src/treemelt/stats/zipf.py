"""Zipf's law: frequency falls as a power of rank."""

import numpy as np


def zipf_exponent(counts: np.ndarray) -> float:
    """The maximum-likelihood s in p(rank) ~ rank^-s, over the ranks seen. NaN under two."""
    ranked = np.sort(counts[counts > 0])[::-1]
    if len(ranked) < 2:
        return np.nan
    log_rank = np.log(np.arange(1, len(ranked) + 1))
    observed, exponent = ranked @ log_rank / ranked.sum(), 0.0
    for _ in range(50):  # Newton's method; the likelihood is concave
        share = np.exp(-exponent * log_rank)
        share /= share.sum()
        mean = share @ log_rank
        step = (mean - observed) / (share @ (log_rank - mean) ** 2)
        exponent += min(step, 1)
        if abs(step) < 1e-8:
            break
    return float(exponent)


def zipf_misfit(counts: np.ndarray) -> float:
    """The largest gap between the cumulative shares seen and fitted (Kolmogorov's distance)."""
    ranked = np.sort(counts[counts > 0])[::-1]
    fitted = np.arange(1.0, len(ranked) + 1) ** -zipf_exponent(counts)
    return float(abs(ranked.cumsum() / ranked.sum() - fitted.cumsum() / fitted.sum()).max())
