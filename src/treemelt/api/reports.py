"""The report on one run or several."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from treemelt.analysis.findings import RunFindings
from treemelt.analysis.goals import Goal
from treemelt.api.comparing import compare_slices
from treemelt.api.measuring import Places, as_places, configure_measuring
from treemelt.api.run import Run
from treemelt.backends.cluster import cluster
from treemelt.core.errors import InputError
from treemelt.measures.catalogue import BUILT_IN
from treemelt.parsing.choosing import ParserNames
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.measuring import Measurer
from treemelt.reporting import page
from treemelt.reporting.panels.differences import differences
from treemelt.reporting.source_view import SourceView
from treemelt.store.atomic import write_file
from treemelt.store.directory import RunDirectory
from treemelt.store.outputs import check_output

MAX_SOURCES = 8
_FIGURES_MARK = ".treemelt-figures"
Runs = Run | str | Path | Iterable[Run | str | Path]


class Report(NamedTuple):
    path: Path
    findings: list[RunFindings]  # of each run, as the page shows them


def report(runs: Runs, out: str | Path | None = None, **options: Any) -> Path:
    """Measure what is missing, write one offline page, and give its path.

    `scorer`, `human`, `parser`, `shapes`, `sentiment` and `embeddings` say how to measure. `goal`
    and the other options of `Run.recommend` choose the answer at the top. `figures` is a folder
    that gets each panel's table and chart as files. `all_texts` parses and encodes the whole of a
    large ingested source, and not a portion. `scheduler` is the address of a Dask cluster to
    measure on.
    """
    return write_report(runs, out, **options).path


def write_report(
    runs: Runs,
    out: str | Path | None = None,
    *,
    figures: str | Path | None = None,
    scorer: str | Path | None = None,
    human: Places | None = None,
    parser: ParserNames = None,
    shapes: str | Path | None = None,
    sentiment: str | None = None,
    embeddings: str | None = None,
    encoding: str | None = None,
    all_texts: bool = False,
    scheduler: str | None = None,
    goal: str | None = None,
    at_least: float | None = None,
    **grading: Any,
) -> Report:
    listed = [runs] if isinstance(runs, Run | str | Path) else runs
    opened = [run if isinstance(run, Run) else Run.open(run) for run in listed]
    if not opened:
        raise InputError("There is no run to report on. Give at least one.")
    path = Path(
        out or (opened[0].path if len(opened) == 1 else Path()) / "report.html"
    ).expanduser()
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. Name the file to write, as in {path / 'report.html'}."
        )
    human = [] if human is None else as_places(human)
    inputs = [place for place in (*human, shapes) if isinstance(place, str | Path)]
    check_output(path, inputs, opening=b"<!doctype html")
    folder = None if figures is None else _figure_folder(figures)
    goal = goal or ("accuracy" if at_least or any(grading.values()) else None)
    asked = Goal(goal, at_least) if goal else None
    store_options = configure_measuring(
        scorer, human, sentiment, embeddings, shapes, encoding, all_texts, parser
    )
    for run in opened:
        store_options(run.directory)
        run.grade_with(**grading)
        if scheduler:
            _measure_on_cluster(run.directory, scheduler)
    findings = [run.typed_findings(asked) for run in opened]
    sides = [
        (run, name, own.part)
        for run, found in zip(opened, findings, strict=True)
        for name, own in found.slices.items()
    ]
    views, compared = _views(opened, findings), None
    if len(sides) == 2:
        pair = compare_slices(*sides)
        rows = {one.measure: one for one in pair.comparison.differences}
        views[1], compared = replace(views[1], differences=rows), differences(pair)
    views.sort(key=lambda view: not view.swept)
    shown, left_out = views[:MAX_SOURCES], [view.name for view in views[MAX_SOURCES:]]
    sections = page.sections(shown)
    write_file(path, page.render(shown, sections, left_out, compared).encode())
    if folder:
        from treemelt.reporting.pictures import write_figures

        write_figures(sections, folder)
    return Report(path, findings)


def _measure_on_cluster(run: RunDirectory, scheduler: str) -> None:
    """Have Dask workers parse and measure the shards that have not been yet."""
    measurer = Measurer(run, MeasuringConfig.of(run))
    with cluster(scheduler) as workers:
        measurer.spread(list(BUILT_IN.values()), workers)


def _figure_folder(figures: str | Path) -> Path:
    """A folder in which no file of the user's can be replaced: an empty one, or an earlier one."""
    folder = Path(figures).expanduser()
    mark = folder / _FIGURES_MARK
    check_output(mark)
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not mark.exists()):
        raise InputError(f"{folder} is already in use. Give --figures a new or an empty folder.")
    write_file(mark, b"`treemelt report --figures` may replace the files in this folder.\n")
    return folder


def _views(runs: list[Run], findings: list[RunFindings]) -> list[SourceView]:
    """A view of each slice. One model in two runs is told apart by their folders, or by number."""
    names = Counter(name for found in findings for name in found.slices)
    folders = Counter(run.path.name for run in runs)
    views = []
    for number, (run, found) in enumerate(zip(runs, findings, strict=True), start=1):
        tag = number if folders[run.path.name] > 1 else run.path.name
        for name, own in found.slices.items():
            views.append(SourceView(f"{name} ({tag})" if names[name] > 1 else name, own, found))
    return views
