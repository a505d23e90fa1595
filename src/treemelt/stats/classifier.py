"""A linear classifier kept as plain data."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from treemelt.stats.intervals import Estimate, Z, mean_interval, wilson

_CLIP = 4  # standard deviations: no single odd feature may decide


@dataclass(frozen=True)
class Linear:
    centre: np.ndarray
    scale: np.ndarray
    weight: np.ndarray
    bias: float

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        positive: np.ndarray,
        penalty: float = 1.0,
        importance: np.ndarray | None = None,
    ) -> "Linear":
        """Ridge logistic regression by Newton's method, with the two classes weighted equally."""
        known = np.isfinite(features)
        count = known.sum(0).clip(min=1)
        centre = np.where(known, features, 0).sum(0) / count
        scale = np.sqrt((np.where(known, features - centre, 0) ** 2).sum(0) / count) + 1e-9
        blank = cls(centre, scale, np.ones(len(centre)), 0.0)
        x = np.column_stack([blank.terms(features), np.ones(len(features))])
        mass = np.ones(len(x)) if importance is None else importance
        mass = mass / np.bincount(positive, mass)[positive.astype(int)] * len(x) / 2
        ridge, beta = np.diag([penalty] * len(centre) + [1e-6]), np.zeros(x.shape[1])
        for _ in range(50):
            chance = expit(x @ beta)
            curvature = (x.T * (mass * chance * (1 - chance))) @ x + ridge
            step = np.linalg.solve(curvature, x.T @ (mass * (positive - chance)) - ridge @ beta)
            beta += step
            if abs(step).max() < 1e-6:
                break
        return cls(centre, scale, beta[:-1], float(beta[-1]))

    def terms(self, features: np.ndarray) -> np.ndarray:
        """(texts, features) contributions to the log odds. A missing feature contributes 0."""
        standard = np.nan_to_num((features - self.centre) / self.scale).clip(-_CLIP, _CLIP)
        return np.asarray(standard * self.weight)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.terms(features).sum(1) + self.bias)


def held_out_scores(
    features: np.ndarray, positive: np.ndarray, cluster: np.ndarray, penalty: float = 1.0
) -> np.ndarray:
    """Each row's log odds under a classifier fitted without its cluster, in five folds."""
    fold, scores = np.unique(cluster, return_inverse=True)[1] % 5, np.full(len(features), np.nan)
    for held in (fold == index for index in range(5)):
        if len(set(positive[~held])) == 2:
            scores[held] = Linear.fit(features[~held], positive[~held], penalty)(features[held])
    return scores


def placements(scores: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """The share of the negatives below each score, ties counting half. Its mean is the AUROC."""
    ordered = np.sort(negatives)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return np.asarray(ranks / (2 * len(ordered)))


def auroc(scores: np.ndarray, positive: np.ndarray, cluster: np.ndarray) -> Estimate:
    """With DeLong's variance from both classes, by cluster, on Wilson's scale."""
    sides = [
        mean_interval(placements(scores[side], scores[~side]), cluster[side])
        for side in (positive, ~positive)
    ]
    area, variance = sides[0].value, sum(((side.high - side.value) / Z) ** 2 for side in sides)
    fewest = min(len(np.unique(cluster[side])) for side in (positive, ~positive))
    return wilson(area, area * (1 - area) / variance if variance > 0 else fewest)
