"""A panel: one finding, the views that show it, and its data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from markupsafe import Markup

from treemelt.analysis.evidence import Finding
from treemelt.reporting.figures import Figure


@dataclass
class View:
    label: str = ""
    figures: list[Figure] = field(default_factory=list)
    html: Markup = field(default_factory=Markup)
    key: str | None = None  # under two sliders, their positions, the lower first


@dataclass
class Panel:
    title: str
    finding: str
    views: list[View] = field(default_factory=list)
    method: str = ""
    data: pd.DataFrame | None = None
    control: Literal["select", "slider", "pair"] = "select"
    stops: list[float] = field(default_factory=list)  # the temperatures of a slider
    start: tuple[int, ...] = (0,)
    wide: bool = False
    sets_pair: bool = False  # a click on its figures moves the two sliders of the overlay


def supported(title: str, found: Finding, draw: Callable[[str, Finding], Panel]) -> Panel:
    """The panel, or in its place what the run would need."""
    return Panel(title, found["reason"]) if "reason" in found else draw(title, found)


def number(value: Any) -> str:
    if value is None or pd.isna(value):
        return "unknown"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}".replace("-", "−")


def estimate(found: Any, key: str = "value") -> str:
    bounds = (
        ""
        if pd.isna(found["low"]) or found["low"] == found["high"]
        else f" ({number(found['low'])} to {number(found['high'])})"
    )
    return number(found[key]) + bounds


def nearest(stops: list[float], temperature: float | None) -> int:
    target = 1.0 if temperature is None else temperature
    return min(range(len(stops)), key=lambda index: abs(stops[index] - target))


def slider(
    title: str, finding: str, views: dict[float, View], at: float | None, **fields: Any
) -> Panel:
    stops = list(views)
    if len(stops) == 1:
        return Panel(title, finding, list(views.values()), **fields)
    return Panel(
        title,
        finding,
        list(views.values()),
        control="slider",
        stops=stops,
        start=(nearest(stops, at),),
        **fields,
    )


def trend(rows: Any, what: str) -> str:
    """One sentence on a curve's ends, and on a peak between them where there is a clear one."""
    table = (
        pd.DataFrame(rows)
        .reindex(columns=["temperature", "value", "low", "high"])
        .astype(float)
        .dropna(subset=["temperature", "value"])
    )
    if table.empty:
        return f"{what} has no value here."
    first, last, peak = table.iloc[0], table.iloc[-1], table.loc[table["value"].idxmax()]

    def at(row: Any) -> str:
        return f"{number(row['value'])} at T = {row['temperature']:g}"

    if len(table) == 1:
        return f"{what} is {at(first)}."
    if peak["low"] > max(first["high"], last["high"]):
        return f"{what} peaks at {at(peak)}, and is {at(last)}."
    lowest, highest = (
        table.loc[table["high"].fillna(float("inf")).idxmin()],
        table.loc[table["low"].fillna(-float("inf")).idxmax()],
    )
    if not (last["low"] > first["high"] or last["high"] < first["low"]):
        if not highest["low"] > lowest["high"]:
            return f"{what} shows no clear change: {at(first)} and {at(last)}."
        first, last = sorted((lowest, highest), key=lambda row: row["temperature"])
    return (
        f"{what} {'rises' if last['value'] > first['value'] else 'falls'} from {at(first)} to "
        f"{at(last)}."
    )
