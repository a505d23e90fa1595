"""A run's findings in the terminal. They are the ones that its page and its JSON give."""

import math

import pandas as pd

from treemelt.analysis.advice import Advice, Recommendation
from treemelt.analysis.examples import Example
from treemelt.analysis.findings import RunFindings, SliceFindings
from treemelt.analysis.measured_run import Slice
from treemelt.analysis.phases import phases
from treemelt.analysis.unavailable import Unavailable
from treemelt.cli.printing import line, table
from treemelt.reporting import advice_words
from treemelt.reporting.design_words import mix_note, portion_note
from treemelt.reporting.language_words import language_note, parser_note
from treemelt.reporting.opening import visible_blanks
from treemelt.reporting.wording import degrees, excerpt, percent, ranged

_ROWS = 25  # of each kind
_SHARES = {"fluent_rate": "fluent", "loop_rate": "looping", "melt_rate": "melted"}
_SHARES |= {"unjudged_rate": "unjudged", "confusion_rate": "confused", "accuracy": "accuracy"}
_MEANS = {
    "entropy": "entropy",
    "repetition": "repetition",
    "distinct_2": "distinct-2",
    "sentence_length": "sentence length",
    "parser_confidence": "parser confidence",
}


def example_texts(examples: list[Example]) -> None:
    for example in examples:
        mark = {True: " [right]", False: " [wrong]", None: ""}[example.correct]
        if example.strays:
            mark += " [wrong language]"
        text = " ".join(visible_blanks(example.text).split())
        line(f"  >{mark} {excerpt(text, 160, from_end=example.correct is not None)}")


def recommendation(advice: Advice, label: str, examples: bool = False) -> None:
    answer, explanation = advice.answer, advice_words.explain(advice)
    if isinstance(answer, Recommendation):
        span = f" ({answer.low:g} to {answer.high:g})" if answer.low < answer.high else ""
        scope = advice_words.with_sampler(advice) + advice_words.only_languages(advice)
        line(f"{label}: use T = {answer.x:g}{span}{scope}. {explanation}")
        if examples:
            example_texts(answer.examples)
    else:
        line(f"{label}: no recommendation. {explanation}")
    for name, group in advice.groups.items():
        recommendation(group, f"  group {name}")


def _means(part: Slice, name: str) -> pd.DataFrame:
    """A row for each of a sweep's points, or one row that goes by `name`."""
    grid = part.design.grid
    rows = pd.DataFrame(index=[f"{x:g}" if len(part.grid) > 1 and x == x else name for x in grid])
    for measure, heading in (_SHARES | _MEANS).items():
        if measure in part.measures:
            values = part.curve(measure).value
            shares = ["" if math.isnan(value) else percent(value) for value in values]
            rows[heading] = shares if measure in _SHARES else values
    return rows.iloc[:: max(math.ceil(len(rows) / _ROWS), 1)]


def _overview(found: RunFindings, main: SliceFindings) -> pd.DataFrame:
    """The main source by temperature, then the sources that have none, then the human reference."""
    parts = {name: own.part for name, own in found.slices.items()}
    shown = {n: p for n, p in parts.items() if p is main.part or len(p.grid) < 2}
    rows = pd.concat([_means(part, name) for name, part in (shown | dict(main.references)).items()])
    rows = rows.fillna({heading: "" for heading in _SHARES.values() if heading in rows})
    for rare in ("unjudged", "confused"):
        if rare in rows and rows[rare].isin(["", "0%"]).all():
            rows = rows.drop(columns=rare)
    rows = rows.dropna(axis="columns", how="all")  # such as grammar, outside English
    return rows.reset_index(names="T" if len(main.part.grid) > 1 else "source")


def _phases(main: SliceFindings) -> None:
    line()
    others = [part for part in main.family.parts if part is not main.part and len(part.grid) > 1]
    for part in [*others[:_ROWS], main.part]:  # the transitions that follow are of the last
        spans = [f"{p.name} from {degrees(p.start)} to {degrees(p.end)}" for p in phases(part)]
        whose = f" with {part.sampler}" if others else ""
        line(f"Phases{whose}: {', '.join(spans) or 'none were found'}.")
    for kind, transition in main.transitions.items():
        place = transition.place
        where = place.reason if isinstance(place, Unavailable) else f"T = {ranged(place, degrees)}"
        line(f"{kind.capitalize()} transition: {where}")


def summary(found: RunFindings) -> None:
    """A short table of means and, for a sweep, its phases, its transitions and the advice."""
    name, main = next(iter(found.slices.items()))
    line(f"{name}, sampler: {main.sampler}")
    if len(parts := main.family.parts) > 1:
        texts = sum(len(part.texts) for part in parts)
        line(f"The run has {texts:,} texts under {len(parts)} samplers. The table is of this one.")
    table(_overview(found, main))
    for note in filter(
        None, (say(main.part) for say in (language_note, parser_note, portion_note, mix_note))
    ):
        line(note)
    if not main.family.varied:
        return
    if len(main.part.grid) > 1:
        _phases(main)
    line()
    human = main.advice["human"]
    if main.headline is not human and (isinstance(human.answer, Unavailable) or human.groups):
        recommendation(human, f"For {advice_words.purpose('human')}")
    for other, own in found.slices.items():
        if own.family.varied:
            whose = "" if own is main else f", {other}"
            recommendation(
                own.headline, f"For {advice_words.purpose(own.headline.goal.name)}{whose}"
            )
    if found.search:
        line(found.search)
