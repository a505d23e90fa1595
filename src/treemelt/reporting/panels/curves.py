"""A panel per measure, with every source and the human reference."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from treemelt.measures.measure import Measure
from treemelt.reporting import figures
from treemelt.reporting.glossary import terms
from treemelt.reporting.panel import Panel, View
from treemelt.reporting.subject import Subject
from treemelt.reporting.wording import (
    Show,
    claimed,
    compared,
    count,
    listed,
    percent,
    ranged,
    rounded,
    sentence,
    trend,
)

SENTIMENTS = ("negative_sentiment", "neutral_sentiment", "positive_sentiment")


def _is_share(measure: Measure) -> bool:
    return measure.share or measure.unit.partition(" ")[0] in ("share", "probability")


def _show(measure: Measure) -> Show:
    return percent if _is_share(measure) else rounded


def _rows(name: str, subjects: list[Subject]) -> pd.DataFrame:
    """Every source's rows, then the references'. Those `on_curve` belong to a sweep."""
    human = [row for row in subjects[0].findings["human"] if row["measure"] == name]
    tables = []
    for style, subject in enumerate(subjects):
        own = subject.curves[subject.curves["measure"] == name]
        short = subject.short_name
        label = short if sum(s.short_name == short for s in subjects) == 1 else subject.name
        if any(row["source"] == label for row in human):
            label = f"your {label}"
        on_curve = own["temperature"].notna() & subject.swept
        tables.append(own.assign(source=subject.name, name=label, style=style, on_curve=on_curve))
    references = pd.DataFrame([row | {"name": row["source"], "on_curve": False} for row in human])
    table = pd.concat([*tables, references.dropna(axis=1, how="all")], ignore_index=True)
    return table.assign(grey=table["style"].isna())


def _against_temperature(measure: Measure, curves: pd.DataFrame) -> str:
    show = _show(measure)
    words, each = terms(measure.name), [rows for _, rows in curves.groupby("style")]
    up, down = (change and f"Hotter text {change}" for change in (words.more, words.less))
    trends = [trend(rows, show, measure.geometric) for rows in each]
    if len(each) == 1:
        return claimed(trends[0], words.what, up, down)
    nearest = [rows.loc[(rows["temperature"] - 1).abs().idxmin()] for rows in each]
    same = len({row["temperature"] for row in nearest}) == 1
    places = ["" if same else f" at T = {row['temperature']:g}" for row in nearest]
    values = compared(
        [
            (row["value"], f"{show(row['value'])} for {row['name']}{place}")
            for row, place in zip(nearest, places, strict=True)
        ]
    )
    what = f"at T = {nearest[0]['temperature']:g}, " * same + words.what
    shared = trends[0].direction * (len({one.direction for one in trends}) == 1)
    return claimed(trends[0]._replace(direction=shared, words=f"is {values}"), what, up, down)


def _contrast(name: str, levels: pd.DataFrame) -> str:
    """What the first source does that every reference clearly does not, if anything."""
    own, human = levels.iloc[0], levels[levels["grey"]]
    if own["grey"] or human.empty or not own["low"] < own["high"]:
        return ""
    above, below = (own["low"] > human["high"]).all(), (own["high"] < human["low"]).all()
    return terms(name).more if above else terms(name).less if below else ""


def contrasts(names: tuple[str, ...], subject: Subject) -> Iterator[str]:
    for name in names:
        if name in subject.measures and len(rows := _rows(name, [subject]).dropna(subset="value")):
            yield from filter(None, [_contrast(name, rows)])


def _beside_human(name: str, levels: pd.DataFrame, show: Show) -> str:
    own, human = (levels[levels["grey"] == grey].to_dict("records") for grey in (False, True))
    if len(own) > 1:
        values = compared(
            [(row["value"], f"{show(row['value'])} for {row['name']}") for row in own]
        )
        return sentence(f"{terms(name).what} is {values}")
    finding = f"{terms(name).what} is {ranged(own[0], show)}"
    if human:
        finding += ", against " + listed(f"{show(row['value'])} in {row['name']}" for row in human)
    contrast = _contrast(name, levels)
    return sentence(f"this text {contrast}: {finding}" if contrast else finding)


def _counts(rows: pd.DataFrame, measure: Measure) -> str:
    over = " or ".join(np.setdiff1d(rows["over"].unique(), ["exact"])) or "texts"
    missing = int(rows["missing"].sum())
    counted = count(rows["n"].sum(), "sentence" if measure.per == "sentence" else "text")
    return f"{counted}{f', {missing:,} left out' * bool(missing)}; 95% intervals over {over}."


def _data(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=["name", "style", "on_curve", "grey"])


def measure_panel(name: str, subjects: list[Subject]) -> Panel:
    words = terms(name)
    measure = next((s.measures[name] for s in subjects if name in s.measures), None)
    if measure is None:
        return Panel(words.title, subjects[0].run["declined"][name])
    rows = _rows(name, subjects)
    own, known = rows[~rows["grey"]], rows.dropna(subset="value")
    if own["value"].isna().all():
        return Panel(words.title, own["reason"].iloc[0])

    curves, levels = known[known["on_curve"]], known[~known["on_curve"]]
    axis, share = words.axis or measure.unit or words.title, _is_share(measure)
    if len(curves):
        finding = _against_temperature(measure, curves)
        ends = [curves["temperature"].min(), curves["temperature"].max()]
        drawn = [
            figures.series(part["name"].iloc[0], part, style=int(part["style"].iloc[0]))
            for _, part in rows[rows["on_curve"]].groupby("style")
        ]
        drawn += [
            figures.level(row["name"], row, ends, None if row["grey"] else int(row["style"]))
            for row in levels.to_dict("records")
        ]
        mark = subjects[0].recommended if sum(s.swept for s in subjects) == 1 else None
        log = "y" * measure.geometric
        figure = figures.lines(drawn, "temperature", axis, log=log, mark=mark, share=share)
    else:
        finding = _beside_human(name, levels, _show(measure))
        figure = figures.dots(levels, axis, share)
    if len(subjects) > 1 and own.dropna(subset="value")["style"].nunique() == 1:
        finding = f"{finding[:-1]}, for {known['name'].iloc[0]} alone."
    method = f"{measure.caption} {_counts(own, measure)}"
    return Panel(words.title, finding, [View(figures=[figure])], method, _data(rows))


def sentiment(subjects: list[Subject]) -> Panel:
    """The three classes in one panel, which opens on the one that changes or occurs most."""
    panels = {name: measure_panel(name, subjects) for name in SENTIMENTS}
    tables = {name: panel.data for name, panel in panels.items() if panel.data is not None}
    if not tables:
        return Panel("Sentiment", panels[SENTIMENTS[0]].finding)

    def interest(name: str) -> tuple[bool, float]:
        own = tables[name][tables[name]["source"] == subjects[0].name]
        return bool(trend(own).direction), own["value"].mean()

    order = sorted(tables, key=interest, reverse=True)
    views = [View(name.partition("_")[0], panels[name].views[0].figures) for name in order]
    counts = panels[order[0]].method.split(". ", 1)[1]
    method = f"A classifier reads the start of each text. {counts}"
    return Panel("Sentiment", panels[order[0]].finding, views, method, pd.concat(tables.values()))
