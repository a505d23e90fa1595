"""How each token of a text stands among those that the model could have chosen in its place."""

from typing import NamedTuple

import numpy as np

# Where two histograms have their peaks: of log(1 + rank), and of -log(the mass of rarer tokens).
_RANK_KNOTS = (0, 1, 2, 3, 4, 5, 6, 7.5, 9)
_TAIL_KNOTS = (0, 0.4, 0.8, 1.5, 2.5, 3.5, 5, 7)
SUMMARY_SIZE = 12 + len(_RANK_KNOTS) + len(_TAIL_KNOTS)


class Choices(NamedTuple):
    """(tokens,) arrays. Logarithms are natural."""

    logprob: np.ndarray
    entropy: np.ndarray
    variance: np.ndarray  # of the log-probability of a token drawn from the model
    rank: np.ndarray  # how many tokens were likelier
    mass_above: np.ndarray  # their probability
    top_logprob: np.ndarray

    @classmethod
    def of(cls, logits: np.ndarray, tokens: np.ndarray) -> "Choices":
        """Goes through the (tokens, vocabulary) logits by rows, which fit in the cache."""
        rows = []
        for row, token in zip(logits, tokens, strict=True):
            row = row - row.max()
            odds = np.exp(row)
            total, weighted, likelier = odds.sum(), odds * row, row > row[token]
            mean, log_total = weighted.sum() / total, np.log(total)
            variance = max(np.einsum("i,i", weighted, row) / total - mean**2, 0)
            rank, mass = np.count_nonzero(likelier), odds[likelier].sum() / total
            rows.append(
                (row[token] - log_total, log_total - mean, variance, rank, mass, -log_total)
            )
        return cls(*np.array(rows, float).T)

    def summary(self, weight: np.ndarray) -> np.ndarray:
        """(SUMMARY_SIZE,) means under these weights, which sum to 1.

        The moments show a low temperature. The histograms show a sampler that never draws from the
        tail, as with top-k or top-p, whereas people do.
        """
        mean = weight.dot
        excess = self.logprob + self.entropy  # has mean 0 in the model's own samples at T = 1
        moments = [
            mean(self.logprob),
            mean(self.entropy),
            mean(excess),
            mean(excess) / np.sqrt(mean(self.variance)),  # Fast-DetectGPT: Bao et al. 2024
            mean(self.logprob) / mean(self.entropy),
            mean(np.log1p(self.rank)),
            np.sqrt(mean((self.entropy - mean(self.entropy)) ** 2)),
            np.sqrt(mean((self.logprob - mean(self.logprob)) ** 2)),
            mean(excess**2) / mean(self.variance),
            mean(self.variance),
            mean(self.top_logprob),
            mean(excess / np.sqrt(self.variance + 0.3)),  # 0.3 keeps a forced choice finite
        ]
        mass_below = (1 - self.mass_above - np.exp(self.logprob) / 2).clip(min=1e-5)
        ranks = _shares(np.log1p(self.rank), _RANK_KNOTS) @ weight
        tails = _shares(-np.log(mass_below), _TAIL_KNOTS) @ weight
        return np.concatenate([moments, ranks, tails])


def _shares(values: np.ndarray, knots: tuple[float, ...]) -> np.ndarray:
    """(knots, values): each value is shared between the two knots on either side of it."""
    return np.array([np.interp(values, knots, peak) for peak in np.eye(len(knots))])
