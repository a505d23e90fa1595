"""What a search found, judged on samples that played no part in finding it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.analysis.across_samplers import seeks_variety
from treemelt.analysis.examples import Example, typical_texts
from treemelt.analysis.goals import Goal
from treemelt.analysis.languages import Coverage, confused
from treemelt.analysis.measured_run import Slice
from treemelt.analysis.tuning.objective import Objective
from treemelt.core.sweep import Condition
from treemelt.stats.estimator import SHARE, Scale
from treemelt.stats.intervals import UNKNOWN, Estimate


@dataclass(frozen=True)
class Checked:
    condition: Condition
    score: Estimate
    guard: Estimate
    surprise: Estimate  # nats per token at T = 1; unknown where nothing scored the texts
    strays: int  # of the texts, those with a line or a word in a wrong language
    texts: int
    missing: int  # of those texts, the ones with no score


@dataclass(frozen=True)
class Outcome:
    goal: Goal
    stack: str
    chosen: Checked
    baseline: Checked  # the stack's defaults
    difference: Estimate  # in score, chosen less baseline, paired
    level: float  # that the guard had to reach
    new_prompts: bool  # the check used prompts that the search never saw
    examples: list[Example]
    baseline_examples: list[Example]  # for the same prompts
    tried: int  # conditions, of
    candidates: int
    tokens: int
    coverage: Coverage | None = None  # for `human`, where only some languages have references

    @property
    def keeps_level(self) -> bool:
        """A promise must be kept by the lower bound. Any other level must not be clearly missed."""
        guard = self.chosen.guard
        if self.goal.at_least:
            return bool(guard.low >= self.level - 1e-9)
        return not guard.high < self.level


def check(
    fresh: Slice, values: pd.DataFrame, objective: Objective, chosen: int, baseline: int
) -> tuple[Checked, Checked, Estimate]:
    """Two of the points of `fresh`, whose texts have these values, and their difference."""
    goal, block = objective.goal, objective.block_size
    if seeks_variety(goal):
        scale = Scale(bounds=(0, 1))
    else:
        scale = SHARE if goal.on_task else Scale(bounds=(0, np.inf))
    score = fresh.estimate(values["score"], scale, block)
    if goal.name == "stable":
        guard = fresh.estimate(values["guard"], Scale("fraction", (0, 1)), block)
    else:
        guard = fresh.estimate(values["guard"], SHARE, goal.k)

    surprise = fresh.estimate(fresh.texts.reindex(columns=["energy"])["energy"])

    def checked(index: int) -> Checked:
        counts = int(score.n[index] + score.missing[index]), int(score.missing[index])
        estimates = score.at(index), guard.at(index), surprise.at(index)
        strays = int(confused(fresh)[fresh.x == score.x[index]].sum())
        return Checked(fresh.condition(score.x[index]), *estimates, strays, *counts)

    one, other = np.searchsorted(score.x, [chosen, baseline]).tolist()
    bounds = np.quantile(score.draws[:, one] - score.draws[:, other], [0.025, 0.975]).tolist()
    difference = Estimate(float(score.value[one] - score.value[other]), *bounds)
    if not score.replicated:
        difference = UNKNOWN._replace(value=difference.value)
    return checked(one), checked(other), difference


def examples(fresh: Slice, chosen: int, baseline: int) -> tuple[list[Example], list[Example]]:
    """Typical texts in any state, so that they do not flatter, and the defaults' beside them."""
    own = typical_texts(fresh, fresh.x == chosen, 3)
    if chosen == baseline:
        return own, []
    prompts = fresh.texts.set_index("id").loc[[one.id for one in own], "prompt"].unique()
    theirs = [(fresh.x == baseline) & (fresh.texts["prompt"] == prompt) for prompt in prompts]
    return own, [one for texts in theirs for one in typical_texts(fresh, texts, 1)]
