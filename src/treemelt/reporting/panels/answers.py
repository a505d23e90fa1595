"""The evidence behind the recommendations."""

import pandas as pd

from treemelt.analysis.evidence import Finding
from treemelt.reporting import figures
from treemelt.reporting.figures import Series
from treemelt.reporting.opening import explanation
from treemelt.reporting.panel import Panel, View, supported
from treemelt.reporting.subject import Subject
from treemelt.reporting.wording import count, degrees, goal_words, percent, ranged, rounded

_HEADINGS = {
    "human": "distance from human text; lower is closer",
    "diverse": "texts that are well formed",
    "turn": "logarithm of the entropy rate",
}


def _why(answer: Finding, table: pd.DataFrame) -> str:
    goal = answer["goal"]
    if goal == "turn":
        return "past it, entropy starts to run away"
    if goal == "human":
        first, here = table.iloc[0], answer["value"]
        since = f", down from {rounded(first['value'])} at T = {first['temperature']:g}"
        since *= int(first["value"] > here)
        return f"the distance from human text is {rounded(here)} there{since}"
    value = percent(answer["value"])
    if goal == "stable":
        return f"two replies share {value} of their {answer['axis'].split()[-1]} there"
    if goal == "diverse":
        return f"{value} of texts are still well formed there"
    return f"{answer['axis']} is {value} there"


def _frontier(table: pd.DataFrame, at: float, heading: str) -> View:
    path = Series("", table["diversity"], table["value"])
    figure = figures.lines([path], "distinct word pairs", heading, share=True)
    figure["layout"]["xaxis"]["tickformat"] = "~%"
    figure["data"][-1] |= {
        "text": [f"{temperature:g}" for temperature in table["temperature"]],
        "hovertemplate": "T = %{text}<extra></extra>",
    }
    for row in table[table["temperature"] == at].dropna(subset="diversity").itertuples():
        figures.point_out(figure, row.diversity, row.value, f"T = {at:g}")
    return View("against variety", [figure])


def _recommendation(answer: Finding, texts: int) -> Panel:
    title, at = f"For {goal_words(answer['goal'])}", answer["temperature"]
    if at is None:
        return Panel(title, answer["reason"])
    table, share = pd.DataFrame(answer["curve"]), answer["goal"] not in ("human", "turn")
    heading = _HEADINGS.get(answer["goal"]) or answer["axis"]
    curve = figures.lines([figures.series("", table)], "temperature", heading, mark=at, share=share)
    views = [View("against temperature", [curve])]
    if "diversity" in table and table["diversity"].notna().any():
        views.append(_frontier(table, at, heading))
    method = " ".join([*explanation(answer), f"{count(texts, 'text')}; 95% intervals."])
    return Panel(
        title,
        f"Use T = {ranged(answer, degrees, 'temperature')}: {_why(answer, table)}.",
        views,
        method,
        table,
    )


def recommendations(subject: Subject) -> list[Panel]:
    """The goal at the top of the page comes first."""
    answers = {subject.answer["goal"]: subject.answer}
    answers = answers | subject.findings["recommendations"] | answers
    return [_recommendation(answer, subject.findings["texts"]) for answer in answers.values()]


def _distinguishability(title: str, found: Finding) -> Panel:
    table = pd.DataFrame(found["curve"])
    best, ends = table.loc[table["value"].idxmin()], table["temperature"].agg(["min", "max"])
    claim = "Yes, at every temperature" if (table["low"] > 0.5).all() else "Perhaps not"
    drawn = [figures.series("model", table), Series("a coin toss", ends, [0.5, 0.5], grey=True)]
    figure = figures.lines(drawn, "temperature", "pairs sorted rightly (AUROC)", share=True)
    return Panel(
        title,
        f"{claim}: at T = {best['temperature']:g}, where it comes closest, a classifier tells its "
        f"text from a person's {ranged(best, percent)} of the time.",
        [View(figures=[figure])],
        "A classifier on syntax, repetition and word variety is fitted at each temperature and "
        "tested on texts that it has not seen. A difference of subject or genre helps it too. "
        f"{count(table['n'].sum(), 'distinct text')}; 95% intervals.",
        table,
    )


def distinguishability(subject: Subject) -> Panel:
    found = subject.findings["distinguishability"]
    return supported("Can it be told from human text?", found, _distinguishability)
