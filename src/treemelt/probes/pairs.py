"""Minimal pairs: does the model prefer the good sentence?"""

import numpy as np
import pandas as pd

from treemelt.models.scorer import TextScorer
from treemelt.stats.intervals import share_interval

ALL = "all"


def minimal_pairs(scorer: TextScorer, pairs: pd.DataFrame, eos: bool = False) -> pd.DataFrame:
    """Accuracy with a Wilson interval, by group and over all pairs. A tie counts as wrong."""
    scores = scorer.score([*pairs["good"], *pairs["bad"]], eos=eos)["logprob"].to_numpy()
    margin = np.subtract(*scores.reshape(2, -1))
    margin[(pairs["good"] == pairs["bad"]).to_numpy()] = 0  # rather than rounding
    groups = list(pairs.groupby("group").indices.items())
    parts = [*groups * (len(groups) > 1), (ALL, np.arange(len(pairs)))]
    return pd.DataFrame(
        [
            (name, *share_interval(margin[rows] > 0), len(rows), (margin[rows] == 0).sum())
            for name, rows in parts
        ],
        columns=["group", "accuracy", "low", "high", "n", "ties"],
    )
