"""Replicates in pairs, each text cut to one length.

Diversity depends on how many texts are pooled and on how long they are. A pair is the one size
that every run with replicates has, so its values do not change with --samples.
"""

import sys
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from treemelt.core.errors import InputError
from treemelt.measures.measure import Batch, Measure, split_words

VERSION = 3  # Raise this when the pairing or the cut changes: stored values are keyed by it.
SET_SIZE, SET_WORDS = 2, 50
_CONDITION = ["source", "prompt", "sampler", "temperature"]


class Sets:
    def __init__(self, texts: pd.DataFrame, embeddings: Callable[[], np.ndarray]) -> None:
        """`texts` are a run's samples, numbered from 0; `embeddings` gives a row for each."""
        self._texts, self._embeddings = texts, embeddings

    @cached_property
    def _words(self) -> list[list[str]]:
        """Each text cut to a length that nine in ten of its prompt's texts reach."""
        starts = self._texts["text"].where(self._texts["status"] == "ok", "").str[: SET_WORDS * 30]
        words = [list(map(sys.intern, split_words(text)[:SET_WORDS])) for text in starts]
        lengths = self._texts.assign(length=[len(own) or np.nan for own in words])
        by_prompt = lengths.groupby(["source", "prompt"], dropna=False)["length"]
        cuts = by_prompt.transform("quantile", 0.1, "lower").fillna(0).astype(int)
        return [own[:cut] for own, cut in zip(words, cuts, strict=True)]

    @cached_property
    def _pairs(self) -> list[np.ndarray]:
        """The rows of replicates 0 and 1, 2 and 3, and so on, where both have words.

        An odd last replicate pairs with the one before it.
        """
        ordered = self._texts[[*_CONDITION, "replicate"]].sort_values("replicate", kind="stable")
        rows, pairs = ordered.index.to_numpy(), []
        for cell in ordered.groupby(_CONDITION, dropna=False).indices.values():
            for start in range(0, len(cell), SET_SIZE):
                pair = rows[cell[: start + SET_SIZE][-SET_SIZE:]]
                if len(pair) == SET_SIZE and all(self._words[row] for row in pair):
                    pairs.append(pair)
        return pairs

    def values(self, measure: Measure) -> np.ndarray:
        """A value per text; NaN where it has no partner."""
        if measure.needs - {"embeddings"}:
            raise InputError(
                f'The measure {measure.name!r} is per "set", so it may need only embeddings.'
            )
        result = np.full(len(self._texts), np.nan)
        temperature = self._texts["temperature"].to_numpy()
        vectors = self._embeddings() if measure.needs and self._pairs else None
        for rows in self._pairs:
            words = [self._words[row] for row in rows]
            given = {} if vectors is None else {"embeddings": vectors[rows]}
            batch = Batch(
                list(map(" ".join, words)), temperature[rows], [None] * len(rows), given.__getitem__
            )
            batch.words = words
            result[rows] = measure(batch)
        return result
