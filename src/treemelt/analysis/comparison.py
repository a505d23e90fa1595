"""Whether two sets of texts differ: in accuracy, in their states, and in every measure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from treemelt.analysis.languages import confused
from treemelt.analysis.measured_run import TEMPERATURE, Slice
from treemelt.analysis.syntax.conventions import why_trees_differ
from treemelt.analysis.transitions import Transition
from treemelt.analysis.unavailable import Unavailable
from treemelt.stats.curve import Curve
from treemelt.stats.estimator import MIN_PROMPTS, SHARE
from treemelt.stats.intervals import UNKNOWN, Estimate, Z, t_critical

SIDE = "side"  # the axis of a comparison: 0 for the first set of texts, and 1 for the second
# More of these is better. They share half of the 5% of false verdicts, and all the rest the other.
OUTCOMES = ("accuracy", "fluency", "answered", "language")
_FALSE_VERDICTS = 0.05
_MOST_MISSING = 0.1  # of a side's texts, for a gate to pass

Verdict = Literal["better", "worse", "higher", "lower", "no clear difference", "cannot tell"]


@dataclass(frozen=True)
class Difference:
    """The second set of texts less the first."""

    measure: str
    a: float
    b: float
    difference: Estimate
    effect_size: float  # Cohen's d: in standard deviations between texts of one temperature
    p: float  # two-sided, before any correction
    n: tuple[int, int]
    missing: tuple[int, int]
    reason: str | None = None  # why there is no interval
    verdict: Verdict = "cannot tell"


@dataclass(frozen=True)
class Gaps:
    """One side's texts that could not be compared, through no known fault of its model."""

    texts: int
    outages: int
    grade_errors: int
    first_error: str | None

    @property
    def too_many(self) -> bool:
        """Whether a loss could hide among them."""
        return self.outages + self.grade_errors > _MOST_MISSING * self.texts


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    temperatures: list[float]  # that both have, and that were compared; empty if they share none
    paired_prompts: int  # that both have, and that were compared; 0 if the texts are not paired
    left_out: tuple[int, int]  # texts at other temperatures, or of other prompts
    gaps: tuple[Gaps, Gaps]

    @property
    def losses(self) -> list[Difference]:
        return [one for one in self.differences if one.verdict == "worse"]


def _matched(a: Slice, b: Slice) -> tuple[list[Slice], list[float], int]:
    """The texts that have a counterpart, their shared temperatures and their number of prompts."""
    shared = np.intersect1d(a.grid, b.grid).tolist()
    sides = [part.where(part.x.isin(shared)) if shared else part for part in (a, b)]
    prompts = [set(part.texts["prompt"].dropna()) for part in sides]
    common = prompts[0] & prompts[1]
    paired = bool(common) and len(common) >= min(MIN_PROMPTS, min(map(len, prompts)) / 2)
    if paired:
        sides = [part.where(part.texts["prompt"].isin(common)) for part in sides]
    return sides, shared, len(common) if paired else 0


def _of_measures(sides: list[Slice], by_temperature: bool, by_prompt: bool) -> list[Difference]:
    """The sides are resampled in the order of their names, so swapping them moves no verdict."""
    first, second = (min(part.texts["source"], default="") for part in sides)
    swapped = first > second
    both = _side_by_side(sides[::-1] if swapped else sides, by_temperature, by_prompt)
    names = [name for name in sides[0].measures if name in both.measures and name != "accuracy"]
    found = [_of_measure(both, name) for name in names]
    if why := why_trees_differ(*sides):
        untested: dict[str, Any] = {"difference": UNKNOWN, "effect_size": np.nan, "p": np.nan}
        found = [
            replace(one, reason=why, **untested) if both.measures[one.measure].reads_trees else one
            for one in found
        ]
    return [_reversed(one) for one in found] if swapped else found


def _reversed(one: Difference) -> Difference:
    value, low, high = one.difference
    return replace(
        one,
        a=one.b,
        b=one.a,
        difference=Estimate(0 - value, 0 - high, 0 - low),
        effect_size=0 - one.effect_size,
        n=one.n[::-1],
        missing=one.missing[::-1],
    )


def measure_verdicts(a: Slice, b: Slice) -> dict[str, Verdict]:
    """The verdicts of `compare` on the measures alone, without outcomes or transitions."""
    sides, shared, prompts = _matched(a, b)
    found = _with_verdicts(_of_measures(sides, bool(shared), bool(prompts)))
    return {one.measure: one.verdict for one in found}


def compare(
    a: Slice, b: Slice, transitions: tuple[Mapping[str, Transition], Mapping[str, Transition]]
) -> Comparison:
    sides, shared, prompts = _matched(a, b)
    paired = bool(prompts)
    both = _side_by_side(sides, by_temperature=bool(shared), by_prompt=paired)

    found = []
    if "accuracy" in both.measures:
        found.append(_of_share(both, "accuracy", both.texts["accuracy"], paired))
    judged = both.texts["fluent_rate"].where(both.texts["state"] != "unjudged")
    found.append(_of_share(both, "fluency", judged, paired))
    # An empty or refused reply has no state and may have no grade, so it needs a row of its own.
    answered = both.written & (both.texts["text"].str.strip() != "")
    arrived = both.texts["status"] != "outage"
    found.append(_of_share(both, "answered", answered.astype(float).where(arrived), paired))
    if confused(both).any():
        kept = 1 - both.texts["confusion_rate"]  # the texts that keep to their prompt's language
        found.append(_of_share(both, "language", kept, paired))
    found += _of_measures(sides, bool(shared), paired)
    if min(len(a.grid), len(b.grid)) > 1:
        first, second = transitions
        found += [_of_transitions(name, first[name], second[name]) for name in first]
    left_out = len(a.texts) - len(sides[0].texts), len(b.texts) - len(sides[1].texts)
    gaps = _gaps(sides[0]), _gaps(sides[1])
    return Comparison(_with_verdicts(found), shared, prompts, left_out, gaps)


def _gaps(part: Slice) -> Gaps:
    outages = int((part.texts["status"] == "outage").sum())
    errors = part.texts.reindex(columns=["grade_error"])["grade_error"].dropna()
    return Gaps(len(part.texts), outages, len(errors), next(iter(errors), None))


def _of_share(both: Slice, name: str, values: pd.Series, paired: bool) -> Difference:
    """Where texts are paired, only the prompts that have a value on both sides count."""
    if paired:
        sides = both.x.where(values.notna()).groupby(both.texts["prompt"]).transform("nunique")
        values = values.where(sides == 2)
    return _of_curve(name, both.estimate(values, SHARE), _spread(both, values))


def _side_by_side(sides: list[Slice], by_temperature: bool, by_prompt: bool) -> Slice:
    """One slice with the two sets of texts as its two points.

    Every cell that both have weighs the same on each side, however many samples it got.
    """
    cell = [name for name, used in ((TEMPERATURE, by_temperature), ("prompt", by_prompt)) if used]
    texts = pd.concat([part.texts.assign(**{SIDE: side}) for side, part in enumerate(sides)])
    texts = texts.set_axis(pd.MultiIndex.from_arrays([texts[SIDE].to_numpy(), texts.index]))
    sentences = pd.concat(
        part.sentences.assign(
            row=texts.index.get_indexer([(side, row) for row in part.sentences["row"]])
        )
        for side, part in enumerate(sides)
    )
    texts = texts.reset_index(drop=True)
    weights = 1 / texts.groupby([SIDE, *cell], dropna=False)[SIDE].transform("size")
    measures = {name: m for name, m in sides[0].measures.items() if name in sides[1].measures}
    return Slice(texts, sentences.reset_index(drop=True), measures, axis=SIDE, weights=weights)


def _spread(both: Slice, values: pd.Series) -> float:
    """The standard deviation between texts, within each side and temperature."""
    values = values[~both.design.copy].astype(float)
    groups = values.groupby([both.x, both.texts[TEMPERATURE]], dropna=False)
    freedom = (groups.count() - 1).clip(lower=0)
    return float(np.sqrt((groups.var() * freedom).sum() / max(freedom.sum(), 1)))


def _of_measure(both: Slice, name: str) -> Difference:
    values, curve = both.per_text(name), both.curve(name)
    if not both.measures[name].geometric:
        return _of_curve(name, curve, _spread(both, values))
    with np.errstate(divide="ignore", invalid="ignore"):
        logs, spread = np.log(curve.value), _spread(both, np.log(values))
    effect = (logs[1] - logs[0]) / spread if spread else np.nan
    return replace(_of_curve(name, curve, 0), effect_size=float(effect))


def _of_curve(name: str, curve: Curve, spread: float) -> Difference:
    a, b = curve.value.tolist()
    counts = tuple(curve.n.tolist()), tuple(curve.missing.tolist())
    effect = (b - a) / spread if spread > 0 else np.nan
    if not np.isfinite(curve.low).all():
        lack = "too few texts" if np.isfinite(b - a) else "no text with a value"
        why = f"One side has {lack}."
        return Difference(name, a, b, Estimate(b - a, np.nan, np.nan), effect, np.nan, *counts, why)
    bounds = np.quantile(curve.draws[:, 1] - curve.draws[:, 0], [0.025, 0.975])
    difference = Estimate(b - a, min(bounds[0], b - a), max(bounds[1], b - a))
    p = _p_value(difference, int(curve.clusters.min()))
    return Difference(name, a, b, difference, effect, p, *counts)


def _of_transitions(name: str, first: Transition, second: Transition) -> Difference:
    """The two intervals are combined as if independent, which is cautious for paired texts."""
    name, counts = f"{name}_transition", ((first.n, second.n), (first.missing, second.missing))
    a, b = (UNKNOWN if isinstance(t.place, Unavailable) else t.place for t in (first, second))
    why = None
    if not np.isfinite([*a, *b]).all():
        why = "It was not located in both."
    elif first.basis != second.basis:
        why = "The two were located by different methods."
    if why:
        return Difference(name, a.value, b.value, UNKNOWN, np.nan, np.nan, *counts, why)
    change = b.value - a.value
    below = np.hypot(b.value - b.low, a.high - a.value)
    above = np.hypot(b.high - b.value, a.value - a.low)
    difference = Estimate(change, change - below, change + above)
    return Difference(name, a.value, b.value, difference, np.nan, _p_value(difference), *counts)


def _p_value(difference: Estimate, clusters: int | None = None) -> float:
    """From how far 0 lies from the value, in half-widths of the interval on that side."""
    value, low, high = difference
    if abs(value) < 1e-6:  # rounding, as between two batchings of one model
        return 1.0
    widths = abs(value) / max(value - low if value > 0 else high - value, 1e-12)
    if clusters is None:
        return float(2 * stdtr(np.inf, -widths * Z))
    clusters = max(clusters, 2)
    return float(2 * stdtr(clusters - 1, -widths * t_critical(clusters)))


def _with_verdicts(found: list[Difference]) -> list[Difference]:
    """Holm's correction, within the outcomes and within the rest."""
    clear = set()
    for of_outcomes in (True, False):
        family = [d for d in found if np.isfinite(d.p) and (d.measure in OUTCOMES) == of_outcomes]
        for rank, one in enumerate(sorted(family, key=lambda d: d.p)):
            if one.p > _FALSE_VERDICTS / 2 / (len(family) - rank):
                break
            clear.add(one.measure)

    def verdict(one: Difference) -> Verdict:
        if one.measure not in clear:
            return "cannot tell" if one.reason else "no clear difference"
        if one.measure in OUTCOMES:
            return "better" if one.b > one.a else "worse"
        return "higher" if one.b > one.a else "lower"

    return [replace(one, verdict=verdict(one)) for one in found]
