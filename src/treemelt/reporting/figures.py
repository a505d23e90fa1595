"""Plotly figures, as the plain data that its script draws."""

from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treemelt.core.text import printable

Figure = dict[str, Any]
COLOURS = ("#c2461b", "#1f5fa0", "#2b7d5b", "#7b4aa3", "#a07a00", "#b03a77", "#17808c", "#555555")
# Each series differs in line and marker too.
DASHES = ("solid", "dash", "dashdot", "longdash", "dot", "longdashdot", "solid", "dash")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross", "star", "triangle-down")
HUMAN_COLOURS, HUMAN_DASHES = ("#3d4650", "#8a929b"), ("dot", "dash")
HEAT = [[0, "#fbf7f0"], [0.5, "#f0a468"], [1, "#7c2408"]]


class Series(NamedTuple):
    name: str
    x: Any
    y: Any
    low: Any = None
    high: Any = None
    n: Any = None
    human: bool = False  # drawn in grey, with no markers


def series(name: str, rows: Any, x: str = "temperature", human: bool = False) -> Series:
    """From rows with `value`, and perhaps `low`, `high` and `n`."""
    table = pd.DataFrame(rows).reindex(columns=[x, "value", "low", "high", "n"]).astype(float)
    x_values, value, low, high, n = table.to_numpy().T
    return Series(name, x_values, value, low, high, None if np.isnan(n).all() else n, human)


def level(name: str, row: dict[str, Any], ends: Sequence[float]) -> Series:
    """A value with no temperature, as a flat line from end to end."""
    return series(name, [row | {"temperature": at} for at in ends], human=True)


def label(text: str) -> str:
    """Plotly reads some HTML in its labels."""
    return escape(printable(text), quote=False)


def _short(values: Any) -> list[float | None]:
    return [
        float(f"{v:.5g}") if np.isfinite(v) else None for v in np.asarray(values, float).tolist()
    ]


def _layout(x_title: str, y_title: str, height: int = 250) -> dict[str, Any]:
    axis = {"zeroline": False, "fixedrange": True, "automargin": True, "gridcolor": "#ebe7e0"}
    return {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 12, "color": "#3d4650"},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "xaxis": axis
        | {
            "title": {"text": label(x_title), "standoff": 4, "font": {"size": 12}},
            "showgrid": False,
            "showline": True,
            "linecolor": "#999",
            "ticks": "outside",
        },
        "yaxis": axis | {"title": {"text": label(y_title), "standoff": 6, "font": {"size": 12}}},
        "legend": {
            "orientation": "h",
            "yanchor": "bottom",
            "y": 1.02,
            "x": 0,
            "font": {"size": 11},
        },
    }


def _band(one: Series, colour: str) -> list[dict[str, Any]]:
    if one.low is None:
        return []
    x, low, high = np.array([one.x, one.low, one.high], float)
    known = np.isfinite(low + high)
    outline = {
        "x": _short([*x[known], *x[known][::-1]]),
        "y": _short([*high[known], *low[known][::-1]]),
    }
    style = {"fill": "toself", "fillcolor": colour, "opacity": 0.16, "mode": "none"}
    return [outline | style | {"hoverinfo": "skip", "showlegend": False, "legendgroup": one.name}]


def lines(
    all_series: Sequence[Series],
    x_title: str,
    y_title: str,
    *,
    log: str = "",
    mark: float | None = None,
) -> Figure:
    """Lines over their intervals. `log` names the logarithmic axes; `mark` is an x to point out."""
    data, counts = [], {True: 0, False: 0}
    for one in all_series:
        index, counts[one.human] = counts[one.human], counts[one.human] + 1
        colours, dashes = (HUMAN_COLOURS, HUMAN_DASHES) if one.human else (COLOURS, DASHES)
        colour = colours[index % len(colours)]
        hover = "%{x}: %{y:.4~g}" + " (%{customdata[0]:.4~g} to %{customdata[1]:.4~g})" * (
            one.low is not None
        )
        columns = [_short(column) for column in (one.low, one.high, one.n) if column is not None]
        line = {
            "name": label(one.name),
            "legendgroup": one.name,
            "x": _short(one.x),
            "y": _short(one.y),
            "mode": "lines" if one.human or len(one.x) > 35 else "lines+markers",
            "line": {
                "color": colour,
                "width": 1.5 if one.human else 2,
                "dash": dashes[index % len(dashes)],
            },
            "marker": {"size": 5, "symbol": SYMBOLS[index % len(SYMBOLS)]},
            "customdata": list(zip(*columns, strict=True)),
            "hovertemplate": hover + ", n = %{customdata[2]}" * (one.n is not None),
        }
        data += [*_band(one, colour), line]
    layout = _layout(x_title, y_title)
    layout["showlegend"] = len(all_series) > 1
    for axis in log:
        layout[f"{axis}axis"] |= {"type": "log", "exponentformat": "SI", "minorloglabels": "none"}
    if mark is not None:
        span = {"x0": mark, "x1": mark, "yref": "paper", "y0": 0, "y1": 1}
        layout["shapes"] = [span | {"type": "line", "line": {"color": "#111", "width": 1}}]
    return {"data": data, "layout": layout}


def dots(rows: Any, x_title: str) -> Figure:
    """A dot and its interval for each row's `name`."""
    table = pd.DataFrame(rows)
    value, low, high = table[["value", "low", "high"]].astype(float).to_numpy().T
    error = {
        "array": _short(high - value),
        "arrayminus": _short(value - low),
        "color": COLOURS[0],
        "width": 0,
    }
    data = {
        "x": _short(value),
        "y": [label(name) for name in table["name"]],
        "mode": "markers",
        "error_x": error,
    }
    layout = _layout(x_title, "", 70 + 20 * len(table))
    layout["yaxis"] |= {"autorange": "reversed", "type": "category", "dtick": 1}
    layout["xaxis"] |= {"zeroline": True}
    return {"data": [data | {"marker": {"color": COLOURS[0], "size": 8}}], "layout": layout}


def bars(names: Sequence[str], values: Sequence[float], x_title: str) -> Figure:
    """Probabilities, each printed beside its bar."""
    data = {"type": "bar", "orientation": "h", "x": _short(values), "marker": {"color": COLOURS[0]}}
    data |= {
        "text": [f"{value:.3f}" for value in values],
        "textposition": "outside",
        "hoverinfo": "skip",
    }
    layout = _layout(x_title, "")
    layout["xaxis"] |= {"range": [0, 1.15]}
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(repr(name)) for name in names]}
    layout["yaxis"] |= ticks | {"autorange": "reversed", "showgrid": False}
    return {"data": [data], "layout": layout}


def heatmap(
    z: Any,
    x: Any,
    y: Any,
    titles: tuple[str, str],
    *,
    limits: tuple[float, float] | None = None,
    errors: Any = None,
) -> Figure:
    data: dict[str, Any] = {
        "type": "heatmap",
        "z": [_short(row) for row in z],
        "x": list(x),
        "y": list(y),
        "colorscale": HEAT,
    }
    data |= {
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hovertemplate": "%{x}, %{y}: %{z:.3~g}<extra></extra>",
    }
    if errors is not None:
        data["customdata"] = [_short(row) for row in errors]
        data["hovertemplate"] = "%{x}, %{y}: %{z:.3~g} ± %{customdata:.2~g}<extra></extra>"
    if limits:
        data |= {"zmin": limits[0], "zmax": limits[1]}
    layout = _layout(*titles, height=340)
    layout["yaxis"] |= {"showgrid": False}
    return {"data": [data], "layout": layout}


def surface(z: Any, grid: Any, z_title: str) -> Figure:
    data = {
        "type": "surface",
        "z": [_short(row) for row in z],
        "x": grid,
        "y": grid,
        "colorscale": HEAT,
        "showscale": False,
    }
    titles = {"xaxis": "first T", "yaxis": "second T", "zaxis": z_title}
    scene: dict[str, Any] = {axis: {"title": {"text": title}} for axis, title in titles.items()}
    scene |= {
        "camera": {"eye": {"x": -1.5, "y": -1.6, "z": 0.9}},
        "aspectratio": {"x": 1, "y": 1, "z": 0.7},
    }
    return {"data": [data], "layout": _layout("", "", 340) | {"scene": scene}}
