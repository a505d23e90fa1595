"""The condition to use for a goal, chosen among those whose texts are fluent."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from treemelt.analysis import choosing
from treemelt.analysis.choosing import Certainty, Selection
from treemelt.analysis.coherence import good_texts, incoherent, incoherent_points, unchecked_points
from treemelt.analysis.examples import Example, typical_texts
from treemelt.analysis.goals import Goal, compares_answers, goal_curve, quality_share
from treemelt.analysis.languages import (
    Coverage,
    confused,
    confused_points,
    having_references,
    language_groups,
)
from treemelt.analysis.measured_run import TEMPERATURE, References, Slice
from treemelt.analysis.no_effect import no_effect
from treemelt.analysis.phases import phase_of_points, prevailing_states
from treemelt.analysis.unavailable import Unavailable, attempt
from treemelt.core.sampler import AS_SERVED, PURE, SAMPLER_SETTINGS
from treemelt.core.sweep import Condition
from treemelt.grading.tally import Tally, tally
from treemelt.stats.comparisons import beaten
from treemelt.stats.curve import Curve, Point
from treemelt.stats.features import Inconclusive, require_points
from treemelt.stats.intervals import Estimate

MAX_GROUPS, EXAMPLES = 50, 3
# Differences that do not matter: in a share, and in standard deviations from human text.
SHARE_MARGIN, DISTANCE_MARGIN = 0.05, 0.1
FLUENT_RATIO = 0.8  # of the best share of fluent texts, which `diverse` keeps by default
AGREEMENT = 0.8  # which `stable` keeps by default
_EXCESS_FAILURES = 0.2  # over the point with the fewest; the texts that got through would flatter

# Why a point cannot be recommended.
Obstacle = Literal[
    "looping", "melted", "unjudged", "incoherent", "unchecked", "failures",
    "less fluent", "more strays", "confused", "no value",
]  # fmt: skip


@dataclass(frozen=True)
class Recommendation:
    """As far as the data can tell, every point from `low` to `high` is as good as the best."""

    condition: Condition
    x: float
    low: float
    high: float
    value: Estimate  # of the goal's curve at `x`
    certainty: Certainty
    margin: float  # within which "flat" is meant
    threshold: float | None  # what the curve had to reach
    unproven: float | None  # the warmest point that may reach it too
    samples_needed: int | None  # the --samples that would settle an unresolved range
    more_texts: int  # what that adds in all
    open_ends: list[Literal["below", "above"]]  # the best may lie off the grid on that side
    better_but_degenerate: Point | None  # clearly better by the goal, but looping or melted
    examples: list[Example]
    degenerate: float  # the share of the texts at `x` that loop or melt
    strays: float  # the share of the texts tested at `x` that stray from their language
    outages: float  # the share of the requests at `x` that met one


@dataclass(frozen=True)
class Contender:
    """How one of a source's samplers did at its own best temperature."""

    sampler: str
    temperature: float | None
    value: Estimate  # of the goal's curve, or of variety where that curve is only a threshold
    verdict: Literal["as good", "worse", "not compared", "ruled out"]


@dataclass(frozen=True)
class Advice:
    goal: Goal
    answer: Recommendation | Unavailable
    curve: Curve | None = None  # what the answer was read from
    obstacles: dict[float, Obstacle] = field(default_factory=dict)
    variety: Curve | None = None  # for `diverse`: distinct word pairs
    references: list[str] = field(default_factory=list)  # for `human`: their names
    coverage: Coverage | None = None  # for `human`, where only some languages have references
    has_strays: bool = False  # some text is in a wrong language, which lowers its quality
    on_answers: bool = False  # agreement is between extracted answers, and not wording
    grades: Tally | None = None
    outages: int = 0
    unreadable_and_cut: int = 0  # replies with no answer that ran to the token limit
    graded_prompts: int = 0
    ingested: bool = False  # no option of ours would add texts
    groups: dict[str, "Advice"] = field(default_factory=dict)
    contenders: list[Contender] = field(default_factory=list)  # the chosen sampler first


def advise(
    part: Slice,
    goal: Goal,
    references: References,
    *,
    ruled_out: Mapping[float, Obstacle] | None = None,
    by_group: bool = True,
) -> Advice:
    """The answer for one slice, and one for each group and each language of its prompts.

    `ruled_out` is given where the slice vies with other samplers, and one point is then enough.
    """
    whole = _advise(part, goal, references, ruled_out)
    if not by_group:
        return whole
    group, groups = part.texts.reindex(columns=["group"])["group"], language_groups(part)
    if 1 < group.nunique() <= MAX_GROUPS:
        groups |= {str(name): part.where(group == name) for name in group.dropna().unique()}
    each = {name: _advise(own, goal, references) for name, own in groups.items()}
    return replace(whole, groups=each)


def _advise(
    part: Slice,
    goal: Goal,
    references: References,
    ruled_out: Mapping[float, Obstacle] | None = None,
) -> Advice:
    coverage = None
    if goal.name == "human":
        part, coverage = having_references(part, references)

    def curve_or_why_not() -> Curve:
        if why := no_effect(part):
            raise Inconclusive(why)
        return goal_curve(part, goal, references)

    context = Advice(
        goal,
        Unavailable(""),
        variety=part.curve("distinct_2").known() if goal.name == "diverse" else None,
        references=list(references),
        coverage=coverage,
        has_strays=bool(confused(part).any()),
        on_answers=compares_answers(part),
        grades=_tally(part) if goal.on_task and "accuracy" in part.measures else None,
        outages=int((part.texts["status"] == "outage").sum()),
        unreadable_and_cut=_unreadable_and_cut(part) if goal.on_task else 0,
        graded_prompts=part.texts.loc[_grades(part).notna(), "prompt"].nunique(),
        ingested=not (_states_every_setting(part) or part.sampler.startswith(AS_SERVED)),
    )
    if isinstance(curve := attempt(curve_or_why_not), Unavailable):
        return replace(context, answer=curve)
    obstacles = {**(ruled_out or {}), **_obstacles(part, goal, curve)}
    fewest_points = 2 if ruled_out is None else 1
    answer = attempt(lambda: _recommend(part, goal, curve, obstacles, fewest_points))
    if isinstance(answer, Recommendation) and goal.name == "diverse" and not goal.at_least:
        # These were passed over for their quality, with other samplers beside them or without.
        short = curve.x[curve.value < (answer.threshold or 0) - 1e-9].tolist()
        obstacles = {x: why_lower_quality(part, x) for x in short} | obstacles
    return replace(context, answer=answer, curve=curve, obstacles=obstacles)


def _grades(part: Slice) -> pd.Series:
    return part.texts.reindex(columns=["correct"])["correct"]


def _unreadable_and_cut(part: Slice) -> int:
    texts = part.texts.reindex(columns=["extracted", "finish"])
    unreadable = texts["extracted"].isna() & (_grades(part) == 0)
    return int((unreadable & (texts["finish"] == "length")).sum())


def _states_every_setting(part: Slice) -> bool:
    return part.sampler == PURE or bool(part.texts.iloc[0].reindex(SAMPLER_SETTINGS).notna().all())


def stated_condition(part: Slice, x: float) -> Condition:
    """A log need not state every setting. Those that it omits were the model's own, not off."""
    condition = part.condition(x)
    if _states_every_setting(part) or part.axis != TEMPERATURE:
        return condition
    return replace(condition, sampler=replace(condition.sampler, as_served=True))


def _tally(part: Slice) -> Tally:
    return tally(part.texts, part.texts.rename(columns={"grade_error": "error"}))


def why_lower_quality(part: Slice, x: float) -> Obstacle:
    """The commonest of the ways in which the texts at a point fall short."""
    here = part.x == x
    counts: dict[Obstacle, int] = {
        "less fluent": part.degenerate[here].sum(),
        "incoherent": incoherent(part)[here].sum(),
        "more strays": (confused(part) & ~part.degenerate)[here].sum(),
    }
    return max(counts, key=counts.__getitem__)


def _obstacles(part: Slice, goal: Goal, curve: Curve) -> dict[float, Obstacle]:
    """Why each point that cannot be recommended cannot. Later reasons replace earlier ones."""
    found: dict[float, Obstacle] = dict.fromkeys(
        np.setdiff1d(part.grid, curve.x).tolist(), "no value"
    )
    # Likeness and variety are claims about fluent text. A right answer need not be judged.
    needs_fluency = goal.name in ("human", "diverse")
    if goal.name == "human" and len(fluent := quality_share(part).known()) > 1:
        found |= {x: why_lower_quality(part, x) for x in fluent.x[beaten(fluent)].tolist()}
    found |= dict.fromkeys(confused_points(part), "confused")
    if needs_fluency:
        found |= dict.fromkeys(incoherent_points(part), "incoherent")
    if goal.name == "diverse":
        found |= dict.fromkeys(unchecked_points(part), "unchecked")
    if not goal.on_task:  # on a task, a reply that was refused or invalid is simply wrong
        arrived = part.texts["status"] != "outage"
        failed = (~part.written)[arrived].groupby(part.x).mean()
        found |= dict.fromkeys(failed.index[failed > failed.min() + _EXCESS_FAILURES], "failures")
    for states in (prevailing_states(part), phase_of_points(part)):
        for x, state in states.items():
            if state != "fluent" and (state != "unjudged" or needs_fluency):
                found[x] = state
    return dict(sorted(found.items()))


def _recommend(
    part: Slice, goal: Goal, curve: Curve, obstacles: dict[float, Obstacle], fewest_points: int
) -> Recommendation:
    eligible = ~np.isin(curve.x, list(obstacles))
    if len(part.grid) >= fewest_points and not eligible.any():
        raise Inconclusive(_nothing_eligible(part, obstacles))
    require_points(curve, fewest_points)
    if goal.on_task and not curve.value.any():
        raise Inconclusive(
            "No reply is marked right. If answers sit in longer text, give --extract."
        )
    found, threshold = _select(part, goal, curve, eligible)
    x, low, high = curve.x[[found.chosen, found.first, found.last]].tolist()
    # A point of the grid that has no value is not known to be as good.
    gaps = [at for at in obstacles if low < at < high]
    low = float(curve.x[curve.x > max([-1, *(at for at in gaps if at < x)])].clip(min=low)[0])
    high = float(
        curve.x[curve.x < min([np.inf, *(at for at in gaps if at > x)])].clip(max=high)[-1]
    )

    open_ends: list[Literal["below", "above"]] = []
    seeks_warmest = threshold is not None
    if low == part.grid[0] > 0 and high < part.grid[-1] and not seeks_warmest:
        open_ends.append("below")
    if high == part.grid[-1] and (low > part.grid[0] or seeks_warmest):
        open_ends.append("above")

    samples, more_texts = None, 0
    if found.growth > 1 and low < high:
        per_cell = part.texts[part.x.between(low, high)].groupby(["prompt", part.x], dropna=False)
        samples = _rounded_up(per_cell.size().median() * found.growth)
        more_texts = _rounded_up(len(part.texts) * (found.growth - 1))
    return Recommendation(
        condition=stated_condition(part, x),
        x=x,
        low=low,
        high=high,
        value=curve.at(found.chosen),
        certainty=found.certainty if low < high else "single",
        margin=DISTANCE_MARGIN if goal.name == "human" else SHARE_MARGIN,
        threshold=threshold,
        unproven=None if found.unproven is None else float(curve.x[found.unproven]),
        samples_needed=samples,
        more_texts=more_texts,
        open_ends=open_ends,
        better_but_degenerate=_better_outside(goal, curve, obstacles, found.chosen),
        examples=_examples(part, goal, x),
        degenerate=float(part.degenerate[part.written & (part.x == x)].mean()),
        strays=part.curve("confusion_rate").value[part.design.grid == x].item()
        if confused(part).any()
        else 0,
        outages=float((part.texts["status"] == "outage")[part.x == x].mean()),
    )


def _select(
    part: Slice, goal: Goal, curve: Curve, eligible: np.ndarray
) -> tuple[Selection, float | None]:
    """The selection by the goal's rule, and the threshold if the rule has one."""
    promised = goal.at_least is not None
    if goal.name == "human":
        closeness = curve.map(np.negative)
        rule = {"colder_is_safer": False}
        return choosing.best_point(closeness, eligible, DISTANCE_MARGIN, ceiling=0, **rule), None
    if goal.name == "turn":
        return choosing.turning_point(curve, eligible), None
    if goal.name == "diverse":
        level = goal.at_least or FLUENT_RATIO * float(curve.value[eligible].max())
        what = f"the share of {good_texts(bool(confused(part).any()))}"
        found = choosing.warmest_above(curve, eligible, level, what, promised=promised)
        keeps = eligible & ((curve.low if promised else curve.value) >= level - 1e-9)
        return choosing.as_varied(found, curve, keeps, part.curve("distinct_2").known()), level
    if goal.name == "stable" or promised:
        level = goal.at_least or AGREEMENT
        what = "agreement between replicates" if goal.name == "stable" else goal.name
        return choosing.warmest_above(curve, eligible, level, what, promised=promised), level
    rule = {"colder_is_safer": goal.k == 1}
    return choosing.best_point(curve, eligible, SHARE_MARGIN, ceiling=1, **rule), None


def _nothing_eligible(part: Slice, obstacles: dict[float, Obstacle]) -> str:
    kinds = Counter(obstacles.values())
    coldest, hottest = part.grid[[0, -1]]
    if kinds["unchecked"]:
        return "Truncation can hide nonsense above T = 1. Add --scorer MODEL to check for it."
    if kinds["incoherent"] and not kinds["looping"]:
        return f"The texts make little sense at any temperature. Add some below {coldest:g}."
    if kinds["incoherent"]:
        senseless = min(x for x, kind in obstacles.items() if kind == "incoherent")
        last_loop = max(x for x, kind in obstacles.items() if kind == "looping")
        low, high = sorted([last_loop, senseless])
        return (
            f"The texts loop at {last_loop:g}, and make little sense at {senseless:g}. "
            f"Add temperatures between {low:g} and {high:g}."
        )
    if kinds["confused"] or kinds["more strays"]:
        return "Where the texts are fluent, they stray from the language. Add temperatures between."
    if kinds["looping"] and kinds["melted"]:
        last_loop = max(x for x, kind in obstacles.items() if kind == "looping")
        first_melt = min(x for x, kind in obstacles.items() if kind == "melted")
        low, high = sorted([last_loop, first_melt])
        return (
            "Most texts loop or are melted at every temperature. "
            f"Add temperatures between {low:g} and {high:g}."
        )
    if kinds["looping"]:
        return f"Most texts loop at every temperature. Add temperatures above {hottest:g}."
    if kinds["melted"] and not kinds["unjudged"]:
        step = f"Add temperatures below {coldest:g}." if coldest else "Check the model's set-up."
        return f"Most texts are melted at every temperature. {step}"
    if kinds["unjudged"]:
        return (
            "At no temperature could most texts be judged fluent: they are too short, or in a "
            "language that is not known. Use longer texts (--max-tokens), or a goal on your task."
        )
    return "No temperature has enough texts with a value. See `status` in the samples."


def _better_outside(
    goal: Goal, curve: Curve, obstacles: dict[float, Obstacle], chosen: int
) -> Point | None:
    degenerate = [x for x, kind in obstacles.items() if kind in ("looping", "melted")]
    better = np.isin(curve.x, degenerate) & (curve.value > curve.high[chosen])
    if not goal.on_task or goal.at_least or not better.any():
        return None
    return curve.points()[int(np.where(better, curve.value, -np.inf).argmax())]


def _examples(part: Slice, goal: Goal, x: float) -> list[Example]:
    """On a task they are graded replies, right and wrong in about their true proportion."""
    here = part.x == x
    if goal.name in ("human", "diverse"):  # they stand for the texts that the goal counts as good
        here &= ~confused(part)
    if not goal.on_task:
        return typical_texts(part, here & ~part.degenerate, EXAMPLES)
    grades = _grades(part).where(here)
    right = round(EXAMPLES * grades.mean())
    wrong = typical_texts(part, grades == 0, EXAMPLES - right)
    return [*typical_texts(part, grades == 1, right), *wrong]


def _rounded_up(count: float) -> int:
    """To two significant digits, as the count is only a guide."""
    step = 10 ** max(len(str(int(count))) - 2, 0)
    return int(math.ceil(count / step) * step)
