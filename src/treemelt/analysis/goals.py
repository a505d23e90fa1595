"""What a user may want from the text, each as a curve to choose from."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.analysis import several_samples
from treemelt.analysis.coherence import quality
from treemelt.analysis.languages import require_right_language, with_references
from treemelt.analysis.measured_run import References, Slice
from treemelt.core.errors import InputError
from treemelt.stats.curve import Curve
from treemelt.stats.estimator import SHARE, Scale
from treemelt.stats.features import Inconclusive

TEXT_GOALS = ("human", "diverse", "stable", "turn")
# The distance from human text gives each family of measures the same weight.
FAMILIES = {
    "syntax": (
        "parser_confidence",
        "mean_graph_distance_adjusted",
        "gsfm_adjusted",
        "sentence_length",
    ),
    "repetition": ("repetition", "compression_ratio"),
    "diversity": ("word_variety", "non_word_rate"),
}


@dataclass(frozen=True)
class Goal:
    name: str = "human"
    at_least: float | None = None  # a promise, which the lower bound must keep

    def __post_init__(self) -> None:
        names = rf"{'|'.join(TEXT_GOALS)}|accuracy|(majority|pass)@[1-9]\d{{0,2}}"
        if not re.fullmatch(names, self.name):
            raise InputError(
                f"Unknown goal {self.name!r}. Choose from {', '.join(TEXT_GOALS)}, accuracy, "
                "majority@K and pass@K, as in pass@5."
            )
        if self.at_least is not None and not 0 < self.at_least <= 1:
            raise InputError(f"--at-least is {self.at_least}. Give a share, as in 0.95.")
        if self.at_least is not None and self.name in ("human", "turn"):
            raise InputError(f"The goal {self.name} has no threshold. Leave out --at-least.")

    @property
    def on_task(self) -> bool:
        """Whether it is about right answers, and so needs grades and no trees."""
        return self.name not in TEXT_GOALS

    @property
    def k(self) -> int:
        """The replies to one prompt that make one attempt."""
        return int(self.name.partition("@")[2] or 1)


def goal_curve(part: Slice, goal: Goal, references: References) -> Curve:
    """What the goal is judged by, at each point that has a value."""
    if goal.name in ("human", "diverse"):
        require_right_language(part)
    if goal.name == "human":
        distance = distance_from_human(part, references)
        curve = part.estimate(distance, Scale(bounds=(0, np.inf)), reads="trees")
    elif goal.name == "diverse":
        curve = quality_share(part)
    elif goal.name == "stable":
        curve = _agreement(part)
    elif goal.name == "turn":
        curve = _log_entropy(part)
    else:
        curve = _task_score(part, goal)
    return curve.known()


def fluent_share(part: Slice) -> Curve:
    """Of the texts that could be judged, so that an unjudged one lowers nothing."""
    judged = part.texts["state"] != "unjudged"
    return part.estimate(part.texts["fluent_rate"].where(judged), SHARE)


def quality_share(part: Slice) -> Curve:
    """The share that is fluent, coherent and in the right language, of the texts judged."""
    return part.estimate(quality(part), SHARE)


def main_language(part: Slice) -> str | None:
    """The language of most fluent texts; None where most are in none, as JSON and sums are."""
    fluent = part.texts.loc[part.texts["state"] == "fluent", "language"]
    commonest = fluent.fillna("").mode()
    return (commonest.iloc[0] or None) if len(commonest) else None


def distance_from_human(part: Slice, references: References) -> pd.Series:
    """Each text's distance from the mean human text, in standard deviations between human texts.

    The inverse hyperbolic sine tames large distances, so that no one measure decides.
    """
    if main_language(part) is None and (part.texts["state"] == "fluent").any():
        raise Inconclusive(
            "Most of these texts are not prose, so human prose is no standard for them. "
            "Choose another goal, such as --goal diverse."
        )
    each = [_distance(own, human) for own, human in with_references(part, references)]
    return pd.concat(each).reindex(part.texts.index)


def _distance(part: Slice, references: References) -> pd.Series:
    """Within one language. A measure that the language lacks has no spread, and is left out."""
    families = []
    for names in FAMILIES.values():
        gaps = {}
        for name in names:
            human = pd.concat([reference.per_text(name) for reference in references.values()])
            if human.std() > 0:
                gaps[name] = np.arcsinh((part.per_text(name) - human.mean()).abs() / human.std())
        families.append(pd.DataFrame(gaps, part.texts.index).mean(axis=1))
    return pd.concat(families, axis=1).mean(axis=1).astype(float)


def compares_answers(part: Slice) -> bool:
    """Whether `stable` is about the answers that a pattern extracts, and not about wording."""
    return bool(part.grader and part.grader.extract)


def _agreement(part: Slice) -> Curve:
    part.require_prompts()
    if compares_answers(part):
        if part.texts["extracted"].isna().all():
            raise Inconclusive("No reply matches --extract. Check the pattern against the texts.")
        arrived = part.texts["status"] != "outage"
        curve = several_samples.curve_at(part, several_samples.agreement_of, 2, arrived)
    else:
        curve = part.curve("agreement")
    if not part.x[~part.greedy].isin(curve.known().x).any():
        raise Inconclusive(
            "Agreement needs two texts or more for each prompt. Add texts, as with --samples 2."
        )
    return curve


def _log_entropy(part: Slice) -> Curve:
    if not part.has_sampling_traces:
        raise Inconclusive("This needs the entropy that sampling saw. Sample a local model.")
    entropy = part.curve("entropy")
    warm = entropy.take(entropy.value > 0)
    # A bound at or below 0 has no logarithm, so bounds stop at a hundredth of the value.
    return warm.map(lambda values: np.log(values.clip(min=warm.value / 100)))


def _task_score(part: Slice, goal: Goal) -> Curve:
    accuracy = part.curve("accuracy")  # says why not, if the replies cannot be graded
    if not len(accuracy.known()) and len(errors := part.texts["grade_error"].dropna()):
        raise Inconclusive(f"The grader failed on every reply. {errors.iloc[0]}")
    if goal.k == 1:
        return accuracy
    part.require_prompts()
    score = several_samples.pass_at if "pass" in goal.name else several_samples.majority_at
    curve = several_samples.curve_at(part, score, goal.k, part.texts["correct"].notna())
    if not part.x[~part.greedy].isin(curve.known().x).any():
        raise Inconclusive(
            f"{goal.name} needs {goal.k} graded texts for each prompt. "
            f"Add texts, as with --samples {goal.k}."
        )
    return curve
