"""The temperatures at which a model freezes, loops, melts and loses its syntax.

Each is a feature of one curve. They are reported beside the phases, and do not define them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from treemelt.analysis.languages import is_foreign, why_unmeasured
from treemelt.analysis.measured_run import Slice
from treemelt.analysis.unavailable import Unavailable, attempt
from treemelt.measures import shipped
from treemelt.stats.estimator import MIN_PROMPTS
from treemelt.stats.features import Inconclusive, crossing, falls_through, steepest_rise
from treemelt.stats.intervals import Estimate, median_interval, wilson

# What a transition was read from: a measure's curve, or for freezing, one of two methods.
Basis = Literal[
    "greedy_path",
    "duplicates",
    "loop_rate",
    "entropy",
    "energy",
    "non_word_rate",
    "melt_rate",
    "parser_confidence",
]
LOOPS = "the share of texts that loop"
_MELTING_SIGNS: dict[Basis, str] = {
    "entropy": "the entropy rate",
    "energy": "the text's energy under the scorer",
    "non_word_rate": "the non-word rate",
}


@dataclass(frozen=True)
class PromptFreezing:
    """Exact temperatures for one prompt. None stands for a greedy text that no heat unseats."""

    prompt: str
    tokens: int  # in the greedy text
    freezing: float | None  # where half of the samples equal the greedy text
    onset: float | None  # where 99% do
    by_length: list[float | None]  # `freezing` on prefixes of the greedy text


@dataclass(frozen=True)
class FreezingSpread:
    """How freezing varies between prompts."""

    quartiles: list[float]  # with the lowest first and the highest last
    onset: Estimate | None  # the median; known only where freezing is exact
    prompts: list[PromptFreezing]
    prompts_left_out: int


@dataclass(frozen=True)
class Transition:
    place: Estimate | Unavailable
    basis: Basis
    n: int  # texts
    missing: int
    text_length: float  # the median
    unit: Literal["tokens", "words"]
    spread: FreezingSpread | None = None


def transitions(
    part: Slice, exact_freezing: Sequence[PromptFreezing] = ()
) -> dict[str, Transition]:
    """`exact_freezing` is given for a local model under pure temperature."""
    tokens, words = (float(part.texts[name].median()) for name in ("tokens", "text_length"))

    def transition(place: Estimate | Unavailable, basis: Basis) -> Transition:
        known = part.written
        if basis in part.measures:
            known = part.per_text(basis).notna()[part.in_portion(part.measures[basis].reads)]
        counts = int(known.sum()), int((~known).sum())
        if tokens > 0:
            return Transition(place, basis, *counts, tokens, "tokens")
        return Transition(place, basis, *counts, words, "words")

    if exact_freezing:
        points = _unbounded([prompt.freezing for prompt in exact_freezing])
        spread = FreezingSpread(
            _quartiles(points),
            median_interval(_unbounded([prompt.onset for prompt in exact_freezing])),
            list(exact_freezing),
            part.texts["prompt"].nunique() - len(points),
        )
        length = float(np.median([prompt.tokens for prompt in exact_freezing]))
        freezing = transition(median_interval(points), "greedy_path")
        freezing = replace(freezing, text_length=length, spread=spread)
    elif isinstance(found := attempt(lambda: freezing_from_duplicates(part)), Unavailable):
        freezing = transition(found, "duplicates")
    else:
        freezing = replace(transition(found[0], "duplicates"), spread=found[1])

    sign = _sign_of_melting(part)
    looping = attempt(lambda: falls_through(part.curve("loop_rate"), 0.5, LOOPS))
    melting = attempt(lambda: _melting(part, sign))
    return {
        "freezing": freezing,
        "looping": transition(looping, "loop_rate"),
        "melting": transition(melting, sign),
        "syntax": transition(attempt(lambda: _loss_of_syntax(part)), "parser_confidence"),
    }


def _melting(part: Slice, sign: Basis) -> Estimate:
    if sign == "melt_rate":
        whole = part.curve(sign).map(lambda share: 1 - share)
        return falls_through(whole, 0.5, "the share of texts that do not melt")
    return steepest_rise(part.curve(sign), _MELTING_SIGNS[sign]).place


def _sign_of_melting(part: Slice) -> Basis:
    if part.has_sampling_traces:
        return "entropy"
    # A scorer's own softmax heats up whatever the text, so its entropy would not do.
    if "energy" in part.measures:
        return "energy"
    # Many languages have no non-words to count, and in others sound text has plenty.
    return "melt_rate" if is_foreign(part) else "non_word_rate"


def halfway_confidence() -> float:
    """Parser confidence halfway between that of human text and that of the same words shuffled."""
    return float(np.mean(list(shipped.statistics()["confidence"].values())))


def _loss_of_syntax(part: Slice) -> Estimate:
    if why := why_unmeasured(part, "parser_confidence"):
        raise Inconclusive(why)
    curve = part.curve("parser_confidence")
    if len(curve.known()) < 2 <= len(part.grid):
        raise Inconclusive("This needs English sentences at two temperatures or more.")
    return falls_through(curve, halfway_confidence(), "parser confidence")


def _quartiles(points: np.ndarray) -> list[float]:
    return np.quantile(points, [0, 0.25, 0.5, 0.75, 1], method="nearest").tolist()  # type: ignore[no-any-return]


def _unbounded(points: Sequence[float | None]) -> np.ndarray:
    return np.array([np.inf if point is None else point for point in points])


def median_freezing(points: Sequence[float | None]) -> Estimate:
    return median_interval(_unbounded(points))


def freezing_from_duplicates(part: Slice) -> tuple[Estimate, FreezingSpread]:
    """The greedy text is taken to be the commonest one at the coldest temperature."""
    part.require_prompts()
    table = pd.DataFrame(
        {"prompt": part.design.prompt, "x": part.x, "text": pd.factorize(part.texts["text"])[0]}
    )[part.written & part.x.notna()]
    table = table[table.groupby("prompt")["x"].transform("nunique") > 1]
    rows = []  # per prompt: where the share of greedy texts, and each of its bounds, passes a half
    for _, own in table.groupby("prompt"):
        coldest = own[own["x"] == own["x"].min()]
        commonest = coldest["text"].mode().iloc[0]
        recurs = (own["text"] == commonest).sum() > 1
        greedy = commonest if recurs or not coldest["x"].any() else -1
        shares = (own["text"] == greedy).groupby(own["x"]).agg(["mean", "size"])
        bounds = np.array([wilson(*row) for row in shares.to_numpy()])
        rows.append([crossing(shares.index.to_numpy(), column, 0.5) for column in bounds.T])
    if not rows:
        raise Inconclusive("This needs one prompt at two temperatures or more. Add temperatures.")
    points, grid = np.array(rows), np.unique(table["x"])
    value, low, high = np.median(points, axis=0)
    if len(points) >= MIN_PROMPTS:
        _, low, high = median_interval(points[:, 0])
    if value <= 0:
        raise Inconclusive("No transition: replicates differ even at T = 0.")
    if not grid[0] < value < grid[-1]:
        side = f"below {grid[0]:g}" if value <= grid[0] else f"above {grid[-1]:g}"
        raise Inconclusive(
            f"Samples part from the greedy text off the grid. Add temperatures {side}."
        )
    after = np.searchsorted(grid, value)  # duplicates place it no finer than the grid does
    place = Estimate(value, min(low, grid[after - 1]), max(high, grid[after]))
    left_out = part.texts["prompt"].nunique() - len(points)
    return place, FreezingSpread(_quartiles(points[:, 0]), None, [], left_out)
