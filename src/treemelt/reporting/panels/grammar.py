"""Edit distance, sentence position, constructions and shapes."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from treemelt.analysis.languages import why_unmeasured
from treemelt.analysis.syntax.constructions import Constructions
from treemelt.analysis.syntax.conventions import parsers_of
from treemelt.analysis.syntax.positions import TOO_SHORT, Pattern, Positions, Profile
from treemelt.analysis.syntax.surface import Surface
from treemelt.analysis.syntax.zipf import ZipfFit, rank_frequency
from treemelt.measures import shipped
from treemelt.reporting import figures
from treemelt.reporting.figures import Chart, Series
from treemelt.reporting.glossary import part, terms
from treemelt.reporting.panel import Panel, View, slider, supported
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.wording import (
    count,
    course,
    listed,
    percent,
    ranged,
    sentence,
    telling_apart,
)
from treemelt.stats.curve import Band, Curve, Point
from treemelt.stats.intervals import Estimate, Z
from treemelt.trees.forest import PENN

_AXES = ("one temperature", "the other")
_SCALED = "distance, from 0 (the same) to 1"
_SURFACE_HEIGHT = 420  # pixels
_ALPHA = 0.05
_MOST_DOTS = 12


def _cells(grid: np.ndarray, distances: Band) -> pd.DataFrame:
    columns = dict(zip(_AXES, np.meshgrid(grid, grid), strict=True)) | vars(distances)
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()})


def _distances(cells: pd.DataFrame, what: str) -> str:
    pairs = cells[cells[_AXES[0]] < cells[_AXES[1]]].dropna(subset="value").sort_values("value")
    if pairs.empty:
        return "No two temperatures have sentences of like length."
    write = telling_apart(pairs["value"])
    near, far = (
        f"{ranged(pair, write)} for T = {pair[_AXES[0]]:g} and T = {pair[_AXES[1]]:g}"
        for pair in (pairs.iloc[0], pairs.iloc[-1])
    )
    return sentence(
        f"{what} is {far}" if len(pairs) == 1 else f"{what} ranges from {near} to {far}"
    )


def _surface(title: str, found: Surface) -> Panel:
    forms = [
        ("in edits", found.raw, "edits between two trees", "the mean number of edits"),
        ("allowing for size", found.normalised, _SCALED, "the mean distance"),
        ("sentences of like length", found.like_length, _SCALED, "the mean distance"),
    ]
    views = []
    for label, distances, heading, what in forms:
        cells = _cells(found.grid, distances)
        chart = figures.heatmap(cells, *_AXES, heading, height=_SURFACE_HEIGHT)
        views.append(View(_distances(cells, what), chart, label))
    solid = figures.surface(views[0].table, *_AXES, "edits between two trees", _SURFACE_HEIGHT)
    views.append(View(views[0].finding, solid, "in edits, in 3D"))
    too_large = f"; {found.missing.sum()} more were too large" if found.missing.any() else ""
    method = (
        "Click a cell to overlay a tree from each of its temperatures. Means over "
        f"{count(found.sentences.sum(), 'sentence')}, each from its own text{too_large}; point "
        "at a cell for its 95% interval. Long sentences take more edits, so see the other views."
    )
    return Panel(title, views, method, name="surface", width="half", sets_pair=True)


def _correlation(test: Pattern) -> str:
    return ranged(test, lambda value: f"{round(value, 2) + 0:.2f}".replace("-", "−"))


def _pattern(found: Profile) -> tuple[str, Pattern] | None:
    """The test for a pattern that texts share, and which texts it is of."""
    tests = {"Texts": found.across_prompts, "Texts of one prompt": found.within_prompt}
    return next(((whose, t) for whose, t in tests.items() if isinstance(t, Pattern)), None)


def _by_position(found: Profile) -> Curve:
    return Curve.of_points(
        [Point(row.position, row.value, row.low, row.high, row.n, 0) for row in found.profile]
    )


def _position_view(found: Profile, what: str, chart: Chart, tests: int) -> View:
    """`tests` counts the temperatures, among which the 5% of false patterns is shared."""
    where = "" if np.isnan(found.x) else f"at T = {found.x:g}, "
    finding = sentence(f"{where}{what} {course(_by_position(found), along='sentence {:g}').words}")
    if not (tested := _pattern(found)):
        return View(finding, chart)
    whose, test = tested
    shared = test.p < _ALPHA / tests and test.low > 0
    finding += (
        f" {whose} {'share a' if shared else 'show no clear shared'} pattern, with a correlation "
        f"of {_correlation(test)}."
    )
    return View(finding, chart, quoted={"correlation between two texts": test})


def _positions(view: SourceView, measure: str, title: str, found: dict[str, Positions]) -> Panel:
    if measure not in found:
        return Panel(title, reason=why_unmeasured(view.part, measure) or TOO_SHORT)
    own, words = found[measure], terms(measure)
    if not (profiles := [one for one in own.points if one.profile]):
        return Panel(title, reason="This needs four texts or more with whole sentences. Add texts.")
    human = [
        figures.series(name, _by_position(one), grey=True)
        for name, one in own.human.items()
        if one.profile
    ]
    drawn, views = [figures.series("these texts", _by_position(one)) for one in profiles], {}
    for one, line in zip(profiles, drawn, strict=True):
        chart = figures.lines([line, *human], "sentence number", words.axis, same_scale_as=drawn)
        chart.figure["layout"]["xaxis"]["dtick"] = 1
        views[one.x] = _position_view(one, words.what, chart, len(profiles))
    counted = sum(row.n for one in profiles for row in one.profile)
    method = f"{count(counted, 'whole sentence')}; 95% intervals. "
    if any(map(_pattern, profiles)):
        method += "The test for a shared pattern shuffles each text's first four sentences."
        tests = {name: one.across_prompts for name, one in own.human.items()}
        known = [
            f"{_correlation(t)} in {name}" for name, t in tests.items() if isinstance(t, Pattern)
        ]
        if known:
            method += f" Two human texts correlate by {listed(known)}."
    else:
        method += "To test for a pattern that texts share, add texts of four sentences or more."
    if view.findings.overview.cut > 0:
        method += " Under a token limit, only short sentences come late."
    return slider(title, views, view.recommended, method=method)


def _largest(estimates: dict[str, Estimate], heading: str) -> Chart:
    """The estimates that lie furthest from 0, from the highest to the lowest."""
    rows = [{"name": part(name)} | found._asdict() for name, found in estimates.items()]
    largest = pd.DataFrame(rows).sort_values("value", key=abs, ascending=False)[:_MOST_DOTS]
    return figures.dots(largest.sort_values("value", ascending=False), heading, from_zero=True)


def _gaps_to(source: str, found: Constructions) -> View:
    gaps = {}
    for row in found.rows:
        own, human = row.level, row.human[source]
        gap = own.value - human.value
        below = np.hypot(own.value - own.low, human.high - human.value)
        above = np.hypot(own.high - own.value, human.value - human.low)
        gaps[row.name] = Estimate(gap, gap - below, gap + above)
    name, widest = max(gaps.items(), key=lambda item: abs(item[1].value))
    # The widest of many gaps is flattered by having been chosen, so it needs a wider margin.
    margin = widest.value - widest.low if widest.value > 0 else widest.high - widest.value
    finding = f"The widest gap to {source} is in {part(name)}, at {ranged(widest)} per 100 words"
    if not abs(widest.value) > margin * ndtri(1 - _ALPHA / 2 / len(gaps)) / Z:
        finding += ", and may be chance"
    chart = _largest(gaps, f"more than {source}, per 100 words")
    return View(sentence(finding), chart, f"against {source}")


def _changes(found: Constructions) -> View:
    slopes = {row.name: row.slope for row in found.rows if row.slope}
    chart = _largest(slopes, "change per 100 words, as T rises by 1")
    named = [row for row in found.rows if row.slope and row.name not in ("other", "punctuation")]
    named.sort(key=lambda row: -abs(slopes[row.name].value))
    changes: list[str] = []
    quoted: dict[str, Estimate] = {}
    for trend, word in (("grows", "more"), ("shrinks", "fewer")):
        if clear := {part(row.name): slopes[row.name] for row in named if row.trend == trend}:
            changes.append(f"{word} {listed(list(clear)[:2])}")
            quoted |= dict(list(clear.items())[:2])
    finding = "No kind of word or phrase clearly changes with temperature."
    if changes:
        finding = f"Hotter text has {', and '.join(changes)}."
    undrawn = {name: one for name, one in quoted.items() if name not in set(chart.table["series"])}
    return View(finding, chart, "the largest changes", undrawn)


def _constructions(title: str, found: Constructions) -> Panel:
    texts = count(found.texts, "text")
    if not (sloped := [row for row in found.rows if row.slope]):
        views = [_gaps_to(source, found) for source in found.rows[0].human]
        method = f"Whole sentences of {texts}; 95% intervals."
        reason = "" if views else "This needs human text, parsed as these were. Give --human."
        return Panel(title, views, method, reason, name="constructions")
    views = [_changes(found)]
    for row in sloped:
        name, ends = part(row.name), row.curve.x[[0, -1]].tolist()
        human = [figures.level(source, level, ends) for source, level in row.human.items()]
        drawn = [figures.series("these texts", row.curve), *human]
        chart = figures.lines(drawn, "temperature", f"{name} per 100 words")
        views.append(View(sentence(f"the rate of {name} {course(row.curve).words}"), chart, name))
    method = (
        f"Straight-line fits to {texts}; 95% intervals. A change is named only if it is clear "
        "among all those tested."
    )
    return Panel(title, views, method, name="constructions")


def _zipf(parsers: list[str], title: str, found: ZipfFit) -> Panel:
    drawn = [
        Series("these texts", found.rank, found.share, plain=True),
        Series("Zipf fit", found.rank, found.fitted, grey=True),
    ]
    exponents = {"exponent": found}
    exponent = ranged(found)
    if parsers == [PENN]:  # Wikipedia's shapes are those of the shipped parser.
        wikipedia = rank_frequency(np.array(list(shipped.shape_table().counts.values())))
        drawn.append(Series("Wikipedia", wikipedia.rank, wikipedia.share, grey=True))
        exponents["Wikipedia's exponent"] = wikipedia
        write = telling_apart([found.value, wikipedia.value])
        exponent = f"{ranged(found, write)}; Wikipedia's is {write(wikipedia.value)}"
    heading = "sentences with that shape, log scale"
    chart = figures.lines(drawn, "rank of the shape", heading, log="xy", share=True)
    chart.figure["layout"]["xaxis"]["tickformat"] = "~s"
    finding = (
        f"The commonest shape covers {percent(found.share[0])} of sentences, and the rest fall "
        f"off with an exponent of {exponent}."
    )
    shape = (
        "a tree's top three levels" if PENN in parsers else "the relations of a root's dependents"
    )
    method = (
        f"A shape is {shape}; there are {found.shapes:,} in "
        f"{count(found.sentences, 'distinct sentence')} in all. Zipf's law is "
        f"a straight line here, and the fit misses by at most {percent(found.misfit)} of "
        "sentences. The exponent grows with the amount of text."
    )
    return Panel(title, [View(finding, chart, quoted=exponents)], method, name="zipf")


def surface(view: SourceView) -> Panel:
    title = "How far apart are two temperatures' trees?"
    return supported(title, view.findings.details.surface, _surface)


def structure(view: SourceView) -> list[Panel]:
    found = view.findings.details
    along = {"mean_graph_distance": "Graph distance along a text", "gsfm": "GSFM along a text"}
    return [
        *(
            supported(title, found.positions, partial(_positions, view, measure))
            for measure, title in along.items()
        ),
        supported(
            "Zipf's law of sentence shapes", found.zipf, partial(_zipf, parsers_of(view.part))
        ),
        supported("Kinds of word and phrase", view.findings.constructions, _constructions),
    ]
