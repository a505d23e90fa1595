"""Results on standard output. Text from users and models is never markup or a terminal code."""

import math
import sys
from typing import Any

from treemelt.core.plain import to_json
from treemelt.core.text import printable

_ROWS = 25  # of each kind, in a summary
_HEADINGS = {
    "entropy": "entropy",
    "perplexity": "perplexity",
    "repetition": "repetition",
    "distinct_2": "distinct-2",
    "sentence_length": "length",
    "tree_depth": "depth",
    "mean_graph_distance": "distance",
    "parser_confidence": "confidence",
}


def line(text: str = "") -> None:
    print(printable(text))


def document(value: Any) -> None:
    print(to_json(value))


def console() -> Any:
    from rich.console import Console

    return Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000
    )


def cell(value: Any) -> str:
    if isinstance(value, float):
        fixed = value == 0 or 0.01 <= abs(value) < 1e6
        return "" if math.isnan(value) else format(value, ".3f" if fixed else ".3g")
    if isinstance(value, list):
        return ", ".join(f"{token!r} {chance:.3f}" for token, chance in value)
    return "" if value is None else printable(str(value)).replace("\n", "\\n").replace("\t", "\\t")


def table(frame: Any, as_json: bool = False, as_csv: bool = False) -> None:
    if as_json:
        document(frame.to_dict("records"))
    elif as_csv:
        from treemelt.store.export import to_csv

        print(to_csv(frame), end="")
    else:
        columns = []
        for name in frame.columns:
            cells = [cell(name), *map(cell, frame[name].tolist())]
            width = min(max(map(len, cells)), 80)
            align = str.rjust if frame[name].dtype.kind in "fiu" else str.ljust
            columns.append([align(text, width) for text in cells])
        for row in zip(*columns, strict=True):
            print("  ".join(row).rstrip())


def recommendation(answer: dict[str, Any], label: str) -> None:
    if answer["temperature"] is None:
        line(f"{label}: no recommendation. {answer['reason']}")
    else:
        line(
            f"{label}: use T = {answer['temperature']:g} ({answer['low']:g} to "
            f"{answer['high']:g}). {answer['reason']}"
        )
    for name, group in answer.get("groups", {}).items():
        recommendation(group, f"  group {name}")


def _overview(curves: Any, found: dict[str, Any]) -> Any:
    """The main source by temperature, then the texts that have none, then the human reference."""
    import pandas as pd

    def wide(rows: Any, index: str) -> Any:
        return rows.pivot(index=index, columns="measure", values="value")

    swept = curves["temperature"].notna()
    own = wide(curves[swept & (curves["source"] == found["source"])], "temperature")
    own = own.iloc[:: max(math.ceil(len(own) / _ROWS), 1)].rename(index="{:g}".format)
    human = pd.DataFrame(found["sources"][found["source"]]["human"])
    rows = pd.concat([own, wide(curves[~swept], "source")[:_ROWS], wide(human, "source")])
    shown = [name for name in _HEADINGS if name in set(curves["measure"])]
    rows = rows[shown].astype(float).rename(columns=_HEADINGS).round(3)
    return rows.reset_index(names="T" if len(own) else "source")


def summary(run: Any) -> None:
    """A short table of means and, for a sweep, the transitions and the recommended temperature."""
    found, curves = run.findings(), run.curves()
    if found["no_effect"]:
        line(found["no_effect"])
    line(f"{found['source']}, sampler: {found['sampler']}")
    table(_overview(curves, found))
    line()
    swept = list(curves.dropna(subset="temperature")["source"].unique())
    if others := [name for name in swept if name != found["source"]]:
        line(f"The run also has {', '.join(others[:_ROWS])}.")
    if not swept:
        return
    for name, at in found["transitions"].items():
        place = (
            at["reason"]
            if at["temperature"] is None
            else f"T = {at['temperature']:.2f} ({at['low']:.2f} to {at['high'] or 0:.2f})"
        )
        line(f"{name}: {place}")
    recommendation(found["recommendations"]["human"], "For text like a person's")
