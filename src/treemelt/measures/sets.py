"""Replicates in sets of one size, each text cut to one length: diversity depends on both."""

import sys
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from treemelt.core.errors import InputError
from treemelt.measures.measure import Batch, Measure, split_words

SET_TEXTS, SET_WORDS = 4, 50


class Sets:
    def __init__(self, texts: pd.DataFrame, embeddings: Callable[[], np.ndarray]) -> None:
        """`texts` are a run's samples, numbered from 0; `embeddings` gives a row for each."""
        self._texts, self._embeddings = texts, embeddings

    @cached_property
    def _words(self) -> list[list[str]]:
        """Each text cut to a length that nine in ten of its prompt's texts reach; else empty."""
        starts = self._texts["text"].where(self._texts["status"] == "ok", "").str[: SET_WORDS * 30]
        words = [list(map(sys.intern, split_words(text)[:SET_WORDS])) for text in starts]
        lengths = self._texts.assign(length=[len(own) or np.nan for own in words])
        by_prompt = lengths.groupby(["source", "prompt"], dropna=False)["length"]
        cuts = by_prompt.transform("quantile", 0.1, "lower").fillna(0).astype(int)
        return [own[:cut] * (len(own) >= cut) for own, cut in zip(words, cuts, strict=True)]

    def _members(self) -> Iterator[np.ndarray]:
        usable = self._texts[[bool(words) for words in self._words]]
        for _, own in usable.sort_values("replicate", kind="stable").groupby("source"):
            by_cell = own.groupby(["prompt", "temperature"], dropna=False)
            cells, sizes = by_cell.indices.values(), by_cell.size()
            # From the thinner temperatures, so that adding texts at others does not drop them.
            usual = sizes.groupby(level="temperature", dropna=False).median()
            thin = usual[usual > 1].quantile(0.1, "lower") if (usual > 1).any() else 0
            size = int(np.clip(thin * 0.75, 2, SET_TEXTS))
            rows = own.index.to_numpy()
            for cell in (cell for cell in cells if len(cell) >= size):
                for start in range(0, len(cell), size):
                    # The last set reaches back, so that every text is in one.
                    yield rows[cell[min(start, len(cell) - size) :][:size]]

    def values(self, measure: Measure) -> np.ndarray:
        """A value per text; NaN where it has too few replicates."""
        if measure.needs - {"embeddings"}:
            raise InputError(
                f'The measure {measure.name!r} is per "set", so it may need only embeddings.'
            )
        result, temperature = (
            np.full(len(self._texts), np.nan),
            self._texts["temperature"].to_numpy(),
        )
        vectors = None
        for rows in self._members():
            if measure.needs and vectors is None:
                vectors = self._embeddings()
            words = [self._words[row] for row in rows]
            given = {} if vectors is None else {"embeddings": vectors[rows]}
            batch = Batch(
                list(map(" ".join, words)), temperature[rows], [None] * len(rows), given.__getitem__
            )
            batch.words = words
            result[rows] = measure(batch)
        return result
