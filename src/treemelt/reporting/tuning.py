"""The outcome of a search, in words and as JSON."""

from typing import Any

from treemelt.analysis.across_samplers import seeks_variety
from treemelt.analysis.examples import Example
from treemelt.analysis.goals import Goal
from treemelt.analysis.tuning.outcome import Checked, Outcome
from treemelt.core.plain import plain
from treemelt.core.stacks import stack_settings
from treemelt.core.sweep import Condition
from treemelt.reporting.advice_words import purpose
from treemelt.reporting.wording import count, listed, percent, ranged, rounded, sentence


def score_name(goal: Goal) -> str:
    if seeks_variety(goal):
        return "variety (distinct word pairs)"
    return "distance from human text" if goal.name == "human" else goal.name


def guard_name(goal: Goal) -> str:
    if goal.name in ("human", "diverse"):
        return "share of fluent and coherent texts"
    if goal.name == "stable":
        return "agreement between replicates"
    return goal.name if goal.at_least else "share that neither loops nor melts"


def condition_words(condition: Condition) -> str:
    return f"T = {condition.temperature:g} with {condition.sampler}"


def score_words(goal: Goal, checked: Checked) -> str:
    return ranged(checked.score, rounded if goal.name == "human" else percent)


def _gain(goal: Goal) -> str:
    """What a better score means. It need not mean better text."""
    if seeks_variety(goal):
        return "more varied"
    return "closer to human text" if goal.name == "human" else "more often right"


def _price(found: Outcome) -> list[str]:
    """The guard stops only plain nonsense, and a small model says false things well before that."""
    own, usual = found.chosen.surprise, found.baseline.surprise
    if not own.low > usual.high:
        return []
    return [
        f"Its texts are also more surprising, at {ranged(own)} nats a token against "
        f"{ranged(usual)}, and so may make less sense: read the examples of both."
    ]


def _against_defaults(found: Outcome) -> str:
    if found.chosen.condition == found.baseline.condition:
        return f"These are the defaults of {found.stack}: nothing was found to beat them."
    difference, lower_is_better = found.difference, found.goal.name == "human"
    if lower_is_better:
        amount = ranged(difference)
    else:
        amount = ranged(difference, lambda share: rounded(100 * share)) + " points"
    if not (difference.low > 0 or difference.high < 0):
        return f"The fresh samples cannot tell this from the defaults: it differs by {amount}."
    if (difference.high < 0) == lower_is_better:
        return f"This is clearly {_gain(found.goal)} than the defaults: it differs by {amount}."
    if found.baseline.guard.value < found.level:
        return (
            f"The defaults score better, as this differs by {amount}, but their "
            f"{guard_name(found.goal)} is under {percent(found.level)}."
        )
    return (
        f"On fresh samples the defaults were clearly {_gain(found.goal)}, as this differs by "
        f"{amount}. Keep them, or search on with a larger --token-budget."
    )


def verdict(found: Outcome) -> str:
    goal, chosen, said = found.goal, found.chosen, [_against_defaults(found), *_price(found)]
    if not found.keeps_level:
        doubt = "cannot be promised to reach" if goal.at_least else "falls short of"
        said.append(
            sentence(f"the {guard_name(goal)} {doubt} {percent(found.level)}")
            + f" It is {ranged(chosen.guard, percent)}; a larger --token-budget may settle that."
        )
    if chosen.strays and not (goal.on_task and goal.at_least):
        said.append(
            f"Texts that stray into another language count against the {guard_name(goal)}: "
            f"{chosen.strays:,} of its {chosen.texts:,} did."
        )
    if found.coverage:
        said.append(
            f"The distance rests on the texts in {listed(found.coverage.rests_on)} alone, as there "
            f"is no human text in {listed(found.coverage.left_out)}."
        )
    if chosen.missing:
        said.append(f"{chosen.missing:,} of its {chosen.texts:,} texts have no value.")
    prompts = " of prompts that the search never saw" if found.new_prompts else ""
    said.append(
        f"The search tried {found.tried} of {found.candidates} conditions. The figures are from "
        f"{count(chosen.texts, 'fresh text')}{prompts}; all of it took {found.tokens:,} tokens."
    )
    return " ".join(said)


def headline(found: Outcome) -> str:
    wanted = purpose(found.goal.name)
    if found.goal.at_least:
        wanted = f"the most variety at {percent(found.goal.at_least)} {guard_name(found.goal)}"
    return f"For {wanted} on {found.stack}, use {condition_words(found.chosen.condition)}."


def tuning_document(found: Outcome) -> dict[str, Any]:
    def entry(checked: Checked, examples: list[Example]) -> dict[str, Any]:
        return {
            "settings": stack_settings(checked.condition, found.stack),
            **checked.score._asdict(),
            "temperature": checked.condition.temperature,
            "sampler": str(checked.condition.sampler),
            "guard": checked.guard._asdict(),
            "surprise": checked.surprise._asdict(),
            "texts": checked.texts,
            "missing": checked.missing,
            "examples": [{"prompt": one.prompt, "text": one.text} for one in examples],
        }

    document = entry(found.chosen, found.examples) | {
        "baseline": entry(found.baseline, found.baseline_examples),
        "tokens": found.tokens,
        "difference": found.difference._asdict(),
        "goal": found.goal.name,
        "at_least": found.goal.at_least,
        "stack": found.stack,
        "value_is": score_name(found.goal),
        "guard_is": guard_name(found.goal),
        "level": found.level,
        "keeps_level": found.keeps_level,
        "headline": headline(found),
        "reason": verdict(found),
    }
    return dict(plain(document))
