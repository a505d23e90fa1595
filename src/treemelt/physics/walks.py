"""A text as a walk through embedding space. `vectors` is (texts, positions, width) throughout."""

import numpy as np


def standardised(vectors: np.ndarray) -> np.ndarray:
    """Vectors whose dot products are Pearson correlations over their coordinates."""
    centred = vectors - vectors.mean(-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-12))


def position_correlations(vectors: np.ndarray) -> np.ndarray:
    """(texts, positions, positions) correlations between the tokens of each text."""
    unit = standardised(vectors)
    return np.asarray(unit @ unit.swapaxes(1, 2))


def replica_correlations(vectors: np.ndarray) -> np.ndarray:
    """(texts,) each replicate's mean correlation with the others, position by position."""
    unit = standardised(vectors)
    with_all = np.einsum("tpw,pw->t", unit, unit.sum(0)) / unit.shape[1]
    return np.asarray((with_all - 1) / (len(unit) - 1))


def replica_overlaps(tokens: np.ndarray) -> np.ndarray:
    """(texts,) the share of positions at which each replicate has the same token as another."""
    same = (tokens[:, None] == tokens[None]).mean(-1)
    return np.asarray((same.sum(1) - 1) / (len(tokens) - 1))


def replica_displacement(vectors: np.ndarray) -> np.ndarray:
    """(texts, positions) mean squared distance from each replicate to the others."""
    apart = vectors - vectors[0]  # so that identical replicates give exactly 0
    n, spread = len(vectors), ((apart - apart.mean(0)) ** 2).sum(-1)
    return np.asarray((spread + spread.mean(0)) * n / (n - 1))


def squared_displacement(gram: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """(texts, lags) mean squared distance between points a lag apart, from their dot products."""
    norm = np.diagonal(gram, axis1=1, axis2=2)
    return np.column_stack(
        [
            (norm[:, lag:] + norm[:, :-lag] - 2 * np.diagonal(gram, lag, 1, 2)).mean(1)
            for lag in lags
        ]
    ).clip(min=0)


def displacements(vectors: np.ndarray, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared displacement of the embeddings, which saturates, and of their summed walk.

    The walk takes each token as a step. The mean step of all the texts is removed, or it would
    drift whatever their order.
    """
    steps = vectors - vectors.mean((0, 1))
    gram = (steps @ steps.swapaxes(1, 2)).astype(float)
    kept = 1 - lags / steps[..., 0].size  # of a diffusion's displacement, once its mean is removed
    walk = squared_displacement(gram.cumsum(1).cumsum(2), lags) / kept
    return squared_displacement(gram, lags), walk


def exponent_terms(displacement: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """(texts,) terms whose mean is the slope of log mean displacement on log lag.

    That is 1 for diffusion, 0 when confined and 2 for drift. The terms are each text's first-order
    effect on it. Lags at which no text has moved are left out; NaN if fewer than two remain.
    """
    moved = displacement.mean(0) > 0
    if moved.sum() < 2:
        return np.full(len(displacement), np.nan)
    mean, x = displacement[:, moved].mean(0), np.log(lags[moved]) - np.log(lags[moved]).mean()
    return np.asarray((np.log(mean) + displacement[:, moved] / mean) @ x / (x @ x))


def shuffled_null(tokens: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(texts, positions) flat indices that put each text's own tokens in a random order."""
    return rng.permuted(np.arange(tokens.size).reshape(tokens.shape), axis=1)


def markov_null(tokens: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(texts, positions) flat indices of walks on the texts' own first-order Markov chain."""
    flat, length = tokens.ravel(), tokens.shape[1]
    followed = np.flatnonzero(np.arange(len(flat)) % length < length - 1)
    followed = followed[np.argsort(flat[followed], kind="stable")]
    ordered, path = flat[followed], [np.arange(len(tokens)) * length]
    for _ in range(length - 1):
        start, stop = (
            ordered.searchsorted(flat[path[-1]]),
            ordered.searchsorted(flat[path[-1]], "right"),
        )
        dead_end = start == stop  # a token seen only at the end of a text goes anywhere
        start[dead_end], stop[dead_end] = 0, len(followed)
        path.append(followed[rng.integers(start, stop)] + 1)
    return np.column_stack(path)
