"""A panel per measure, with every source and the human reference."""

import numpy as np
import pandas as pd

from treemelt.reporting import figures
from treemelt.reporting.panel import Panel, View, estimate, trend
from treemelt.reporting.subject import Subject

_TITLES = {
    "entropy": "Entropy rate",
    "self_bleu": "Self-BLEU",
    "gsfm": "Structure frequency (GSFM)",
    "gsfm_adjusted": "GSFM, for its length",
    "gsfm_published": "GSFM as published",
    "mean_graph_distance_adjusted": "Graph distance, for its length",
    "non_word_rate": "Non-word rate",
    "cut_rate": "Share cut at the token limit",
    "distinct_1": "Distinct words",
    "distinct_2": "Distinct word pairs",
    "distinct_3": "Distinct word triples",
}


def _rows(curves: pd.DataFrame, name: str, swept: bool) -> pd.DataFrame:
    return curves[(curves["measure"] == name) & (curves["temperature"].notna() == swept)]


def _levels(name: str, subjects: list[Subject]) -> pd.DataFrame:
    """Rows with no temperature: sources such as people's essays, and the human reference."""
    own = [_rows(s.curves, name, swept=False).assign(source=s.name) for s in subjects]
    reference = pd.DataFrame(
        [row for row in subjects[0].findings["human"] if row["measure"] == name]
    )
    return pd.concat([*own, reference], ignore_index=True).dropna(subset="value")


def measure_panel(name: str, subjects: list[Subject]) -> Panel:
    title = _TITLES.get(name, name.replace("_", " ").capitalize())
    having = [subject for subject in subjects if name in subject.measures]
    if not having:
        return Panel(title, subjects[0].run["declined"][name])
    measure = having[0].measures[name]
    swept = {s.name: rows for s in having if len(rows := _rows(s.curves, name, swept=True))}
    levels = _levels(name, subjects)
    data = pd.concat(
        [*(rows.assign(source=source) for source, rows in swept.items()), levels], ignore_index=True
    )
    own = pd.concat(s.curves[s.curves["measure"] == name] for s in having)
    if own["value"].isna().all():
        return Panel(title, own["reason"].iloc[0])

    if swept:
        source, main = next(iter(swept.items()))
        finding = trend(main, f"For {source}, it" if len(swept) > 1 else "It")
        ends = [data["temperature"].min(), data["temperature"].max()]
        drawn = [figures.series(source.rpartition("/")[2], rows) for source, rows in swept.items()]
        drawn += [figures.level(row["source"], row, ends) for row in levels.to_dict("records")]
        mark = having[0].answer["temperature"] if len(swept) == 1 else None
        figure = figures.lines(
            drawn, "temperature", measure.unit, log="y" * measure.geometric, mark=mark
        )
    else:
        main = levels[:1]
        finding = (
            "; ".join(f"{row['source']}: {estimate(row)}" for row in levels.to_dict("records")[:4])
            + "."
        )
        figure = figures.dots(levels.assign(name=levels["source"]), measure.unit)
    unit = "sentences" if measure.per == "sentence" else "texts"
    over = " or ".join(np.setdiff1d(main["over"].unique(), ["exact"])) or "texts"
    counts = (
        f"{main['n'].sum():,} {unit}, {main['missing'].sum():,} missing; 95% intervals over {over}."
    )
    return Panel(title, finding, [View(figures=[figure])], f"{measure.caption} {counts}", data)
