"""Two runs, or two sources of one, set against each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from treemelt.analysis import comparison
from treemelt.analysis.languages import languages_of
from treemelt.analysis.measured_run import UNKNOWN_SAMPLER, Slice
from treemelt.analysis.syntax.conventions import parsers_of
from treemelt.analysis.transitions import Transition, transitions
from treemelt.api.run import Run
from treemelt.core.errors import InputError
from treemelt.core.grid import Grid, parse_grid
from treemelt.languages.names import language_name
from treemelt.reporting.comparison import Compared, Side
from treemelt.reporting.wording import excerpt
from treemelt.store.directory import RunDirectory
from treemelt.store.manifest import stored_stack

Texts = Run | str | Path | tuple[Run | str | Path, str]


def compare(
    a: Texts, b: Texts, *, temperatures: Grid | None = None, **grading: Any
) -> pd.DataFrame:
    """A row per measure: its value in `a` and in `b`, their difference, its interval and a verdict.

    Each is a run, or one source of a run as "RUN:SOURCE" or `(run, source)`. The options of
    `Run.recommend` say how to grade both. `.attrs["confounds"]` names what else differs.
    """
    return compare_runs(a, b, temperatures=temperatures, **grading).table()


def compare_runs(
    a: Texts, b: Texts, *, temperatures: Grid | None = None, **grading: Any
) -> Compared:
    wanted = None if temperatures is None else parse_grid(temperatures)
    sides = []
    for run, source in (_open(a), _open(b)):  # both are opened before either is measured
        run.grade_with(**grading)
        name, part = _slice_of(run, source)
        if wanted is not None and not (part := part.where(part.x.isin(wanted))).grid.size:
            raise InputError(f"{run.path} has no text at those temperatures. Choose others.")
        sides.append((run, name, part))
    found = compare_slices(*sides)
    reasons = [part.declined["accuracy"] for _, _, part in sides if "accuracy" in part.declined]
    if reasons and any(grading.values()):
        raise InputError(reasons[0])
    return found


def compare_slices(a: tuple[Run, str, Slice], b: tuple[Run, str, Slice]) -> Compared:
    """Each side is a run, the name of one of its slices, and that slice or a part of it."""
    found = comparison.compare(a[2], b[2], (_transitions(*a), _transitions(*b)))
    labels = [a[1], b[1]] if a[1] != b[1] else [a[0].path.name, b[0].path.name]
    if labels[0] == labels[1]:
        labels = ["the first", "the second"]
    first, second = (
        Side(label, _settings(run, part))
        for label, (run, _, part) in zip(labels, (a, b), strict=True)
    )
    # A run that names a grader, or whose partner has grades, should have grades too.
    expected = any(
        "accuracy" in part.measures or "grader" in run.manifest for run, _, part in (a, b)
    )
    reasons = [part.declined["accuracy"] for _, _, part in (a, b) if "accuracy" in part.declined]
    return Compared(first, second, found, reasons[0] if expected and reasons else None)


def _open(given: Texts) -> tuple[Run, str | None]:
    if isinstance(given, tuple):
        return _open(given[0])[0], given[1]
    if isinstance(given, Run):
        return given, None
    # A folder's name and a source's may each hold a colon, so the run is the longest that exists.
    path = str(given)
    while ":" in path and not RunDirectory(path).exists():
        path = path.rpartition(":")[0]
    if not RunDirectory(path).exists():
        path = str(given)
    return Run.open(path), str(given)[len(path) + 1 :] or None


def _slice_of(run: Run, source: str | None) -> tuple[str, Slice]:
    slices = run.results.slices
    names = [name for name, part in slices.items() if source in (None, name, part.source)]
    if len(names) != 1:
        fault = "several sources or samplers" if names else f"no source {source!r}"
        choices = ", ".join(map(repr, (names or list(slices))[:20]))
        raise InputError(f"{run.path} has {fault}. Write {run.path}:SOURCE, with one of {choices}.")
    return names[0], slices[names[0]]


def _transitions(run: Run, name: str, part: Slice) -> Mapping[str, Transition]:
    """Those of the run's own report where that has them, so that the two agree."""
    if len(part.grid) < 2:
        return {}
    whole = part is run.results.slices[name] and part.has_sampling_traces
    reported = run.results.findings().slices.get(name) if whole else None
    return reported.transitions if reported else transitions(part)


def _settings(run: Run, part: Slice) -> dict[str, str]:
    manifest, grid = run.manifest, part.grid
    span = "none" if not len(grid) else " to ".join(f"{x:g}" for x in sorted({grid[0], grid[-1]}))
    known = {"temperatures": span}
    if prompts := part.texts["prompt"].nunique():
        known["prompts"] = str(prompts)
    if codes := sorted(one.code for one in languages_of(part)):
        known["language"] = " and ".join(map(language_name, codes))
    if parsers := parsers_of(part):
        known["parser"] = " and ".join(parsers)
    if part.sampler != UNKNOWN_SAMPLER:
        known["sampler"] = run.results.sampler_of(part)
    if part.source == manifest.get("source"):
        settings, model = manifest["settings"], manifest["model"]
        known["length limit"] = f"{model['max_tokens']} tokens"
        known["system prompt"] = (
            f"“{excerpt(settings['system'], 60)}”" if settings["system"] else "none"
        )
        known["use of a chat template"] = "with one" if model["chat"] else "without"
        if not part.condition(grid[0]).sampler.is_pure:
            known["stack"] = stored_stack(manifest)
    if part.grader and "accuracy" in part.measures:
        options = part.grader.to_json(with_key=False).items()
        known["grader"] = ", ".join(f"{k} {v}" for k, v in options if v and k != "time_limit")
    if scorer := manifest.get("instruments", {}).get("scorer"):
        known["scorer"] = Path(scorer).name
    return known
