"""Correlations of word classes along texts (after Nakaishi et al. 2024)."""

import numpy as np


def fluctuations(classes: np.ndarray, prompt: np.ndarray, count: int) -> np.ndarray:
    """(texts, positions, classes) indicators less their mean at that position for that prompt.

    Scaled so that mean products are unbiased covariances. Each prompt needs two texts or more.
    """
    indicators = np.eye(count, dtype=np.float32)[classes]
    for name in np.unique(prompt):
        own = indicators[prompt == name]
        indicators[prompt == name] = (own - own.mean(0)) * np.sqrt(len(own) / (len(own) - 1))
    return np.asarray(indicators)


def by_distance(fluctuation: np.ndarray) -> np.ndarray:
    """(texts, distances from 0) covariance of each class with itself, summed over classes."""
    n = fluctuation.shape[1]
    power = (abs(np.fft.rfft(fluctuation, 2 * n, axis=1)) ** 2).sum(-1)
    return np.asarray(np.fft.irfft(power, axis=1)[:, :n] / np.arange(n, 0, -1))


def power_spectrum(fluctuation: np.ndarray) -> np.ndarray:
    """(texts, frequencies k / positions). At k = 0 it is the integrated correlation."""
    return np.asarray((abs(np.fft.rfft(fluctuation, axis=1)) ** 2).sum(-1) / fluctuation.shape[1])
