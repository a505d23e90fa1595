"""Where a model freezes, loops, melts and loses its syntax."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import (
    Evidence,
    Finding,
    attempt,
    interval,
    require_prompts,
)
from treemelt.measures import shipped
from treemelt.stats.features import Inconclusive, crossing, falls_through, steepest_rise
from treemelt.stats.intervals import MIN_PROMPTS, Estimate, median_interval, wilson

NAMES = ("freezing", "looping", "melting", "syntax")
LOOPS = "the share of texts that end in a loop"


def transitions(evidence: Evidence, exact_freezing: Finding | None) -> dict[str, Finding]:
    """`exact_freezing` has each prompt's freezing point and onset, if a local model gave them."""
    tokens = evidence.texts["tokens"].median()
    words = evidence.texts["text_length"].median()
    length = (
        {"text_length": tokens, "unit": "tokens"}
        if tokens > 0
        else {"text_length": words, "unit": "words"}
    )
    melts = _melting_measure(evidence)
    methods: dict[str, tuple[str, Callable[[], Finding]]] = {
        "freezing": (
            "where half of the samples equal the greedy text, from duplicates; median over prompts",
            lambda: freezing_from_duplicates(evidence.texts),
        ),
        "looping": (
            f"where {LOOPS} falls through one half",
            lambda: located(falls_through(evidence.curve("loop_rate"), 0.5, LOOPS)),
        ),
        "melting": (
            f"the steepest rise of {melts[1]}",
            lambda: located(steepest_rise(evidence.curve(melts[0]), melts[1])[0]),
        ),
        "syntax": (
            "where parser confidence is halfway between human text and the same words shuffled",
            lambda: _syntax(evidence),
        ),
    }
    if exact_freezing:
        methods["freezing"] = (
            "where half of the samples equal the greedy text, exact per prompt; "
            "median over prompts",
            lambda: _exact_freezing(exact_freezing, evidence.texts["prompt"].nunique()),
        )
    written = evidence.texts["status"] == "ok"
    behind = {"melting": melts[0], "syntax": "parser_confidence"}
    known = {
        name: evidence.per_text(behind[name]).notna() if name in behind else written
        for name in NAMES
    }
    counts = {name: {"n": own.sum(), "missing": (~own).sum()} for name, own in known.items()}
    blank = dict.fromkeys(("temperature", "low", "high"))
    return {
        name: length | attempt(find, **blank) | {"method": method} | counts[name]
        for name, (method, find) in methods.items()
    }


def sampled_here(evidence: Evidence) -> bool:
    """Whether the traces are of the distributions drawn from, and not a scorer's."""
    return bool((evidence.texts["tokens"] > 0).any())


def _melting_measure(evidence: Evidence) -> tuple[str, str]:
    if sampled_here(evidence):
        return "entropy", "the entropy rate"
    # A scorer's own softmax heats up whatever the text, so its entropy would not do.
    if "energy" in evidence.measures:
        return "energy", "the text's energy under the scorer"
    return "non_word_rate", "the non-word rate"


def located(estimate: Estimate) -> Finding:
    return interval(estimate, "temperature")


def halfway_confidence() -> float:
    return float(np.mean(list(shipped.statistics()["confidence"].values())))


def _syntax(evidence: Evidence) -> Finding:
    found = falls_through(
        evidence.curve("parser_confidence"), halfway_confidence(), "parser confidence"
    )
    return located(found) | {"anchors": shipped.statistics()["confidence"]}


def _spread(points: np.ndarray) -> list[float]:
    """The lowest, the quartiles and the highest."""
    return list(np.quantile(points, [0, 0.25, 0.5, 0.75, 1], method="nearest"))


def median_freezing(points: Iterable[float | None]) -> Finding:
    """Over prompts. None stands for a greedy text that no temperature unseats."""
    return located(median_interval(_unbounded(points)))


def _unbounded(points: Iterable[float | None]) -> np.ndarray:
    return np.array([np.inf if point is None else point for point in points])


def _exact_freezing(found: Finding, prompts: int) -> Finding:
    points, onsets = ([row[key] for row in found["prompts"]] for key in ("freezing", "onset"))
    onset = median_interval(_unbounded(onsets))
    return median_freezing(points) | {
        "onset": onset.value,
        "onset_low": onset.low,
        "onset_high": onset.high,
        "spread": _spread(_unbounded(points)),
        "text_length": np.median([row["tokens"] for row in found["prompts"]]),
        "prompts": found["prompts"],
        "prompts_left_out": prompts - len(points),
    }


def freezing_from_duplicates(texts: pd.DataFrame) -> Finding:
    """The greedy text is taken to be the commonest one at the coldest temperature."""
    require_prompts(texts)
    table = (
        texts.assign(code=pd.factorize(texts["text"])[0])
        .query("status == 'ok'")
        .dropna(subset="temperature")
    )
    rows = []
    for _, own in table.groupby("prompt", dropna=False):
        coldest = own[own["temperature"] == own["temperature"].min()]
        if own["temperature"].nunique() > 1:
            commonest = coldest["code"].mode().iloc[0]
            recurs = (own["code"] == commonest).sum() > 1
            greedy = commonest if recurs or not coldest["temperature"].any() else -1
            shares = (own["code"] == greedy).groupby(own["temperature"]).agg(["mean", "size"])
            bounds = np.array([wilson(*row) for row in shares.to_numpy()])
            grid = shares.index.to_numpy()
            rows.append([crossing(grid, column, 0.5) for column in bounds.T])
    if not rows:
        raise Inconclusive("This needs one prompt at two temperatures or more. Add temperatures.")
    points, grid = np.array(rows), np.unique(table["temperature"])
    value, low, high = np.median(points, axis=0)
    if len(points) >= MIN_PROMPTS:
        _, low, high = median_interval(points[:, 0])
    if not grid[0] < value < grid[-1]:
        side = f"below {grid[0]:g}" if value <= grid[0] else f"above {grid[-1]:g}"
        if value <= 0:
            raise Inconclusive("No transition: replicates differ even at T = 0.")
        raise Inconclusive(
            f"Samples part from the greedy text off the grid. Add temperatures {side}."
        )
    after = np.searchsorted(grid, value)  # duplicates place it no finer than the grid does
    return located(Estimate(value, min(low, grid[after - 1]), max(high, grid[after]))) | {
        "spread": _spread(points[:, 0])
    }
