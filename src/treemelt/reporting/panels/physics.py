"""One step's distribution, heat capacity, correlations and displacement."""

from typing import Any

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Finding, spaced
from treemelt.reporting import figures
from treemelt.reporting.figures import Series
from treemelt.reporting.panel import Panel, View, nearest, slider, supported
from treemelt.reporting.subject import Subject
from treemelt.reporting.wording import claimed, count, excerpt, percent, ranged, sentence, trend

_DRAWN = 3  # temperatures that share a figure
_COLD_TO_HOT = (1, 7, 0)  # their styles: blue, grey and red


def _band(name: str, x: Any, found: Finding, **looks: Any) -> Series:
    return Series(name, x, found["value"], found["low"], found["high"], **looks)


def _some(cells: list[Finding], key: str, x: Any) -> list[Series]:
    """The curve `key` at a cold, a middling and a hot temperature."""
    warm = [cell for cell in cells if key in cell and cell["temperature"] > 0] or cells
    return [
        _band(f"T = {warm[i]['temperature']:g}", x, warm[i][key], style=style)
        for i, style in zip(spaced(np.arange(len(warm)), _DRAWN), _COLD_TO_HOT, strict=False)
    ]


def _rows(cells: list[Finding], key: str) -> list[Finding]:
    return [
        {"temperature": cell["temperature"], "n": cell["n"]} | cell[key]
        for cell in cells
        if key in cell
    ]


def _table(cells: list[Finding], numbers: list[str], curves: dict[str, Any]) -> pd.DataFrame:
    """A row for each of a cell's `numbers`, and for each point of its `curves`, given with x."""
    tables = [pd.DataFrame(_rows(cells, key)).assign(quantity=key) for key in numbers]
    tables += [
        pd.DataFrame(row | {"x": x}).astype(float).assign(quantity=key)
        for key, x in curves.items()
        for row in _rows(cells, key)
    ]
    return pd.concat(tables)


def _counts(cells: list[Finding]) -> str:
    missing = sum(cell["missing"] for cell in cells)
    left_out = f", {missing:,} left out" * bool(missing)
    return f"{count(sum(cell['n'] for cell in cells), 'text')}{left_out}; 95% intervals."


def _next_token(title: str, found: Finding) -> Panel:
    first, grid = found["prompts"][0], found["temperatures"]
    views = {
        grid[i]: View(figures=[figures.tokens(first["tokens"], first["top"][i])])
        for i in spaced(np.arange(len(grid)))
    }
    data = pd.DataFrame(
        first["top"], pd.Index(grid, name="temperature"), first["tokens"]
    ).reset_index(allow_duplicates=True)
    cool, hot = (
        f"{percent(sum(first['top'][i]))}{{}} at T = {grid[i]:g}" for i in (nearest(grid, 0.5), -1)
    )
    finding = (
        f"Heat spreads the choice: the {len(first['tokens'])} likeliest tokens get "
        f"{cool.format(' of the probability')}, and {hot.format('')}."
    )
    method = (
        f"The first token after “{excerpt(first['prompt'], 90, from_end=True)}”. "
        "Exact, before any top-k or top-p."
    )
    return slider(title, finding, views, 1.0, method=method, data=data)


def _one_step(title: str, found: Finding) -> Panel:
    grid, prompts = found["temperatures"], found["prompts"]
    units = {
        "heat_capacity": ("heat capacity", "how fast the expected surprise grows with T"),
        "entropy": ("entropy", "entropy of the first token, in nats"),
        "energy": ("energy", "expected surprise of the first token, in nats"),
    }
    views = []
    for key, (name, heading) in units.items():
        drawn = [Series(excerpt(p["prompt"], 22, from_end=True), grid, p[key]) for p in prompts]
        views.append(View(name, [figures.lines(drawn, "temperature", heading)]))
    peaks = sorted({grid[int(np.argmax(prompt["heat_capacity"]))] for prompt in prompts})
    where = f"at T = {peaks[0]:g}" + f" to {peaks[-1]:g}, depending on the prompt" * (
        len(peaks) > 1
    )
    data = pd.concat(
        pd.DataFrame({"prompt": p["prompt"], "temperature": grid} | {key: p[key] for key in units})
        for p in prompts
    )
    return Panel(
        title,
        f"The first token's heat capacity is highest {where}.",
        views,
        f"Exact, for {count(len(prompts), 'prompt')}. The peak is where a little more heat "
        "changes the choice most, and is not a temperature to use.",
        data,
    )


def _heat_capacity(title: str, found: Finding) -> Panel:
    table = pd.DataFrame(found["curve"])
    heading = "how fast surprise per token grows with T"
    figure = figures.lines([figures.series("", table)], "temperature", heading)
    method = (
        "dE/dT, estimated from how samples of one prompt differ, so noise can make it negative. "
        f"A peak marks melting. {_counts(found['curve'])}"
    )
    finding = sentence(f"heat capacity {trend(table).words}")
    return Panel(title, finding, [View(figures=[figure])], method, table)


def _word_classes(title: str, found: Finding) -> Panel:
    cells = found["temperatures"]
    integral = _rows(cells, "integral")
    summed = figures.lines([figures.series("", integral)], "temperature", "summed correlation")
    curves = {
        "by_distance": np.arange(len(cells[0]["by_distance"]["value"])),
        "spectrum": np.arange(len(cells[0]["spectrum"]["value"])) / found["words"],
    }
    apart, spectrum = (_some(cells, key, x) for key, x in curves.items())
    views = [
        View("summed over distance", [summed]),
        View("by distance", [figures.lines(apart, "words apart", "covariance")]),
        View("power spectrum", [figures.lines(spectrum, "cycles per word", "power")]),
    ]
    warm = [row for row in integral if row["temperature"] > 0]  # at T = 0 nothing fluctuates
    method = (
        "How far one word's part of speech predicts later ones, summed over the first "
        f"{found['words']} words: the susceptibility. {_counts(cells)}"
    )
    finding = sentence(f"the summed correlation {trend(warm or integral).words}")
    return Panel(title, finding, views, method, _table(cells, ["integral"], curves))


def _matrices(title: str, found: Finding) -> Panel:
    cells, views, tables = found["temperatures"], {}, []
    for cell in (cells[i] for i in spaced(np.arange(len(cells)), 11)):
        positions = range(1, len(cell["matrix"]) + 1)
        heading, axes = "likeness of the tokens at two positions", ("position", "position")
        figure = figures.heatmap(cell["matrix"], positions, positions, axes, heading, limits=(0, 1))
        views[cell["temperature"]] = View(figures=[figure])
        matrix = pd.DataFrame(cell["matrix"], columns=[f"with_{at}" for at in positions])
        tables.append(matrix.assign(temperature=cell["temperature"], position=positions))
    rows = _rows(cells, "position_correlation")
    up, down = (f"A hotter text's tokens are {how} alike" for how in ("more", "less"))
    return slider(
        title,
        claimed(trend(rows), "the mean correlation", up, down),
        views,
        0.0,
        method=f"Pearson correlation of the {found['layer']} embeddings. A stripe beside the "
        f"diagonal is a loop. {_counts(cells)}",
        data=pd.concat([pd.DataFrame(rows), *tables]),
    )


def _replicas(title: str, found: Finding) -> Panel:
    cells = found["temperatures"]
    names = {"replica_overlap": "same token", "replica_correlation": "correlation"}
    if not (overlap := _rows(cells, "replica_overlap")):
        return Panel(title, "This needs two texts or more for each prompt. Add texts (--samples).")
    drawn = [figures.series(name, _rows(cells, key)) for key, name in names.items()]
    heading, along = "likeness of two samples at one position", np.arange(1, found["tokens"] + 1)
    paired = [cell for cell in cells if "replica_overlap" in cell]
    curves = dict.fromkeys(("replica_displacement", "replica_walk"), along)
    apart, summed = (_some(paired, key, along) for key in curves)
    walk = figures.lines(summed, "position", "squared distance between their running sums")
    views = [
        View("against temperature", [figures.lines(drawn, "temperature", heading)]),
        View("along the text", [figures.lines(apart, "position", "squared distance between them")]),
        View("as two walks", [walk]),
    ]
    up, down = "Hotter samples stay together", "Hotter samples part sooner"
    return Panel(
        title,
        claimed(trend(overlap, percent), "the share of matching tokens", up, down),
        views,
        f"Two samples of one prompt, position by position over {found['tokens']} tokens; the "
        f"correlation is of their embeddings. {_counts(cells)}",
        _table(cells, [*names, "replica_walk_exponent"], curves),
    )


def _displacement(title: str, found: Finding) -> Panel:
    cells, lags = found["temperatures"], found["lags"]
    names = {"walk": "running sum", "displacement": "embeddings"}
    nulls = {"shuffled_walk": "shuffled", "markov_walk": "Markov"}
    drawn = {
        cell["temperature"]: [
            _band(name, lags, cell[key], grey=key in nulls) for key, name in (names | nulls).items()
        ]
        for cell in cells
    }
    every, heading = [one for own in drawn.values() for one in own], "squared distance, log scale"
    views = {
        at: View(figures=[figures.lines(own, "tokens apart", heading, log="xy", beside=every)])
        for at, own in drawn.items()
    }
    middle = cells[nearest(list(drawn), 1.0)]
    own, gap = (
        pd.Series(middle[key], dtype=float) for key in ("walk_exponent", "exponent_over_shuffled")
    )
    pace = (
        "farther than"
        if gap["low"] > 0
        else "less far than"
        if gap["high"] < 0
        else "about as far as"
    )
    finding = (
        f"At T = {middle['temperature']:g} a text wanders {pace} its tokens shuffled: its "
        f"exponent is {ranged(own, '{:.2f}'.format)}, against {own['value'] - gap['value']:.2f}."
    )
    excess = pd.DataFrame(_rows(cells, "exponent_over_markov")).astype(float)
    method = (
        "The running sum of the embeddings is a walk; a random one has an exponent of 1. It "
        "differs from a Markov chain's, which remembers one token, at "
        f"{((excess['low'] > 0) | (excess['high'] < 0)).sum()} of "
        f"{count(len(cells), 'temperature')}. {_counts(cells)}"
    )
    exponents = ["displacement_exponent", "walk_exponent"]
    exponents += ["exponent_over_shuffled", "exponent_over_markov"]
    data = _table(cells, exponents, dict.fromkeys(names | nulls, lags))
    return slider(title, finding, views, 1.0, method=method, data=data)


def next_token(subject: Subject) -> Panel:
    return supported("The next token", subject.findings["next_token"], _next_token)


def physics(subject: Subject) -> list[Panel]:
    found = subject.findings
    return [
        supported("Heat capacity of the first token", found["next_token"], _one_step),
        supported("Heat capacity of whole texts", found["heat_capacity"], _heat_capacity),
        supported("Word-class correlations", found["word_class_correlations"], _word_classes),
        supported("Correlation between positions", found["embeddings"], _matrices),
        supported("Correlation between samples", found["embeddings"], _replicas),
        supported("Displacement along a text", found["embeddings"], _displacement),
    ]
