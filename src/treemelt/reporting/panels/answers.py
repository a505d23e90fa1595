"""The evidence behind the phases and the recommendations."""

import numpy as np

from treemelt.analysis.advice import Advice, Recommendation
from treemelt.analysis.phases import state_shares
from treemelt.reporting import advice_words, figures
from treemelt.reporting.figures import Chart, Series
from treemelt.reporting.panel import Panel, View, slug, supported
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.wording import count, percent, ranged
from treemelt.stats.curve import Curve, Point
from treemelt.stats.intervals import Estimate

_STATE_STYLES = {"fluent": 4, "looping": 1, "melted": 0, "unjudged": 7}  # as in the strip
_IN_LANGUAGE = "fluent, coherent, in the language"  # quality, short enough for an axis


def states(view: SourceView) -> Panel:
    title, shares = "The state of the texts", state_shares(view.part)
    if not len(fluent := shares["fluent"]):
        return Panel(
            title, reason="Every request failed, so there is no text. Run the command again."
        )
    drawn = [
        figures.series(state, curve, style=_STATE_STYLES[state])
        for state, curve in shares.items()
        if curve.value.any()
    ]
    best = int(fluent.value.argmax())
    finding = "No text could be judged fluent."
    if fluent.value[best]:
        finding = (
            f"The share of fluent texts reaches {ranged(fluent.at(best), percent)}, "
            f"first at T = {fluent.x[best]:g}."
        )
    chart = figures.lines(drawn, "temperature", "share of texts", mark=view.recommended, share=True)
    method = (
        "Each text is judged by what it says. A temperature is looping or melted where half of "
        f"its texts or more are. {count(fluent.n.sum(), 'text')}; 95% intervals over {fluent.over}."
    )
    return Panel(title, [View(finding, chart)], method, name="states")


def _frontier(fluent: Curve, variety: Curve, at: float, has_strays: bool) -> View | None:
    """The share of fluent texts against their variety, with a point for each temperature."""
    fluent = fluent.known().take(np.isin(fluent.known().x, variety.known().x))
    if at not in fluent.x:
        return None
    across, index = variety.value[np.isin(variety.x, fluent.x)], fluent.x.tolist().index(at)
    path = Series(
        _IN_LANGUAGE if has_strays else "share of fluent, coherent texts", across, fluent.value
    )
    table, figure = figures.lines([path], "distinct word pairs", path.name, share=True)
    figure["layout"]["xaxis"]["tickformat"] = "~%"
    figure["data"][-1] |= {
        "text": [f"{x:g}" for x in fluent.x],
        "hovertemplate": "T = %{text}<extra></extra>",
    }
    figures.point_out(figure, across[index], fluent.value[index], f"T = {at:g}")
    good = "fluent, coherent and in the right language" if has_strays else "fluent and coherent"
    finding = (
        f"At T = {at:g}, {percent(fluent.value[index])} of texts are {good}, and "
        f"{percent(across[index])} of their word pairs are distinct."
    )
    return View(finding, Chart(table.assign(temperature=fluent.x), figure), "against variety")


def _recommendation(advice: Advice) -> Panel:
    title, answer = f"For {advice_words.purpose(advice.goal.name)}", advice.answer
    explanation, curve = advice_words.explain(advice), advice.curve
    name = slug(f"goal {advice.goal.name}")
    if curve is None or not isinstance(answer, Recommendation):
        return Panel(title, reason=str(explanation), name=name)
    heading, share = advice_words.quantity(advice), advice.goal.name not in ("human", "turn")
    if advice.goal.name == "diverse" and advice.has_strays:
        heading = _IN_LANGUAGE
    drawn = [figures.series(heading, curve)]
    table, figure = figures.lines(drawn, "temperature", heading, mark=answer.x, share=share)
    chart = Chart(table.assign(ruled_out=table["temperature"].map(advice.obstacles)), figure)
    place = Estimate(answer.x, answer.low, answer.high)
    finding = (
        f"Use T = {ranged(place, '{:g}'.format)}{advice_words.with_sampler(advice)}"
        f"{advice_words.only_languages(advice)}: "
        f"{advice_words.value_words(advice, answer)}."
    )
    quoted: dict[str, Estimate | float] = {"temperature to use": place}
    if advice.contenders:
        quoted |= answer.condition.sampler.settings
    views = [View(finding, chart, "against temperature", quoted)]
    if advice.variety is not None and (
        frontier := _frontier(curve, advice.variety, answer.x, advice.has_strays)
    ):
        views.append(frontier)
    method = f"{explanation} {count(curve.n.sum(), 'text')}; 95% intervals over {curve.over}."
    return Panel(title, views, method, name=name)


def recommendations(view: SourceView) -> list[Panel]:
    """The goal at the top of the page comes first."""
    found = view.findings
    ordered = sorted(found.advice.values(), key=lambda advice: advice is not found.headline)
    return [_recommendation(advice) for advice in ordered]


def _distinguishability(title: str, points: list[Point]) -> Panel:
    curve, best = Curve.of_points(points), min(points, key=lambda point: point.value)
    claim = "Yes" if len(points) == 1 else "Yes, at every temperature"
    if not (curve.low > 0.5).all():
        claim = "Perhaps not"
    heading, where = "pairs sorted rightly (AUROC)", ""
    if len(points) == 1:
        rows = [{"name": "these texts"} | best.estimate._asdict()]
        rows.append({"name": "a coin toss", "value": 0.5, "grey": True})
        chart = figures.dots(rows, heading, share=True)
    else:
        where = f"at T = {best.x:g}, where it does worst, "
        chance = Series("a coin toss", curve.x[[0, -1]], [0.5, 0.5], grey=True)
        drawn = [figures.series("these texts", curve), chance]
        chart = figures.lines(drawn, "temperature", heading, share=True)
    finding = (
        f"{claim}: {where}a classifier tells this text from a person's "
        f"{ranged(best, percent)} of the time."
    )
    method = (
        "A classifier on syntax, repetition and word variety is tested on texts that it has not "
        "seen. A difference of subject or genre helps it too. "
        f"{count(curve.n.sum(), 'distinct text')}; 95% intervals."
    )
    return Panel(title, [View(finding, chart)], method, name="distinguishability")


def distinguishability(view: SourceView) -> Panel:
    found = view.findings.details.distinguishability
    return supported("Can it be told from human text?", found, _distinguishability)
