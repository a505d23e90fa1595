"""One step's distribution, heat capacity, correlations and displacement."""

from typing import Any

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Finding, spaced
from treemelt.reporting import figures
from treemelt.reporting.figures import Series
from treemelt.reporting.panel import Panel, View, estimate, slider, supported, trend
from treemelt.reporting.subject import Subject


def _band(name: str, x: Any, found: Finding, human: bool = False) -> Series:
    return Series(name, x, found["value"], found["low"], found["high"], human=human)


def _rows(cells: list[Finding], key: str) -> list[Finding]:
    return [
        {"temperature": cell["temperature"], "n": cell["n"]} | cell[key]
        for cell in cells
        if key in cell
    ]


def _table(cells: list[Finding], keys: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        [{"quantity": name} | row for key, name in keys.items() for row in _rows(cells, key)]
    )


def _counts(cells: list[Finding]) -> str:
    return (
        f"{sum(c['n'] for c in cells):,} texts, {sum(c['missing'] for c in cells):,} left out; "
        "95% intervals."
    )


def _next_token(title: str, found: Finding) -> Panel:
    first, grid = found["prompts"][0], found["temperatures"]
    shown = spaced(np.arange(len(grid)))
    views = {
        grid[i]: View(figures=[figures.bars(first["tokens"], first["top"][i], "probability")])
        for i in shown
    }
    data = pd.DataFrame(
        first["top"], pd.Index(grid, name="temperature"), first["tokens"]
    ).reset_index(allow_duplicates=True)
    finding = (
        f"At T = {grid[-1]:g}, the {len(first['tokens'])} likeliest tokens keep "
        f"{sum(first['top'][-1]):.1%} of the probability."
    )
    return slider(
        title,
        finding,
        views,
        1.0,
        method=f"Exact, before any truncation, after the prompt “{first['prompt']}”.",
        data=data,
    )


def _one_step(title: str, found: Finding) -> Panel:
    grid, prompts = found["temperatures"], found["prompts"]
    units = {"entropy": "entropy, nats", "energy": "energy, nats", "heat_capacity": "heat capacity"}
    views = [
        View(
            unit,
            [
                figures.lines(
                    [Series(p["prompt"][-24:], grid, p[key]) for p in prompts], "temperature", unit
                )
            ],
        )
        for key, unit in units.items()
    ]
    peaks = [grid[int(np.argmax(prompt["heat_capacity"]))] for prompt in prompts]
    data = pd.concat(
        pd.DataFrame({"prompt": p["prompt"], "temperature": grid} | {key: p[key] for key in units})
        for p in prompts
    )
    method = (
        f"Exact, for the first token after each of {len(prompts)} prompts. "
        "That peak is not a good temperature to use."
    )
    return Panel(
        title,
        "One step's heat capacity is highest at T = "
        f"{', '.join(f'{at:g}' for at in sorted(set(peaks)))}.",
        views,
        method,
        data,
    )


def _heat_capacity(title: str, found: Finding) -> Panel:
    table = pd.DataFrame(found["curve"])
    figure = figures.lines([figures.series("", table)], "temperature", "dE/dT per token")
    method = (
        "From the covariance of a text's energy with its score; it can be negative. "
        f"{_counts(found['curve'])}"
    )
    return Panel(title, trend(table, "It"), [View(figures=[figure])], method, table)


def _word_classes(title: str, found: Finding) -> Panel:
    cells = found["temperatures"]
    integral, some = _rows(cells, "integral"), [cells[i] for i in spaced(np.arange(len(cells)), 4)]
    views = [
        View(
            "integral",
            [
                figures.lines(
                    [figures.series("", integral)], "temperature", "integrated correlation"
                )
            ],
        )
    ]
    for key, name, x_title, unit in (
        ("by_distance", "by distance", "words apart", 1),
        ("spectrum", "power spectrum", "cycles per word", 1 / found["words"]),
    ):
        drawn = [
            _band(f"T = {c['temperature']:g}", np.arange(len(c[key]["value"])) * unit, c[key])
            for c in some
        ]
        views.append(
            View(name, [figures.lines(drawn, x_title, "covariance" if unit == 1 else "power")])
        )
    method = (
        f"Covariance of word classes over the first {found['words']} words, within each prompt. "
        f"{_counts(cells)}"
    )
    return Panel(title, trend(integral, "Their integral"), views, method, pd.DataFrame(integral))


def _matrices(title: str, found: Finding) -> Panel:
    cells, views = found["temperatures"], {}
    for cell in (cells[i] for i in spaced(np.arange(len(cells)), 11)):
        positions = range(1, len(cell["matrix"]) + 1)
        figure = figures.heatmap(
            cell["matrix"], positions, positions, ("position", "position"), limits=(0, 1)
        )
        figure["layout"]["height"] = 250
        views[cell["temperature"]] = View(figures=[figure])
    rows = _rows(cells, "position_correlation")
    method = (
        f"Mean Pearson correlation of the {found['layer']} embeddings at two positions. "
        f"{_counts(cells)}"
    )
    return slider(
        title,
        trend(rows, "Between positions, it"),
        views,
        0.0,
        method=method,
        data=pd.DataFrame(rows),
    )


def _replicas(title: str, found: Finding) -> Panel:
    cells, names = (
        found["temperatures"],
        {"replica_correlation": "correlation", "replica_overlap": "same token"},
    )
    if not _rows(cells, "replica_overlap"):
        return Panel(title, "This needs two texts or more for each prompt. Raise --samples.")
    figure = figures.lines(
        [figures.series(name, _rows(cells, key)) for key, name in names.items()],
        "temperature",
        "between replicates",
    )
    paired = [cell for cell in cells if "replica_displacement" in cell]
    apart = [
        _band(
            f"T = {paired[i]['temperature']:g}",
            np.arange(1, found["tokens"] + 1),
            paired[i]["replica_displacement"],
        )
        for i in spaced(np.arange(len(paired)), 4)
    ]
    views = [
        View("against temperature", [figure]),
        View("along the text", [figures.lines(apart, "position", "squared distance")]),
    ]
    method = (
        f"Two texts of one prompt, position by position, over {found['tokens']} tokens. "
        f"{_counts(cells)}"
    )
    return Panel(
        title,
        trend(_rows(cells, "replica_correlation"), "Their correlation"),
        views,
        method,
        _table(cells, names),
    )


def _displacement(title: str, found: Finding) -> Panel:
    cells, lags, views = found["temperatures"], found["lags"], {}
    for cell in cells:
        drawn = [
            _band("summed walk", lags, cell["walk"]),
            _band("embeddings", lags, cell["displacement"]),
        ]
        drawn += [
            _band(f"{name} null", lags, cell[f"{name}_walk"], human=True)
            for name in ("shuffled", "markov")
        ]
        views[cell["temperature"]] = View(
            figures=[figures.lines(drawn, "tokens apart", "squared displacement", log="xy")]
        )
    excess = pd.DataFrame(_rows(cells, "exponent_over_markov")).astype(float)
    middle = min(cells, key=lambda cell: abs(cell["temperature"] - 1))
    finding = (
        f"At T = {middle['temperature']:g} the walk's exponent is "
        f"{estimate(middle['walk_exponent'])}; it differs "
        f"from a Markov chain's at {((excess['low'] > 0) | (excess['high'] < 0)).sum()} of "
        f"{len(cells)} temperatures."
    )
    names = {
        key: key
        for key in (
            "displacement_exponent",
            "walk_exponent",
            "exponent_over_shuffled",
            "exponent_over_markov",
        )
    }
    method = (
        "Embeddings are bounded, so their displacement saturates; their running sum does not. "
        f"An exponent of 1 is diffusion. {_counts(cells)}"
    )
    return slider(title, finding, views, 1.0, method=method, data=_table(cells, names))


def physics(subject: Subject) -> list[Panel]:
    found = subject.findings
    return [
        supported("The next token", found["next_token"], _next_token),
        supported("One step, exactly", found["next_token"], _one_step),
        supported("Heat capacity of whole texts", found["heat_capacity"], _heat_capacity),
        supported("Correlation between positions", found["embeddings"], _matrices),
        supported("Correlation between replicates", found["embeddings"], _replicas),
        supported("Displacement along a text", found["embeddings"], _displacement),
        supported("Word-class correlations", found["word_class_correlations"], _word_classes),
    ]
