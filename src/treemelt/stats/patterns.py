"""Whether texts share a pattern along their sentences."""

import numpy as np

from treemelt.stats.intervals import Estimate, mean_interval

PERMUTATIONS = 999


def shared_pattern(profiles: np.ndarray, seed: int = 0) -> tuple[Estimate, float]:
    """The mean correlation between two texts' profiles, and its permutation p-value.

    profiles: (texts, positions), none constant. Under the null, each text's order is arbitrary.
    """
    unit = profiles - profiles.mean(1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    n, rng = len(unit), np.random.default_rng(seed)
    with_others = (unit @ unit.sum(0) - 1) / (n - 1)
    observed = with_others.mean()
    shuffled = rng.permuted(np.broadcast_to(unit, (PERMUTATIONS, *unit.shape)), axis=2)
    null = (shuffled.sum(1) ** 2).sum(1)
    beyond = ((null - n) / (n * (n - 1)) >= observed - 1e-12).sum()
    # A mean over pairs varies twice as much as a mean of each text's own average.
    estimate = mean_interval(observed + 2 * (with_others - observed))
    return Estimate(*np.clip(estimate, -1, 1)), float((beyond + 1) / (PERMUTATIONS + 1))
