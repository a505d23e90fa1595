"""Transitions and peaks on prefixes of the same samples.

A phase transition sharpens as texts lengthen, and settles in place. A crossover stays broad.
"""

from collections.abc import Callable
from functools import cache, partial
from math import isclose

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Detail, Finding, attempt, curve_of, interval
from treemelt.analysis.physics import class_fluctuations, covariance_terms
from treemelt.analysis.transitions import LOOPS, located, median_freezing
from treemelt.measures.wording import ends_in_loop
from treemelt.physics.correlations import power_spectrum
from treemelt.stats.features import (
    Inconclusive,
    Summit,
    falls_through,
    highest_point,
    later_peak,
    steepest_rise,
)
from treemelt.stats.intervals import Estimate
from treemelt.stats.resampling import Curve

PARTS = (4, 2, 1)  # a quarter of the median length, half, and all
SUBJECTS = {
    "freezing": "freezing",
    "looping": "looping",
    "melting": "melting",
    "heat_capacity": "the peak of heat capacity",
    "step_heat_capacity": "the peak of one step's heat capacity",
    "fisher_information": "the peak of Fisher information",
    "susceptibility": "the peak of word-class susceptibility",
}
_LEAST_CHANGE = 0.02  # relative; exact values can differ by less and mean the same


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
    return {"lengths": rows, "changes": changes}


def _peak(found: Summit, height: str = "height") -> Finding:
    """The `summit` is for `_change`, which takes it out."""
    return located(found.place) | {height: interval(found.height), "summit": found}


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
            later_peak(curve(variance / warm**4), "the Fisher information")
        ),
    }


def _change(subject: str, by_length: list[Finding]) -> Finding:
    """From the shortest length at which it was found to the longest. A crossing has no height."""
    found = [at for at in by_length if at["temperature"] not in (None, np.inf)]
    summits = [at.pop("summit") for at in found if "summit" in at]
    change: Finding = dict.fromkeys(("drifts", "sharpens", "growth"))
    if len(found) < 2:
        unknown = f"How {subject} changes with length is unknown: it was not found at two lengths."
        return change | {"verdict": unknown}
    short, long = found[0], found[-1]
    apart = short["low"] > long["high"] or long["low"] > short["high"]
    change["drifts"] = apart and not isclose(
        long["temperature"], short["temperature"], rel_tol=_LEAST_CHANGE
    )
    verdict = f"As texts lengthen, {subject} " + (
        f"drifts from {short['temperature']:.3g} to {long['temperature']:.3g}"
        if change["drifts"]
        else "does not clearly move"
    )
    if summits:
        # Curves of the same texts are resampled alike, so their draws are paired.
        low, high = np.quantile(summits[-1].draws / summits[0].draws, [0.025, 0.975])
        growth = Estimate(summits[-1].height.value / summits[0].height.value, low, high)
        change |= {"growth": interval(growth), "sharpens": low > 1 + _LEAST_CHANGE}
        verdict += (
            f", and it sharpens {growth.value:.2f}-fold ({low:.2f} to {high:.2f}), as a phase "
            "transition would"
            if change["sharpens"]
            else ", and it does not clearly sharpen: it may be a crossover"
        )
    return change | {"verdict": f"{verdict}."}
