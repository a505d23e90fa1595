"""Transitions and peaks on prefixes of the same samples.

A phase transition sharpens as texts lengthen, and settles in place. A crossover stays broad.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Detail, Finding, attempt, curve_of, interval
from treemelt.analysis.physics import class_fluctuations, covariance_terms
from treemelt.analysis.transitions import LOOPS, located, median_freezing
from treemelt.measures.wording import ends_in_loop
from treemelt.physics.correlations import power_spectrum
from treemelt.stats.features import (
    Inconclusive,
    falls_through,
    highest_point,
    past_first_fall,
    steepest_rise,
)
from treemelt.stats.intervals import Estimate
from treemelt.stats.resampling import Curve

PARTS = (4, 2, 1)  # a quarter of each text, half, and all
SUBJECTS = {
    "freezing": "freezing",
    "looping": "looping",
    "melting": "melting",
    "heat_capacity": "the peak of heat capacity",
    "step_heat_capacity": "the peak of one step's heat capacity",
    "fisher_information": "the peak of Fisher information",
    "susceptibility": "the peak of word-class susceptibility",
}
_LEAST_DRIFT = 0.02  # of the temperature; exact values differ by less and mean the same


def token_prefixes(detail: Detail) -> list[int]:
    lengths = [len(trace.token_ids) for trace in detail.traces if trace]
    return sorted({max(int(np.median(lengths or [1])) // part, 1) for part in PARTS})


def scaling(
    detail: Detail, words: pd.DataFrame, freezing: Finding | None, own_traces: bool
) -> Finding:
    """`freezing` has each prompt's exact points at `token_prefixes`, if a local model gave them."""
    if not own_traces or not any(detail.traces):
        raise Inconclusive("This needs the traces of sampling. Sample a local model.")
    lengths, fluctuations = token_prefixes(detail), cache(lambda: class_fluctuations(detail, words))

    def exact_freezing(index: int) -> Finding:
        if not freezing:
            raise Inconclusive("This needs a local model sampled with pure temperature.")
        return median_freezing(prompt["by_length"][index] for prompt in freezing["prompts"])

    def susceptibility(share: float) -> Finding:
        used, fluctuation = fluctuations()
        length = max(round(fluctuation.shape[1] * share), 1)
        texts, terms = detail.texts.iloc[used], power_spectrum(fluctuation[:, :length])[:, 0]
        curve = curve_of(texts, covariance_terms(terms, texts))
        return _peak(highest_point(curve, "the susceptibility")) | {"words": length}

    rows: list[Finding] = []
    for index, length in enumerate(lengths):
        finders: dict[str, Callable[[], Finding]] = {
            "freezing": partial(exact_freezing, index),
            **_from_traces(detail, length),
            "susceptibility": partial(susceptibility, length / lengths[-1]),
        }
        found = {name: attempt(find, temperature=None) for name, find in finders.items()}
        rows.append({"tokens": length} | found)
    changes = {
        name: _change(subject, [row[name] for row in rows]) for name, subject in SUBJECTS.items()
    }
    return {"lengths": rows, "changes": changes, "verdict": changes["melting"]["verdict"]}


def _peak(found: tuple[Estimate, Estimate], height: str = "height") -> Finding:
    return located(found[0]) | {height: interval(found[1])}


def _from_traces(detail: Detail, length: int) -> dict[str, Callable[[], Finding]]:
    texts = detail.texts[[trace is not None for trace in detail.traces]]
    traces = [trace for trace in detail.traces if trace]
    entropy, logprob, variance = (
        np.array([getattr(trace, field)[:length].mean() for trace in traces])
        for field in ("entropy", "logprob", "logit_variance")
    )
    loops = [ends_in_loop(trace.token_ids[:length].tolist()) for trace in traces]
    warm = texts["temperature"].where(texts["temperature"] > 0).to_numpy()
    curve: Callable[..., Curve] = partial(curve_of, texts)
    return {
        "looping": lambda: located(falls_through(curve(loops), 0.5, LOOPS)),
        "melting": lambda: _peak(steepest_rise(curve(entropy), "the entropy rate"), "slope"),
        # dE/dT from the curve of energy, which is far less noisy than from covariances.
        "heat_capacity": lambda: _peak(steepest_rise(curve(-logprob), "the energy")),
        "step_heat_capacity": lambda: _peak(
            highest_point(curve(variance / warm**2), "one step's heat capacity")
        ),
        # Near ties between tokens make it soar towards T = 0, which would hide any other peak.
        "fisher_information": lambda: _peak(
            highest_point(past_first_fall(curve(variance / warm**4)), "the Fisher information")
        ),
    }


def _height(at: Finding) -> Finding:
    return dict(at.get("slope") or at.get("height") or {})


def _change(subject: str, by_length: list[Finding]) -> Finding:
    """From the shortest length at which it was found to the longest. A crossing has no height."""
    found = [at for at in by_length if at["temperature"] is not None]
    if len(found) < 2:
        verdict = (
            f"How {subject} changes with length is unknown: it was found at under two lengths."
        )
        return {"drifts": None, "sharpens": None, "verdict": verdict}
    short, long = found[0], found[-1]
    gap = max(short["low"] - long["high"], long["low"] - short["high"])
    drifts = gap > _LEAST_DRIFT * short["temperature"]
    verdict = f"As texts lengthen, {subject} " + (
        f"drifts from {short['temperature']:.3g} to {long['temperature']:.3g}"
        if drifts
        else "does not clearly move"
    )
    before, after = (_height(at) for at in (short, long))
    sharpens = after["low"] > before["high"] if before else None
    if sharpens:
        growth = after["value"] / before["value"]
        verdict += f" and sharpens {growth:.1f}-fold, as a phase transition would"
    elif sharpens is not None:
        verdict += " and does not clearly sharpen: it may be a crossover"
    return {"drifts": drifts, "sharpens": sharpens, "verdict": f"{verdict}."}
