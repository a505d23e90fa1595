"""Edit distance, sentence position, constructions, shapes and confidence."""

from functools import partial

import numpy as np
import pandas as pd

from treemelt.analysis.constructions import rank_frequency
from treemelt.analysis.evidence import Finding
from treemelt.measures import shipped
from treemelt.reporting import figures
from treemelt.reporting.figures import Series
from treemelt.reporting.panel import Panel, View, estimate, number, slider, supported
from treemelt.reporting.subject import Subject

_FORMS = {"raw": "edits", "normalised": "normalised", "like_length": "normalised, like lengths"}


def _surface(title: str, found: Finding) -> Panel:
    grid, views, tables = found["temperatures"], [], []
    for form, name in _FORMS.items():
        value, low, high = (np.array(found[form][key], float) for key in ("value", "low", "high"))
        flat = figures.heatmap(
            value, grid, grid, ("first temperature", "second temperature"), errors=high - value
        )
        views.append(View(name, [flat, figures.surface(value, grid, name)]))
        first, second = np.meshgrid(grid, grid)
        columns = {"first": first, "second": second, "value": value, "low": low, "high": high}
        tables.append(
            pd.DataFrame({key: column.ravel() for key, column in columns.items()}).assign(form=form)
        )
    peak = tables[0].loc[tables[0]["value"].idxmax()]
    return Panel(
        title,
        f"Trees differ most between T = {peak['second']:g} and T = {peak['first']:g}, by "
        f"{estimate(peak)} edits.",
        views,
        f"Mean tree edit distance between {sum(found['sentences']):,} sentences, each from its "
        "own text; "
        f"{sum(found['missing'])} were too large. "
        "Size drives the raw distance, so compare like lengths too. "
        "Click a point to set the two sliders above.",
        pd.concat(tables),
        wide=True,
        sets_pair=True,
    )


def _pattern(name: str, found: Finding) -> str:
    test = found["across_prompts"]
    return (
        f"{name}: too few texts"
        if "reason" in test
        else f"{name}: {estimate(test)}, p = {test['p']:.3f}"
    )


def _positions(subject: Subject, measure: str, title: str, found: Finding) -> Panel:
    own, unit = found[measure], subject.measures[measure].unit
    human = [
        figures.series(name, rows["profile"], "position", human=True)
        for name, rows in own["human"].items()
    ]
    views, finding = {}, "To test for a shared pattern, add texts of four whole sentences or more."
    for cell in own["temperatures"]:
        drawn = [figures.series("these texts", cell["profile"], "position"), *human]
        figure = figures.lines(drawn, "position of the sentence", unit)
        figure["layout"]["xaxis"]["dtick"] = 1
        views[cell["temperature"]] = View(figures=[figure])
    for kind, whose in (("within_prompt", "one prompt"), ("across_prompts", "different prompts")):
        if tests := [cell[kind] for cell in own["temperatures"] if "p" in cell[kind]]:
            shared = sum(test["p"] < 0.05 and test["value"] > 0 for test in tests)
            finding = (
                f"Texts of {whose} share a pattern at {shared} of {len(tests)} temperatures (p < "
                "0.05)."
            )
            if len(views) == 1:
                finding = (
                    f"The profiles of two texts correlate by {estimate(tests[0])}, p = "
                    f"{tests[0]['p']:.3f}."
                )
    data = pd.DataFrame(
        [
            {"temperature": c["temperature"]} | row
            for c in own["temperatures"]
            for row in c["profile"]
        ]
    )
    method = (
        f"Whole sentences only; {int(data.get('n', pd.Series()).sum()):,} of them, with 95% "
        "intervals. The test permutes each text's first four. "
        "Correlation between human texts: "
        f"{'; '.join(_pattern(*pair) for pair in own['human'].items())}."
    )
    return slider(title, finding, views, subject.answer["temperature"], method=method, data=data)


def _constructions_beside_human(found: Finding) -> Panel:
    source = next(iter(found["rows"][0]["human"]))
    own = pd.DataFrame([row["level"] for row in found["rows"]], dtype=float)
    human = pd.DataFrame([row["human"][source] for row in found["rows"]], dtype=float)
    gap = own["value"] - human["value"]
    margin = np.hypot(own["high"] - own["value"], human["high"] - human["value"])
    names = [row["name"] for row in found["rows"]]
    table = pd.DataFrame({"name": names, "value": gap, "low": gap - margin, "high": gap + margin})
    table = table.sort_values("value", key=abs, ascending=False)
    return Panel(
        f"Constructions beside {source}",
        f"The rate of {table['name'].iloc[0]} differs most, by {estimate(table.iloc[0])} per 100 "
        "words.",
        [View(figures=[figures.dots(table[:12], f"more than in {source}, per 100 words")])],
        "Phrases and word classes in whole sentences, with 95% intervals.",
        table,
    )


def _constructions(title: str, found: Finding) -> Panel:
    if "slope" not in found["rows"][0]:
        return _constructions_beside_human(found)
    rows = sorted(found["rows"], key=lambda row: -abs(row["slope"]["value"]))
    named = {
        trend: ", ".join([row["name"] for row in rows if row["trend"] == trend][:3])
        or "nothing clearly"
        for trend in ("grows", "shrinks")
    }
    slopes = pd.DataFrame(
        [{"name": row["name"], "trend": row["trend"]} | row["slope"] for row in rows]
    )
    views = [View("all slopes", [figures.dots(slopes[:12], "change per 100 words, per unit of T")])]
    for row in rows:
        ends = [row["curve"][0]["temperature"], row["curve"][-1]["temperature"]]
        human = [figures.level(name, level, ends) for name, level in row["human"].items()]
        views.append(
            View(
                row["name"],
                [
                    figures.lines(
                        [figures.series("model", row["curve"]), *human],
                        "temperature",
                        found["unit"],
                    )
                ],
            )
        )
    data = pd.DataFrame([{"name": row["name"]} | point for row in rows for point in row["curve"]])
    method = (
        "Least-squares slopes with 95% intervals; a trend is named only if it is clear among all "
        "those tested. Choose one to see it beside human text."
    )
    return Panel(
        title,
        f"Grows with heat: {named['grows']}; shrinks: {named['shrinks']}.",
        views,
        method,
        data,
    )


def _zipf(title: str, found: Finding) -> Panel:
    wikipedia = rank_frequency(np.array(list(shipped.shape_table().counts.values())))
    drawn = [
        Series("these texts", found["rank"], found["share"]),
        Series("fitted", found["rank"], found["fitted"], human=True),
        Series("Wikipedia", wikipedia["rank"], wikipedia["share"], human=True),
    ]
    return Panel(
        title,
        f"Frequency falls with rank to the power {estimate(found)}; "
        f"in Wikipedia, {number(wikipedia['value'])}.",
        [View(figures=[figures.lines(drawn, "rank of the shape", "share of sentences", log="xy")])],
        f"Maximum-likelihood fit to {found['shapes']:,} third-level shapes in "
        f"{found['sentences']:,} distinct "
        f"sentences, at most {found['misfit']:.0%} from their cumulative share. "
        "The exponent grows with the size of a corpus.",
        pd.DataFrame({key: found[key] for key in ("rank", "share", "fitted")}),
    )


def _confidence(key: str, title: str, found: Finding) -> Panel:
    data, views, finding = pd.DataFrame(found[key]), [], ""
    names = {"surprisal": "model's surprisal, in nats a word", "tagger": "tagger's confidence"}
    for measure, rows in data.groupby("measure"):
        value, high = (
            rows.pivot(index=key, columns="temperature", values=name).astype(float)
            for name in ("value", "high")
        )
        labels = [name if isinstance(name, str) else f"from {name}" for name in value.index]
        axes = ("temperature", "" if key == "word_class" else "word position")
        figure = figures.heatmap(
            value.to_numpy(), value.columns, labels, axes, errors=(high - value).to_numpy()
        )
        figure["layout"]["height"] = 270
        views.append(View(names[measure], [figure]))
        change = value.ffill(axis=1).iloc[:, -1] - value.bfill(axis=1).iloc[:, 0]
        most = int(change.abs().to_numpy().argmax())
        what, where = names[measure].split(",")[0], "words " * (key == "position") + labels[most]
        finding = finding or (
            f"From coldest to hottest, the {what} changes most for {where}: "
            f"by {number(change.iloc[most])}."
        )
    lacking = " Add --scorer MODEL for the model's own confidence." * (
        len(views) == 1 and "surprisal" not in set(data["measure"])
    )
    method = (
        f"{data.groupby('measure')['n'].sum().max():,} words; "
        f"hover for 95% intervals over {found['over']}.{lacking}"
    )
    return Panel(title, finding, views, method, data)


def surface(subject: Subject) -> Panel:
    return supported(
        "How far apart are two temperatures' trees?", subject.findings["surface"], _surface
    )


def structure(subject: Subject) -> list[Panel]:
    found = subject.findings
    return [
        supported(
            "Graph distance along a text",
            found["positions"],
            partial(_positions, subject, "mean_graph_distance"),
        ),
        supported("GSFM along a text", found["positions"], partial(_positions, subject, "gsfm")),
        supported("Which constructions change", found["constructions"], _constructions),
        supported("Do sentence shapes follow Zipf's law?", found["zipf"], _zipf),
        supported(
            "Confidence by part of speech", found["confidence"], partial(_confidence, "word_class")
        ),
        supported("Confidence by position", found["confidence"], partial(_confidence, "position")),
    ]
