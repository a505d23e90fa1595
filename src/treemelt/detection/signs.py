"""The detector's score: a soft maximum of two signs that a model wrote a text.

Assistants have a style, and a cool sampler makes predictable choices. Either can come without the
other, and a hot assistant is even less predictable than people, so a plain sum would cancel them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.detection.features import CHOICES, LOGPROB, RARE_RANK, STATES
from treemelt.detection.ridge import Ridge

_BOTH = 0.3  # the share of a text's predictability that adds to its style
_HANDICAP = 0.5  # on predictability alone; less favours base models, and more assistants
_FULL_LENGTH, _SHRINKAGE = 150, 0.35  # words; a shorter text's score is noisier
_ADAPTING_PENALTY = 5.0
# The least style of a flagged text, and of one with a mean log-probability like a recital's.
_LEAST_STYLE, _LEAST_RECITED_STYLE, _RECITED_LOGPROB = 2.0, 4.0, -1.6


@dataclass(frozen=True)
class Signs:
    """Each is in standard deviations above the human texts that it was fitted to."""

    style: Ridge  # of STATES
    predictability: Ridge  # of CHOICES

    def adapt(self, table: pd.DataFrame, machine: np.ndarray) -> "Signs":
        """The style's weights move towards these texts. Predictability only takes their scale."""
        states, mass = table[STATES].to_numpy(float), np.ones(len(table))
        return Signs(
            self.style.refit(states, machine, _ADAPTING_PENALTY, mass),
            self.predictability.relative_to(self.each(table[~machine])[1]),
        )

    def each(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The style and the predictability of each text."""
        states, choices = (np.ascontiguousarray(table[names], float) for names in (STATES, CHOICES))
        return self.style(states), self.predictability(choices)

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        style, predictability = self.each(table)
        length = (table["words"].to_numpy() / _FULL_LENGTH).clip(max=1)
        with np.errstate(invalid="ignore"):  # a text that was not read has no score
            assistant = style + _BOTH * predictability.clip(min=0)
            either = np.logaddexp(assistant, predictability - _HANDICAP)
        return np.asarray(either * length**_SHRINKAGE)

    def may_be_memorised(self, table: pd.DataFrame) -> np.ndarray:
        """Whether each text's signs could be those of a human text that the model knows by heart.

        Such a text is as predictable as a cool sampler's, so only style can tell them apart. One
        that the model can nearly recite gains some style by that alone, and so needs more.
        """
        recited = table[LOGPROB].to_numpy() > _RECITED_LOGPROB
        return np.asarray(
            self.each(table)[0] < np.where(recited, _LEAST_RECITED_STYLE, _LEAST_STYLE)
        )

    def evidence(self, table: pd.DataFrame) -> list[str]:
        """Both signs of each text, in words."""
        choices = table["first_choices"], table["rare_choices"]
        rows = zip(*self.each(table), *choices, table["words"], strict=True)
        short = f" Under {_FULL_LENGTH} words, these signs count for less."
        return [
            f"Its style is {_compared(style, 'assistant-like')}. "
            f"Its word choices are {_compared(predictability, 'predictable')}: {first:.0%} of its "
            f"tokens are a small model's first guess, and {rare:.0%} are not in its first "
            f"{RARE_RANK}.{short if words < _FULL_LENGTH else ''}"
            for style, predictability, first, rare, words in rows
        ]


def _compared(deviations: float, quality: str) -> str:
    size = abs(deviations)
    if size < 1:
        return f"about as {quality} as people's ({deviations:+.1f} SD)"
    degree = "far " if size >= 3 else "" if size >= 2 else "a little "
    side = "more" if deviations > 0 else "less"
    return f"{degree}{side} {quality} than people's ({deviations:+.1f} SD)"
