"""Measures of one text's words."""

import re
import zlib
from collections.abc import Container

import numpy as np

from treemelt.measures import shipped
from treemelt.measures.measure import Batch, Measure

VARIETY_WORDS = 30
_LOWER_CASE_WORD = re.compile(r"(?<![\w'’/@.-])[a-z]{3,}(?![\w'’/@]|\.\w)")


def unknown_share(text: str, lexicon: Container[str]) -> float:
    words = _LOWER_CASE_WORD.findall(text)
    return sum(word not in lexicon for word in words) / len(words) if words else np.nan


@Measure.define(unit="share of 4-grams", version=2, bounds=(0, 1))
def repetition(batch: Batch) -> list[float]:
    """The share of a text's four-word sequences that repeat an earlier one."""
    return [
        1 - len(set(zip(w, w[1:], w[2:], w[3:], strict=False))) / (len(w) - 3)
        if len(w) > 3
        else np.nan
        for w in batch.words
    ]


@Measure.define(unit="times", bounds=(0, np.inf))
def compression_ratio(batch: Batch) -> list[float]:
    """Bytes of the text over bytes after deflate. It grows with repetition, and with length."""
    encoded = [text.encode() for text in batch.texts]
    return [len(data) / len(zlib.compress(data, wbits=-15)) if data else np.nan for data in encoded]


@Measure.define(unit="share of words", version=2, bounds=(0, 1))
def word_variety(batch: Batch) -> list[float]:
    """Distinct words in each stretch of 30, so that the length of the text does not drive it."""
    n = VARIETY_WORDS
    stretches = (
        [len(set(w[i : i + n])) / n for i in range(0, len(w) - n + 1, n)] for w in batch.words
    )
    return [sum(shares) / len(shares) if shares else np.nan for shares in stretches]


@Measure.define(needs={"languages"}, unit="share of words", version=3, bounds=(0, 1))
def non_word_rate(batch: Batch) -> np.ndarray:
    """Lower-case words of three letters or more that their language's word list lacks."""
    shares = [
        unknown_share(text, shipped.lexicon())
        if language.has_shipped_models
        else language.unlisted_share(text)
        for text, language in zip(batch.texts, batch.languages, strict=True)
    ]
    return np.where(batch.strays_wholly, np.nan, shares)


@Measure.define(unit="words and marks", version=2, bounds=(0, np.inf))
def text_length(batch: Batch) -> list[int]:
    """Words and punctuation marks in the text."""
    return [len(words) for words in batch.words]


@Measure.define(unit="share of texts", share=True)
def cut_rate(batch: Batch) -> list[float]:
    """Texts that were cut at the token limit before they finished."""
    return [np.nan if finish is None else finish == "length" for finish in batch.finish]
