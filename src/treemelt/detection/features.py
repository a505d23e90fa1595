"""The features by which a text is judged machine-like. None grows with the length of the text."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from treemelt.core.cores import usable_cores
from treemelt.core.progress import progress
from treemelt.detection.choices import SUMMARY_SIZE, Choices
from treemelt.detection.cleaning import clean
from treemelt.detection.prose import count_words, is_prose
from treemelt.languages.identification import is_english

if TYPE_CHECKING:
    from treemelt.detection.network import Network

MIN_WORDS = 50  # for a verdict
RARE_RANK = 100
LAYERS, _WIDTH = (14, 18, 22, 26), 576
_RAMP = 0.3  # the share of a text over which its tokens rise to their full weight
# The mean state after each of those layers.
STATES = [f"state_{index}" for index in range(_WIDTH * len(LAYERS))]
CHOICES = [f"choice_{index}" for index in range(SUMMARY_SIZE)]
LOGPROB = CHOICES[0]  # the mean log-probability of a token
COLUMNS = ["first_choices", "rare_choices", *CHOICES, *STATES]


@cache
def network() -> "Network":
    from treemelt.detection.network import Network

    return Network(LAYERS)


def _read(model: "Network", text: str) -> np.ndarray:
    """The values of COLUMNS for a text that is not empty."""
    tokens = model.tokens(text)
    states, logits = model(tokens)
    choices = Choices.of(logits, tokens)
    # The first tokens have little context, and are often a prompt that a person wrote.
    weight = np.linspace(0, 1, len(tokens) + 1)[1:].clip(max=_RAMP)
    weight /= weight.sum()
    means = [np.average(state, 0, weight) for state in states]
    shares = [np.mean(choices.rank == 0), np.mean(choices.rank >= RARE_RANK)]
    return np.concatenate([shares, choices.summary(weight), *means])


def _model_features(texts: list[str]) -> pd.DataFrame:
    """All NaN for an empty text."""
    table = np.full((len(texts), len(COLUMNS)), np.nan, np.float32)
    if rows := [row for row, text in enumerate(texts) if text]:
        read = partial(_read, network())
        with (
            progress("Reading", len(rows), "texts") as advance,
            ThreadPoolExecutor(usable_cores()) as pool,
        ):
            for row, values in zip(rows, pool.map(read, filter(None, texts)), strict=True):
                table[row] = values
                advance(1)
    return pd.DataFrame(table, columns=COLUMNS)


def _reason_to_decline(text: str) -> str:
    """The verdict on a cleaned text that cannot be judged; empty for one that can."""
    if not is_english(text):
        return "not English"
    if count_words(text) < MIN_WORDS:
        return "too short"
    return "" if is_prose(text) else "not prose"


def features(texts: list[str]) -> pd.DataFrame:
    """A row per text. Only English is given to the model, so other rows have NaN features."""
    cleaned = [clean(text) for text in texts]
    declined = [_reason_to_decline(one.text) for one in cleaned]
    words = [count_words(one.text) for one in cleaned]
    readable = [
        one.text if count and reason != "not English" else ""
        for one, count, reason in zip(cleaned, words, declined, strict=True)
    ]
    return _model_features(readable).assign(
        words=words, declined=declined, disguises=[one.disguises() for one in cleaned]
    )
