"""Texts into forests, a bounded number of sentences at a time."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import chain, repeat

import numpy as np

from treemelt.core.cores import usable_cores
from treemelt.parsing.network import Network
from treemelt.parsing.sentences import Sentence, split_sentences, split_tokenized
from treemelt.trees.forest import PENN, Forest

WORDS_AT_A_TIME = 20_000
REMEMBERED_SENTENCES = 8192


class Parser:
    def __init__(self, network: Network) -> None:
        self._analyse = lru_cache(REMEMBERED_SENTENCES)(network)

    def parse(
        self, texts: Iterable[str], tokenized: bool = False, leads: Iterable[str] | None = None
    ) -> Forest:
        return Forest.concat(self.stream(texts, tokenized, leads))

    def stream(
        self, texts: Iterable[str], tokenized: bool = False, leads: Iterable[str] | None = None
    ) -> Iterator[Forest]:
        """The trees of `parse` in several forests, so that a book need not be held whole.

        A text is split together with its lead, the prompt that it carries on from. Sentences
        wholly in the lead are left out, and offsets into the lead are negative.
        """
        split = split_tokenized if tokenized else split_sentences
        waiting: list[tuple[int, int, Sentence]] = []
        words = 0
        for document, (text, lead) in enumerate(zip(texts, leads or repeat(""), strict=False)):
            for sentence in split(lead + text):
                if sentence.end > len(lead):
                    waiting.append((document, len(lead), sentence))
                    words += len(sentence.words)
                if words >= WORDS_AT_A_TIME:
                    yield self._forest(waiting)
                    waiting, words = [], 0
        if waiting:
            yield self._forest(waiting)

    def _forest(self, found: list[tuple[int, int, Sentence]]) -> Forest:
        documents, shifts, sentences = zip(*found, strict=True)
        texts, starts, ends, words, spans, english = zip(*sentences, strict=True)
        distinct = list(dict.fromkeys(words))
        with ThreadPoolExecutor(usable_cores()) as pool:
            syntax = dict(zip(distinct, pool.map(self._analyse, distinct), strict=True))
        rows = [syntax[sentence] for sentence in words]
        label, size, confidence, word_class, head, relation = map(
            np.concatenate, zip(*rows, strict=True)
        )
        counts = [len(row.size) for row in rows]
        word_shifts = np.repeat(shifts, list(map(len, words)))
        word_starts, word_ends = np.array(list(chain.from_iterable(spans))).T - word_shifts
        return Forest.build(
            {"label": label, "size": size, "confidence": confidence * np.repeat(english, counts)},
            {
                "text": list(chain.from_iterable(words)),
                "start": word_starts,
                "end": word_ends,
                "word_class": word_class,
                "head": head,
                "relation": relation,
            },
            {
                "text": texts,
                "document": documents,
                "start": np.subtract(starts, shifts),
                "end": np.subtract(ends, shifts),
                "english": english,
                "parser": [PENN if readable else "" for readable in english],
            },
            counts,
        )


@cache
def shipped_parser() -> Parser:
    return Parser(Network())
