"""What samplers and shared random numbers show: the phase diagram, frontiers and bifurcations."""

from typing import NamedTuple

import pandas as pd

from treemelt.analysis.across_samplers import below_the_standard
from treemelt.analysis.advice import why_lower_quality
from treemelt.analysis.coherence import incoherent_points, quality
from treemelt.analysis.examples import Example, typical_texts
from treemelt.analysis.frontiers import Frontiers, frontiers
from treemelt.analysis.goals import Goal, quality_share
from treemelt.analysis.languages import confused
from treemelt.analysis.measured_run import Slice, spaced
from treemelt.analysis.phases import prevailing_states
from treemelt.analysis.unavailable import attempt
from treemelt.reporting import figures, opening
from treemelt.reporting.bifurcation import bifurcation_tree, branches
from treemelt.reporting.figures import Chart, Series
from treemelt.reporting.panel import Exhibit, Panel, View, supported
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.templating import render_template
from treemelt.reporting.wording import count, excerpt, percent, ranged
from treemelt.stats.intervals import Estimate

MAX_ROWS, MAX_TREES = 24, 6
_TEXTS_PER_CELL = 2


class _Cell(NamedTuple):
    state: str
    incoherent: bool  # mostly fluent, but many texts are too surprising to make sense
    good: int  # texts that are fluent and coherent, of those
    judged: int
    quality: Estimate  # their share, allowing for which prompts this condition was asked
    recommended: bool
    examples: list[Example]


def _shown_rows(view: SourceView) -> list[int]:
    """The samplers that did best and those best sampled, in the order of their settings."""
    parts, contenders = view.findings.family.parts, view.findings.headline.contenders
    best = {one.sampler for one in contenders[:MAX_ROWS]}
    # In a search, the most texts at one temperature go to its choice and to the stack's defaults.
    best |= {one.sampler for one in sorted(parts, key=lambda p: -p.x.value_counts().max())[:2]}

    def settings(index: int) -> tuple[int, list[str], list[float]]:
        own = parts[index].condition(parts[index].grid[0]).sampler.settings
        return len(own), list(own), list(own.values())

    return sorted((n for n, part in enumerate(parts) if part.sampler in best), key=settings)


def phase_diagram(view: SourceView) -> Panel:
    family, answer = view.findings.family, view.recommendation
    joint = family.joint
    states, shares = prevailing_states(joint), quality_share(joint)
    counts = quality(joint).groupby(joint.x).agg(["sum", "count"]).astype(int)
    short = below_the_standard(joint, Goal("diverse"))
    senseless = incoherent_points(joint)
    senseless += [x for x in short if why_lower_quality(joint, x) == "incoherent"]
    every = pd.concat([part.x for part in family.parts]).dropna().sort_values().unique()
    columns = sorted({*spaced(every).tolist(), *([answer.x] if answer else [])})
    rows: dict[str, dict[float, _Cell]] = {}
    for index in _shown_rows(view):
        part = family.parts[index]
        rows[part.sampler] = {
            x: _Cell(
                states[number],
                states[number] == "fluent" and number in senseless,
                counts.loc[number, "sum"],
                counts.loc[number, "count"],
                shares.at(number),
                part is view.part and x == view.recommended,
                typical_texts(part, part.x == x, _TEXTS_PER_CELL),
            )
            for x, number in zip(part.grid.tolist(), family.numbers(index).tolist(), strict=True)
            if x in columns and number in states
        }
    table = pd.DataFrame(
        {"sampler": sampler, "temperature": x, "state": cell.state, "incoherent": cell.incoherent}
        | {"good": cell.good, "judged": cell.judged}
        | cell.quality._asdict()
        for sampler, cells in rows.items()
        for x, cell in cells.items()
    )
    if table.empty:
        return Panel("The phase diagram", reason="Every request failed, so there is no text.")
    fluent = int(((table["state"] == "fluent") & ~table["incoherent"]).sum())
    finding = f"Text is mostly fluent and coherent under {fluent:,} of {len(table):,} conditions."
    html = render_template("phase_diagram.html", rows=rows, columns=columns, opening=opening)
    method = (
        "A cell has the colour of most of its texts' state, and counts those that are fluent and "
        "coherent, out of those judged. The ring marks the recommendation. Choose a cell to read "
        "its texts."
    )
    if confused(joint).any():
        method += " A text that strays into another language counts against its cell."
    if len(rows) < len(family.parts):
        method += f" Of {len(family.parts):,} samplers, these are the best and the most sampled."
    quoted = {"fluent conditions": fluent, "conditions": len(table)}
    views = [View(finding, Exhibit(table, html), quoted=quoted)]
    return Panel("The phase diagram", views, method, name="phase_diagram", width="full")


def frontier_verdict(found: Frontiers) -> str:
    best, others = found.each[0].sampler, len(found.each) - 1
    at = f"at a quality of {percent(found.level)}"
    figure = f"{ranged(found.variety.at(0), percent)} of its word pairs are distinct"
    if not others:
        return f"Only {best} keeps a quality of {percent(found.level)}: there, {figure}."
    if not found.worse:
        return f"The data cannot tell these samplers apart {at}: {best} leads, and {figure}."
    if len(found.worse) == others:
        return f"The most varied sampler {at} is {best}: {figure}, clearly more than any other's."
    return (
        f"Some samplers are clearly less varied {at}: {best} leads, and {figure}, but the data "
        "cannot tell it from those that are drawn solid."
    )


def _frontiers(title: str, found: Frontiers) -> Panel:
    rows = [
        {"name": one.sampler, "grey": one.sampler in found.worse} | found.variety.at(n)._asdict()
        for n, one in enumerate(found.each[:MAX_ROWS])
    ]
    level = {"quality": found.level}
    dots = figures.dots(rows, "distinct word pairs, at equal quality", share=True)

    drawn = found.each[: len(figures.COLOURS)]
    paths = [Series(one.sampler, one.variety.value, one.quality.value) for one in drawn]
    table, figure = figures.lines(
        paths, "distinct word pairs", "share of fluent and coherent texts", share=True
    )
    figure["layout"]["xaxis"]["tickformat"] = "~%"
    for trace, one in zip(reversed(figure["data"]), drawn, strict=False):
        trace["text"] = [f"{x:g}" for x in one.temperatures]
        trace["hovertemplate"] = "T = %{text}"
    curves = Chart(table.assign(temperature=[x for one in drawn for x in one.temperatures]), figure)
    method = (
        "Quality is the share of texts that are fluent, coherent and in the right language. Each "
        "sampler is heated until that falls to one level, and its variety is read there, between "
        "the grid's points. "
        f"Comparisons are simultaneous, with 95% intervals over {found.variety.over}."
    )
    if found.unfinished:
        which = "namely" if len(found.unfinished) == 1 else "such as"
        method += (
            f" Hotter temperatures may give more for {count(len(found.unfinished), 'sampler')}, "
            f"{which} {found.unfinished[0]}, whose quality has not yet fallen that far."
        )
    if found.never:
        method += f" Left out: {count(len(found.never), 'sampler')} never as good as that level."
    views = [
        View(frontier_verdict(found), dots, "at equal quality", level),
        View(
            "Each line follows one sampler over temperature. Higher and further right is better.",
            curves,
            "whole curves",
        ),
    ]
    return Panel(title, views, method, name="quality_and_variety", width="full")


def _tree(texts: pd.DataFrame) -> View:
    by_temperature = texts.set_index("temperature")
    own, prompt = by_temperature["text"].to_dict(), str(texts["prompt"].iloc[0])
    found = branches(own)
    table = pd.DataFrame(
        {"temperature": one.temperatures[0], "shared_words": one.shared_words} for one in found
    )
    finding = "Every temperature writes the same text."
    if len(found) > 1:
        first = found[1]
        after = f"after {count(first.shared_words, 'word')}" if first.shared_words else "at once"
        finding = f"The first branch is at T = {first.temperatures[0]:g}: it leaves {after}."
    html = bifurcation_tree(own, prompt, by_temperature["state"].to_dict())
    return View(finding, Exhibit(table, html), excerpt(prompt, 50, from_end=True))


def bifurcations(part: Slice) -> Panel:
    texts = part.texts[part.written & part.x.isin(spaced(part.grid))]
    first = texts[texts["replicate"] == texts.groupby("prompt")["replicate"].transform("min")]
    trees = [own for _, own in first.groupby("prompt") if own["temperature"].nunique() > 1]
    if not trees:
        return Panel("Where the texts part", reason="No prompt has texts at two temperatures.")
    method = (
        "One replicate of a prompt has the same random numbers at every temperature, so only heat "
        "makes these texts differ. Each starts under the first word at which it leaves a colder "
        "one, and the mark beside it gives its state."
    )
    views = [_tree(own) for own in trees[:MAX_TREES]]
    return Panel("Where the texts part", views, method, name="bifurcations", width="full")


def sampler_panels(view: SourceView) -> list[Panel]:
    """Nothing for a source with one sampler."""
    family = view.findings.family
    if len(family.parts) < 2:
        return []
    found = attempt(lambda: frontiers(family))
    return [phase_diagram(view), supported("Quality against variety", found, _frontiers)]
