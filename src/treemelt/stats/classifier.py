"""A linear classifier kept as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
    def blank(cls, features: np.ndarray) -> "Linear":
        """Standardises these features, and gives them no weight."""
        known = np.isfinite(features)
        count = known.sum(0).clip(min=1)
        centre = np.where(known, features, 0).sum(0) / count
        scale = np.sqrt((np.where(known, features - centre, 0) ** 2).sum(0) / count) + 1e-9
        return cls(centre, scale, np.zeros(len(centre)), 0.0)

    @classmethod
    def fit(cls, features: np.ndarray, positive: np.ndarray, penalty: float = 1.0) -> "Linear":
        """Ridge logistic regression by Newton's method, with the two classes weighted equally."""
        blank = cls.blank(features)
        x, mass = blank._design(features), _balanced(positive) * len(features)
        ridge, beta = np.diag([penalty] * features.shape[1] + [1e-6]), np.zeros(x.shape[1])
        for _ in range(50):
            chance = expit(x @ beta)
            curvature = (x.T * (mass * chance * (1 - chance))) @ x + ridge
            step = np.linalg.solve(curvature, x.T @ (mass * (positive - chance)) - ridge @ beta)
            beta += step
            if abs(step).max() < 1e-6:
                break
        return replace(blank, weight=beta[:-1], bias=float(beta[-1]))

    def refit(
        self,
        features: np.ndarray,
        positive: np.ndarray,
        target: float,
        penalties: np.ndarray,
        importance: np.ndarray | None = None,
    ) -> tuple["Linear", np.ndarray]:
        """Least squares to 0 and `target`, with a penalty on each weight's change.

        Also gives each row's score under the fit that leaves it out.
        """
        x, mass, wanted = self._design(features), _balanced(positive, importance), target * positive
        gain = np.linalg.solve((x.T * mass) @ x + np.diag([*penalties, 0]), x.T)
        change = gain @ (mass * (wanted - self(features)))
        fitted = replace(self, weight=self.weight + change[:-1], bias=self.bias + change[-1])
        leverage = mass * np.einsum("ij,ji->i", x, gain)
        return fitted, wanted - (wanted - fitted(features)) / (1 - leverage)

    def standardised(self, centre: float, spread: float) -> "Linear":
        return replace(self, weight=self.weight / spread, bias=(self.bias - centre) / spread)

    def _standard(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(np.nan_to_num((features - self.centre) / self.scale).clip(-_CLIP, _CLIP))

    def _design(self, features: np.ndarray) -> np.ndarray:
        return np.column_stack([self._standard(features), np.ones(len(features))])

    def terms(self, features: np.ndarray) -> np.ndarray:
        """(texts, features) contributions to the score. A missing feature contributes 0."""
        return np.asarray(self._standard(features) * self.weight)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self.terms(features).sum(1) + self.bias)


def _balanced(positive: np.ndarray, importance: np.ndarray | None = None) -> np.ndarray:
    """Each row's weight, such that each class has a half."""
    mass = np.ones(len(positive)) if importance is None else importance
    return np.asarray(mass / np.bincount(positive, mass)[positive.astype(int)] / 2)


def folds(cluster: np.ndarray) -> Iterator[np.ndarray]:
    """Five masks of rows to hold out, which split no cluster."""
    fold = np.unique(cluster, return_inverse=True)[1] % 5
    return (fold == index for index in range(5))


def held_out_scores(
    features: np.ndarray, positive: np.ndarray, cluster: np.ndarray, penalty: float = 1.0
) -> np.ndarray:
    """Each row's log odds under a classifier fitted without its cluster."""
    scores = np.full(len(features), np.nan)
    for held in folds(cluster):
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
