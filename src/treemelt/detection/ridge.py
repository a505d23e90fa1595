"""A linear function of standardised features, kept as plain data and fitted by ridge regression."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

_CLIP = 4  # standard deviations: no single odd feature may decide
_MACHINE = 4.0  # a typical machine text's value, in standard deviations of human texts


@dataclass(frozen=True)
class Ridge:
    centre: np.ndarray  # (features,), as are the next two
    scale: np.ndarray
    weight: np.ndarray
    bias: float

    @classmethod
    def blank(cls, features: np.ndarray) -> "Ridge":
        """Standardises these features, and gives them no weight."""
        return cls(features.mean(0), features.std(0) + 1e-6, np.zeros(features.shape[1]), 0.0)

    def _standard(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(((features - self.centre) / self.scale).clip(-_CLIP, _CLIP))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this sums a row in the same order however many rows there are.
        return np.asarray(np.einsum("ij,j", self._standard(features), self.weight) + self.bias)

    def relative_to(self, human: np.ndarray) -> "Ridge":
        """The same function, in standard deviations above these values of it."""
        bias = float((self.bias - human.mean()) / human.std())
        return replace(self, weight=self.weight / human.std(), bias=bias)

    def refit(
        self, features: np.ndarray, machine: np.ndarray, penalty: float, mass: np.ndarray
    ) -> "Ridge":
        """Ridge regression that shrinks the weights towards their present values.

        `mass` weighs the texts within each side, and the two sides count equally. The result is in
        standard deviations above the human texts, each scored by the fit that leaves it out.
        """
        root = np.sqrt(mass / np.bincount(machine, mass)[machine.astype(int)] / 2)
        design = np.column_stack([self._standard(features), np.ones(len(features))]) * root[:, None]
        wanted = (_MACHINE * machine - self(features)) * root
        penalties = np.append(np.full(len(self.weight), penalty), 0)  # the bias is free
        factor = cholesky(design.T @ design + np.diag(penalties), lower=True)
        change = cho_solve((factor, True), design.T @ wanted)
        fitted = replace(self, weight=self.weight + change[:-1], bias=self.bias + change[-1])
        # Leaving a text out divides its error by 1 minus its leverage.
        leverage = (solve_triangular(factor, design[~machine].T, lower=True) ** 2).sum(0)
        return fitted.relative_to(fitted(features[~machine]) / (1 - leverage))
