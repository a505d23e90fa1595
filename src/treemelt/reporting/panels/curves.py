"""A panel per measure, with every source and the human reference."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, starmap
from typing import NamedTuple

import numpy as np

from treemelt.analysis.comparison import Difference
from treemelt.analysis.curves import NO_VALUE
from treemelt.analysis.languages import why_unfit, why_unmeasured
from treemelt.analysis.measured_run import Slice
from treemelt.analysis.syntax.conventions import why_trees_differ
from treemelt.measures.indices.measures import RATE_UNIT
from treemelt.measures.measure import Measure
from treemelt.reporting import figures
from treemelt.reporting.glossary import terms
from treemelt.reporting.panel import Panel, View
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.wording import (
    Course,
    Show,
    claimed,
    clearly_apart,
    compared,
    count,
    course,
    listed,
    percent,
    ranged,
    rounded,
    sentence,
    telling_apart,
)
from treemelt.stats.curve import Curve
from treemelt.stats.intervals import Estimate

SENTIMENTS = ("negative_sentiment", "neutral_sentiment", "positive_sentiment")
# These change with the length of a text alone, so they compare only texts of like length.
_LENGTH_BOUND = ("repetition", "word_variety", "compression_ratio", "text_length")
_LIKE_LENGTH = 2  # the largest ratio of median lengths
_AS_IN_THE_TABLE = " The verdict is the opening table's, and allows for all the measures compared."
_TESTED_ALONE = " This measure is tested alone; `treemelt compare` allows for all the others."


class Line(NamedTuple):
    """A source that was swept."""

    name: str
    curve: Curve
    style: int


class Level(NamedTuple):
    """A source with one temperature or none. A human reference has no style, and is grey."""

    name: str
    estimate: Estimate
    style: int | None


def _is_share(measure: Measure) -> bool:
    return measure.share or measure.unit.partition(" ")[0] in ("share", "probability")


def _show(measure: Measure) -> Show:
    return percent if _is_share(measure) else rounded


def _what(measure: Measure) -> str:
    """The subject of a sentence about a measure, which for a rate says what it is counted in."""
    what = terms(measure.name).what
    if measure.unit == RATE_UNIT:
        return (
            f"the {what} {RATE_UNIT}"
            if what.endswith(" rate")
            else f"the rate of {what} {RATE_UNIT}"
        )
    return what


def _applies(name: str, part: Slice) -> bool:
    """Texts with no prompt are unrelated, so a measure of one prompt's samples is not of them."""
    if name not in part.measures:
        return False
    return part.measures[name].per != "set" or bool(part.texts["prompt"].notna().any())


def _comparable(name: str, parts: list[Slice]) -> bool:
    if name not in _LENGTH_BOUND:
        return True
    lengths = [part.texts["text_length"].median() for part in parts]
    return bool(max(lengths) <= _LIKE_LENGTH * min(lengths))


def _lines_and_levels(name: str, views: list[SourceView]) -> tuple[list[Line], list[Level]]:
    """Whatever has a value of the measure: every source, and then the references."""
    references, lines, levels = views[0].findings.references, [], []
    for style, view in enumerate(views):
        if _applies(name, view.part):
            distinct = sum(other.short_name == view.short_name for other in views) == 1
            label = view.short_name if distinct else view.name
            label = f"your {label}" if label in references else label
            curve = view.part.curve(name)
            if view.swept and len(curve.known()):
                lines.append(Line(label, curve, style))
            elif not view.swept:
                levels.append(Level(label, curve.at(0), style))
    for label, reference in references.items():
        alike = _comparable(name, [views[0].part, reference])
        if name in reference.measures and name != "cut_rate" and alike:
            levels.append(Level(label, reference.curve(name).at(0), None))
    return lines, [level for level in levels if np.isfinite(level.estimate.value)]


def _against_temperature(measure: Measure, lines: list[Line]) -> str:
    show, words = _show(measure), terms(measure.name)
    up, down = (change and f"Hotter text {change}" for change in (words.more, words.less))
    courses = [course(line.curve, show, measure.geometric) for line in lines]
    if len(lines) == 1:
        return claimed(courses[0], _what(measure), up, down)
    nearest = [min(line.curve.known().points(), key=lambda p: abs(p.x - 1)) for line in lines]
    same = len({point.x for point in nearest}) == 1
    write = telling_apart((point.value for point in nearest), show)
    values = [
        (at.value, f"{write(at.value)} for {line.name}{'' if same else f' at T = {at.x:g}'}")
        for line, at in zip(lines, nearest, strict=True)
    ]
    what = f"at T = {nearest[0].x:g}, {_what(measure)}" if same else _what(measure)
    agree = len({one.direction for one in courses}) == 1
    return claimed(
        Course(courses[0].direction if agree else 0, f"is {compared(values)}"), what, up, down
    )


def _contrast(name: str, levels: list[Level]) -> str:
    """What the first source does that every reference clearly does not, if anything."""
    human = [level.estimate for level in levels if level.style is None]
    if not human or levels[0].style is None:
        return ""
    own = levels[0].estimate
    sides = {np.sign(own.value - other.value) * clearly_apart([own, other]) for other in human}
    if sides == {1}:
        return terms(name).more
    return terms(name).less if sides == {-1} else ""


def contrasts(names: tuple[str, ...], view: SourceView) -> Iterator[str]:
    return filter(None, (_contrast(name, _lines_and_levels(name, [view])[1]) for name in names))


def _beside_human(measure: Measure, levels: list[Level]) -> str:
    own, *human = levels
    write = telling_apart((one.estimate.value for one in levels), _show(measure))
    finding = f"{_what(measure)} is {ranged(own.estimate, write)}"
    if not own.estimate.low < own.estimate.high:
        finding += ", with too few distinct texts for an interval"
    if human:
        finding += f", against {listed(f'{write(h.estimate.value)} in {h.name}' for h in human)}"
    contrast = _contrast(measure.name, levels)
    return sentence(f"this text {contrast}: {finding}" if contrast else finding)


def _beside_each_other(
    measure: Measure, own: list[Level], comparable: bool, tested: Difference | None
) -> str:
    """`tested` is the measure's row of the opening table, whose verdict this repeats."""
    words = terms(measure.name)
    write = telling_apart((one.estimate.value for one in own), _show(measure))
    values = [(one.estimate.value, f"{write(one.estimate.value)} for {one.name}") for one in own]
    finding = f"{_what(measure)} is {compared(values)}"
    if not comparable:
        return sentence(f"the texts differ too much in length to compare: {finding}")
    lowest, *_, highest = sorted(own, key=lambda one: one.estimate.value)
    if tested is None:
        clear = clearly_apart([one.estimate for one in own])
    else:
        clear = tested.verdict in ("better", "worse", "higher", "lower")
        if clear and (tested.b > tested.a) != (highest is own[1]):
            return sentence(f"{finding}, but the order is reversed among texts with a counterpart")
        if tested.reason:
            return f"{sentence(finding)} {tested.reason}"
    if not clear:
        return sentence(f"{finding}, which is no clear difference")
    if words.more:
        return f"Text from {highest.name} {words.more} than that from {lowest.name}: {finding}."
    return f"Higher for {highest.name} than for {lowest.name}: {finding}."


def _counts(measure: Measure, views: list[SourceView]) -> str:
    curves = [view.part.curve(measure.name) for view in views if _applies(measure.name, view.part)]
    noun = "sentence" if measure.per == "sentence" and not measure.by_words else "text"
    counted = count(sum(curve.n.sum() for curve in curves), noun)
    if missing := sum(curve.missing.sum() for curve in curves):
        counted += f", {missing:,} left out"
    if not all(view.part.in_portion(measure.reads).all() for view in views):
        counted += ", from a random portion of the texts"
    return f"{counted}; 95% intervals over {' or '.join(sorted({c.over for c in curves}))}."


def measure_panel(name: str, views: list[SourceView]) -> Panel:
    words = terms(name)
    measure = next((v.part.measures[name] for v in views if name in v.part.measures), None)
    if measure is None:
        reason = next(v.part.declined[name] for v in views if name in v.part.declined)
        return Panel(words.title, reason=reason, name=name)
    lines, levels = _lines_and_levels(name, views)
    own = [one for one in levels if one.style is not None]
    if not any(_applies(name, view.part) for view in views):
        reason = "This compares texts of one prompt, and these have none. Add a prompt column."
        return Panel(words.title, reason=reason, name=name)
    if not (lines or own):
        reason = why_unmeasured(views[0].part, name) or NO_VALUE[measure.per]
        return Panel(words.title, reason=reason, name=name)

    pairs = combinations([view.part for view in views], 2)
    unlike = (
        next(filter(None, starmap(why_trees_differ, pairs)), None) if measure.reads_trees else None
    )
    axis, share = words.axis or measure.unit or words.title, _is_share(measure)
    tested = (views[-1].differences or {}).get(name)
    if lines:
        finding = _against_temperature(measure, lines)
        places = np.concatenate([line.curve.known().x for line in lines])
        ends = [places.min(), places.max()]
        drawn = [figures.series(line.name, line.curve, style=line.style) for line in lines]
        drawn += [figures.level(one.name, one.estimate, ends, one.style) for one in levels]
        mark = views[0].recommended if sum(view.swept for view in views) == 1 else None
        log = "y" if measure.geometric else ""
        chart = figures.lines(drawn, "temperature", axis, log=log, mark=mark, share=share)
    else:
        if len(own) > 1:
            comparable = _comparable(name, [view.part for view in views])
            finding = _beside_each_other(measure, own, comparable, tested)
        else:
            finding = _beside_human(measure, levels)
        rows = [
            {"name": one.name, "grey": one.style is None} | one.estimate._asdict() for one in levels
        ]
        chart = figures.dots(rows, axis.removesuffix(", log scale"), share)
    described = lines or own
    if unlike and len(lines) + len(own) > 1:
        finding = f"These cannot be compared. {unlike}"
    elif len(views) > 1 and len(described) == 1:
        finding = f"{finding[:-1]}, for {described[0].name}."
    method = f"{measure.caption} {_counts(measure, views)}"
    for why in dict.fromkeys(why for view in views for why in why_unfit(view.part, name)):
        method += f" {why}"
    if len(own) > 1 and not lines:
        method += _AS_IN_THE_TABLE if tested else _TESTED_ALONE
    references = views[0].findings.references.values()
    if not all(_comparable(name, [views[0].part, reference]) for reference in references):
        method += " Human passages of another length are left out, as length alone changes this."
    return Panel(words.title, [View(finding, chart)], method, name=name)


def sentiment(views: list[SourceView]) -> Panel:
    """The three classes as the views of one panel, which opens on the commonest."""
    panels = [measure_panel(name, views) for name in SENTIMENTS]
    if not all(panel.views for panel in panels):
        return Panel("Sentiment", reason=panels[0].reason)
    each = [replace(panel.views[0], label=panel.name.partition("_")[0]) for panel in panels]
    commonest = int(np.argmax([view.table["value"].mean() for view in each]))
    measure = next(
        v.part.measures[SENTIMENTS[0]] for v in views if SENTIMENTS[0] in v.part.measures
    )
    method = f"A classifier reads the start of each text. {_counts(measure, views)}"
    return Panel("Sentiment", each, method, start=(commonest,))
