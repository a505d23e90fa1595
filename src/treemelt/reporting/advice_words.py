"""Advice in words. The terminal, the JSON and the page all take theirs from here."""

from itertools import groupby
from typing import NamedTuple

from treemelt.analysis.advice import FLUENT_RATIO, Advice, Obstacle, Recommendation
from treemelt.analysis.coherence import good_texts
from treemelt.analysis.unavailable import Unavailable
from treemelt.core.sampler import PURE
from treemelt.reporting.wording import count, excerpt, listed, percent, ranged, rounded
from treemelt.stats.estimator import MIN_PROMPTS

_WORTH_A_WARNING = 0.1  # a share of the texts at the recommended point
_WIDE_STEP = 0.45  # of temperature: a gap in the grid that may well hide the answer
_PURPOSES = {
    "human": "text like a person's",
    "diverse": "the most variety that stays fluent",
    "stable": "replies that agree with each other",
    "turn": "voting over many samples",
    "accuracy": "right answers",
}
_OBSTACLES: dict[Obstacle, str] = {
    "looping": "where texts mostly loop",
    "melted": "where texts mostly melt",
    "unjudged": "where most texts cannot be judged",
    "incoherent": "where many texts are fluent but too surprising to make sense",
    "unchecked": "where truncation can hide nonsense, which --scorer would show",
    "less fluent": "where more texts loop or melt",
    "more strays": "where more texts stray into another language",
    "confused": "where clearly more texts stray into another language",
    "failures": "where many requests failed",
    "no value": "where there is nothing to judge by",
}


class Explanation(NamedTuple):
    why: str  # why this temperature, and what else does as well; or why there is none
    notes: list[str]  # limits, and what to do next

    def __str__(self) -> str:
        return " ".join([self.why, *self.notes])


def purpose(goal: str) -> str:
    return _PURPOSES.get(goal, f"the best {goal}")


def quantity(advice: Advice) -> str:
    """What the goal's curve is of."""
    return {
        "human": "distance from human text",
        "diverse": f"share of {good_texts(advice.has_strays)}",
        "stable": f"agreement in {'answers' if advice.on_answers else 'wording'}",
        "turn": "log entropy",
    }.get(advice.goal.name, advice.goal.name)


def value_words(advice: Advice, answer: Recommendation) -> str:
    """A clause that gives the curve's value at the recommended point."""
    if advice.goal.name == "turn":
        return "past it, entropy starts to run away"
    show = rounded if advice.goal.name == "human" else percent
    article = "the " if advice.goal.name in ("human", "diverse") else ""
    return f"{article}{quantity(advice)} is {ranged(answer.value, show)}"


def explain(advice: Advice) -> Explanation:
    answer = advice.answer
    if isinstance(answer, Unavailable):
        return Explanation(_no_sampler(advice) + answer.reason, _missing(advice))
    said = [_coverage(advice), _rule(advice, answer), _strays(advice, answer)]
    why = " ".join(filter(None, [*said, _range(advice, answer), _samplers(advice)]))
    return Explanation(why, [*_next_steps(advice, answer), *_ruled_out(advice), *_missing(advice)])


def only_languages(advice: Advice) -> str:
    """Words to follow the temperature, where it rests on only some of the run's languages."""
    return f", for {listed(advice.coverage.rests_on)} only" if advice.coverage else ""


def _coverage(advice: Advice) -> str:
    if not advice.coverage:
        return ""
    return (
        f"This rests on the texts in {listed(advice.coverage.rests_on)} alone, as there is no "
        f"human text in {listed(advice.coverage.left_out)}: add some with --human."
    )


def _strays(advice: Advice, answer: Recommendation) -> str:
    said = f"At this temperature, {percent(answer.strays)} of the texts stray into another language"
    if advice.goal.name == "diverse" and answer.strays > 0:
        return f"{said}, and count against that share."
    return f"{said}." if answer.strays >= _WORTH_A_WARNING else ""


def _no_sampler(advice: Advice) -> str:
    """Whose reason follows, where several samplers all fail."""
    if not advice.contenders:
        return ""
    tried, sampler = len(advice.contenders), advice.contenders[0].sampler
    return f"None of the {tried} samplers has an answer. What follows is said of {sampler}. "


def _rule(advice: Advice, answer: Recommendation) -> str:
    goal, value = advice.goal, value_words(advice, answer)
    if goal.name == "human":
        return (
            f"No fluent setting gives text that is clearly closer to {listed(advice.references)}."
        )
    if goal.name == "turn":
        return "Log entropy turns convex here (TURN), which suits majority voting."
    if answer.threshold is None:
        return f"Here {value}, and no fluent setting is clearly better."
    level = f"{answer.threshold * 100:.4g}%"
    warmest = "With this sampler, it is the warmest" if advice.contenders else "This is the warmest"
    if goal.at_least:
        return f"{warmest} fluent setting that surely reaches {level}: {value}."
    if goal.name == "diverse":
        return f"{warmest} setting that keeps {FLUENT_RATIO:.0%} of the best quality. Here {value}."
    return f"{warmest} fluent setting that reaches {level}: {value}."


def with_sampler(advice: Advice) -> str:
    """Words to follow the temperature, where the sampler was chosen too."""
    if not advice.contenders:
        return ""
    sampler = advice.contenders[0].sampler
    return " and no other setting" if sampler == PURE else f" with {sampler}"


def _samplers(advice: Advice) -> str:
    if not advice.contenders:
        return ""
    chosen, *others = advice.contenders
    opening = f"Of {len(advice.contenders)} samplers, {chosen.sampler}"
    if all(other.verdict == "ruled out" for other in others):
        return f"{opening} is the only one with a temperature that qualifies."
    if chosen.verdict == "not compared":
        return f"{opening} has the fewest settings; this run cannot rank them for this goal."
    if chosen.verdict == "worse":
        return f"{opening} does best at its own recommended temperature."
    ties = [other for other in others if other.verdict == "as good"]
    if not ties:
        return f"{opening} is the only one that no other clearly beats."
    return (
        f"{opening} is the simplest choice that no other clearly beats. The texts cannot tell it "
        f"from {count(len(ties), 'other')}, {'namely' if len(ties) == 1 else 'such as'} "
        f"{ties[0].sampler} at T = {ties[0].temperature:g}."
    )


def _range(advice: Advice, answer: Recommendation) -> str:
    span = f"from {answer.low:g} to {answer.high:g}"
    if answer.certainty == "perfect":
        return f"It is 100% at every temperature {span}."
    if answer.certainty == "flat":
        margin = (
            f"{answer.margin:g}"
            if advice.goal.name == "human"
            else f"{answer.margin * 100:g} points"
        )
        return f"The curve is flat {span}, to within {margin}."
    if answer.certainty == "unresolved":
        return f"There are too few texts to tell the temperatures {span} apart."
    return ""


def _next_steps(advice: Advice, answer: Recommendation) -> list[str]:
    notes = []
    if answer.degenerate >= _WORTH_A_WARNING:
        notes.append(f"Even here, {percent(answer.degenerate)} of the texts loop or melt.")
    if advice.goal.on_task and 0 < advice.graded_prompts < MIN_PROMPTS:
        notes.append(
            f"This speaks only of the {count(advice.graded_prompts, 'prompt')} with a grade. "
            f"Use {MIN_PROMPTS} or more to learn about new ones."
        )
    if answer.samples_needed and advice.ingested:
        notes.append(
            f"Narrowing the range takes about {answer.samples_needed} texts for each prompt."
        )
    elif answer.samples_needed:
        notes.append(f"To narrow the range, sample again with --samples {answer.samples_needed}.")
    if answer.unproven is not None and advice.goal.at_least:
        notes.append(f"Up to {answer.unproven:g} may reach it too, but this run cannot promise so.")
    if answer.threshold is not None and advice.curve is not None:
        warmer = min((x for x in [*advice.curve.x, *advice.obstacles] if x > answer.x), default=0)
        if warmer - answer.x > _WIDE_STEP:
            notes.append(f"Sample between {answer.x:g} and {warmer:g} to see if a warmer one does.")
    for side in answer.open_ends:
        edge = answer.low if side == "below" else answer.high
        notes.append(f"The answer is at the edge of the grid, so add temperatures {side} {edge:g}.")
    if better := answer.better_but_degenerate:
        notes.append(f"T = {better.x:g} scores {percent(better.value)}, but is not fluent.")
    if advice.goal.name == "turn":
        notes.append("Add 0.1 for best-of-N.")
    return notes


def _ruled_out(advice: Advice) -> list[str]:
    grid = sorted({*advice.obstacles, *([] if advice.curve is None else advice.curve.x.tolist())})
    spans: dict[Obstacle, list[str]] = {}
    for obstacle, group in groupby(grid, advice.obstacles.get):
        first, *rest = group
        if obstacle and not (obstacle == "no value" and advice.goal.name == "turn"):
            spans.setdefault(obstacle, []).append(
                f"{first:g} to {rest[-1]:g}" if rest else f"{first:g}"
            )
    parts = [
        f"T = {listed(spans[kind])}, {words}" for kind, words in _OBSTACLES.items() if kind in spans
    ]
    opening = f"With {advice.contenders[0].sampler}, the" if advice.contenders else "The"
    return [f"{opening} run rules out {'; '.join(parts)}."] if parts else []


def _outages(advice: Advice) -> str:
    verb, answer = "counts" if advice.outages == 1 else "count", advice.answer
    said = [f"{count(advice.outages, 'request')} met an outage, and {verb} as missing."]
    if isinstance(answer, Recommendation) and answer.outages:
        said.append(f"That includes {percent(answer.outages)} of those at T = {answer.x:g}.")
    if not advice.ingested:
        said.append("The same sweep, run again, retries every outage.")
    return " ".join(said)


def _missing(advice: Advice) -> list[str]:
    notes, grades = [], advice.grades
    if advice.outages:
        notes.append(_outages(advice))
    if grades and grades.unreadable:
        such = "".join(
            f", such as “{excerpt(' '.join(text.split()), 80, from_end=True)}”"
            for text in grades.unreadable_examples[:1]
        )
        notes.append(
            f"No answer was found in {grades.unreadable:,} of the "
            f"{grades.replies - grades.missing:,} graded replies{such}. They count as wrong."
        )
        if advice.unreadable_and_cut >= grades.unreadable / 4:
            limit = "the token limit" if advice.ingested else "--max-tokens"
            notes.append(
                f"Of those, {advice.unreadable_and_cut:,} ran out of tokens: raise {limit}."
            )
    if grades and grades.errors:
        notes.append(
            f"The grader failed on {grades.errors:,} of {grades.replies:,} replies, which count as "
            f"missing. The first error was “{grades.first_error}”."
        )
    if grades and (keyless := grades.missing - grades.errors - advice.outages) > 0:
        notes.append(
            f"{keyless:,} of {grades.replies:,} replies have no key, and count as missing."
        )
    return notes
