"""One answer from all the conditions of a source, whatever their sampler.

Each sampler puts forward the point that the goal's own rule gives it, under a standard of quality
that is the same for all. The answer is the one with the fewest settings that no condition clearly
beats, by a simultaneous comparison within prompts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from treemelt.analysis.advice import (
    FLUENT_RATIO,
    Advice,
    Contender,
    Obstacle,
    Recommendation,
    advise,
    why_lower_quality,
)
from treemelt.analysis.goals import Goal, goal_curve, quality_share
from treemelt.analysis.languages import having_references
from treemelt.analysis.measured_run import TEMPERATURE, MeasuredRun, References, Slice
from treemelt.analysis.unavailable import Unavailable, attempt
from treemelt.stats.comparisons import lower_bounds
from treemelt.stats.curve import Curve
from treemelt.stats.intervals import UNKNOWN

CONDITION = "condition"  # an axis that only numbers the conditions, in no order of meaning


def along_conditions(run: MeasuredRun, numbers: pd.Series) -> Slice:
    """The texts that `numbers` gives a condition, as one slice: its curves are paired."""
    own = run.where(run.texts.index.to_series().isin(numbers.index))
    texts = own.texts.assign(**{CONDITION: numbers})
    return run.as_slice(texts, own.sentences, CONDITION)


@dataclass(frozen=True)
class Family:
    """The slices of one source that differ in their sampler. Most sources have only one."""

    run: MeasuredRun
    parts: Sequence[Slice]

    @cached_property
    def joint(self) -> Slice:
        """Every condition as a point, by slice and then by temperature."""
        numbers = [
            part.x.dropna().map(dict(zip(part.grid, self.numbers(index), strict=True)))
            for index, part in enumerate(self.parts)
        ]
        return along_conditions(self.run, pd.concat(numbers))

    def numbers(self, index: int) -> np.ndarray:
        """The places in `joint` of the points of one slice."""
        start = sum(len(part.grid) for part in self.parts[:index])
        return start + np.arange(len(self.parts[index].grid))

    @property
    def varied(self) -> bool:
        """Whether there is anything to choose between."""
        return len(self.parts) > 1 or len(self.parts[0].grid) > 1

    @property
    def whole(self) -> Slice:
        return self.joint if len(self.parts) > 1 else self.parts[0]


def families(run: MeasuredRun, slices: dict[str, Slice]) -> dict[str, Family]:
    """A source's slices together, under its name. One with no temperature stays by itself."""
    grouped: dict[str, dict[str, Slice]] = {}
    for name, part in slices.items():
        comparable = len(part.grid) and part.axis == TEMPERATURE
        grouped.setdefault(part.source if comparable else name, {})[name] = part
    return {
        name if len(own) > 1 else next(iter(own)): Family(run, list(own.values()))
        for name, own in grouped.items()
    }


def knobs(part: Slice) -> int:
    return len(part.condition(part.grid[0]).sampler.settings)


def seeks_variety(goal: Goal) -> bool:
    """Whether the goal's curve is only a threshold to keep.

    Within one sampler the warmest point that keeps it is the most varied. Between samplers
    temperatures mean nothing, so variety itself is compared.
    """
    return goal.name in ("diverse", "stable") or goal.at_least is not None


def clearly_beaten(curve: Curve, index: int) -> bool:
    """Whether any point tops this one, in Hsu's comparison. Its cost is that of one point's."""
    rivals = np.flatnonzero(curve.value > curve.value[index])
    if not len(rivals):
        return False
    points = np.eye(len(curve))
    return bool((lower_bounds(curve, points - points[:, [index]])[rivals] > 1e-9).any())


def below_the_standard(joint: Slice, goal: Goal) -> np.ndarray:
    """The places in `joint` whose quality falls short of what another sampler shows possible."""
    quality = quality_share(joint).known()
    if goal.name not in ("human", "diverse") or goal.at_least or not len(quality):
        return np.array([])
    return np.asarray(quality.x[quality.value < FLUENT_RATIO * quality.value.max() - 1e-9])


def _merit(family: Family, goal: Goal, references: References) -> Curve | Unavailable:
    """What samplers are compared by, such that higher is better."""
    if goal.name == "turn":
        return Unavailable("The turn is a place on one sampler's curve, and ranks no samplers.")
    if seeks_variety(goal):
        return attempt(lambda: family.joint.curve("distinct_2").known())
    sign = -1 if goal.name == "human" else 1
    return attempt(lambda: goal_curve(family.joint, goal, references).map(lambda v: sign * v))


def _eligible(advice: Advice) -> Iterable[float]:
    """The temperatures of one sampler that could have been recommended."""
    answer, curve = advice.answer, advice.curve
    if not isinstance(answer, Recommendation) or curve is None:
        return ()
    allowed = ~np.isin(curve.x, list(advice.obstacles))
    if answer.threshold is not None:
        kept = curve.low if advice.goal.at_least else curve.value
        allowed &= (kept >= answer.threshold - 1e-9) & (curve.x <= answer.x)
    return list(curve.x[allowed])


def _nearest_miss(advice: Advice) -> float:
    """How high a sampler that keeps no threshold gets, where nothing else rules it out."""
    if advice.curve is None:
        return -np.inf
    allowed = ~np.isin(advice.curve.x, list(advice.obstacles))
    return float(advice.curve.value[allowed].max(initial=-np.inf))


def advise_across(family: Family, goal: Goal, references: References) -> tuple[Slice, Advice]:
    """The slice that holds the answer, and its advice. `contenders` says how the others did."""
    parts = family.parts
    if len(parts) == 1:
        return parts[0], advise(parts[0], goal, references)
    judged = (
        having_references(family.joint, references)[0] if goal.name == "human" else family.joint
    )
    short = below_the_standard(judged, goal)
    places = [dict(zip(p.grid, family.numbers(n), strict=True)) for n, p in enumerate(parts)]
    ruled_out: list[dict[float, Obstacle]] = [
        {x: why_lower_quality(judged, place) for x, place in own.items() if place in short}
        for own in places
    ]
    each = [
        advise(part, goal, references, ruled_out=own, by_group=False)
        for part, own in zip(parts, ruled_out, strict=True)
    ]
    answers = {n: a.answer for n, a in enumerate(each) if isinstance(a.answer, Recommendation)}
    contenders = [Contender(part.sampler, None, UNKNOWN, "ruled out") for part in parts]
    contenders = [
        replace(one, temperature=answers[n].x, verdict="not compared") if n in answers else one
        for n, one in enumerate(contenders)
    ]

    merit, merits = _merit(family, goal, references), {}
    if isinstance(merit, Curve):
        eligible = [places[n][x] for n in answers for x in _eligible(each[n])]
        merit = merit.take(np.isin(merit.x, eligible))
        for n, answer in answers.items():
            for index in np.flatnonzero(merit.x == places[n][answer.x]).tolist():
                merits[n] = merit.value[index]
                contenders[n] = replace(
                    contenders[n],
                    value=merit.at(index) if seeks_variety(goal) else answer.value,
                    verdict="worse" if clearly_beaten(merit, index) else "as good",
                )

    def preference(n: int) -> tuple[int, float, float]:
        rank = ("as good", "worse", "not compared", "ruled out").index(contenders[n].verdict)
        if contenders[n].verdict == "ruled out":
            return rank, -_nearest_miss(each[n]) if seeks_variety(goal) else 0, knobs(parts[n])
        # If every sampler's own point is beaten, simplicity no longer counts.
        settings = 0 if contenders[n].verdict == "worse" else knobs(parts[n])
        return rank, settings, -merits.get(n, 0)

    order = sorted(range(len(parts)), key=preference)
    best = order[0]
    advice = advise(parts[best], goal, references, ruled_out=ruled_out[best])
    if isinstance(merit, Curve) and best in merits and not seeks_variety(goal):
        advice = replace(advice, answer=_narrowed(answers[best], places[best], merit))
    return parts[best], replace(advice, contenders=[contenders[n] for n in order])


def _narrowed(answer: Recommendation, places: dict[float, int], merit: Curve) -> Recommendation:
    """The range, without the temperatures that another sampler clearly beats."""

    def reach(outwards: list[float]) -> float:
        last = answer.x
        for x in outwards:
            index = np.flatnonzero(merit.x == places[x])
            if not len(index) or clearly_beaten(merit, int(index[0])):
                break
            last = float(x)
        return last

    low = reach([x for x in reversed(places) if answer.low <= x < answer.x])
    high = reach([x for x in places if answer.x < x <= answer.high])
    ends = {"below": low == answer.low, "above": high == answer.high}
    answer = replace(answer, low=low, high=high, open_ends=[e for e in answer.open_ends if ends[e]])
    if low == high:
        return replace(answer, certainty="single", samples_needed=None, more_texts=0)
    return answer
