"""The report on one run or several."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from treemelt.api.instruments import Choice, Places
from treemelt.api.run import Run
from treemelt.core.errors import InputError
from treemelt.reporting.page import render
from treemelt.reporting.subject import Subject
from treemelt.store.atomic import write_file

MAX_SUBJECTS = 8


def report(
    runs: Run | str | Path | Iterable[Run | str | Path],
    out: str | Path | None = None,
    *,
    scorer: str | Path | None = None,
    human: Places | None = None,
    shapes: str | Path | None = None,
    sentiment: str | None = None,
    embeddings: str | None = None,
    goal: str | None = None,
    **task: Any,
) -> Path:
    """Measure what is missing, write one offline page, and give its path.

    `goal` and the options of `Run.recommend` choose the answer at the top.
    """
    listed = [runs] if isinstance(runs, Run | str | Path) else runs
    opened = [run if isinstance(run, Run) else Run.open(run) for run in listed]
    if not opened:
        raise InputError("There is no run to report on. Give at least one.")
    path = Path(
        out or (opened[0].path / "report.html" if len(opened) == 1 else "report.html")
    ).expanduser()
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. Name the file to write, as in {path / 'report.html'}."
        )
    goal = goal or ("accuracy" if any(task.values()) else None)
    choice, subjects = Choice(scorer, human, sentiment, embeddings, shapes=shapes), []
    for run in opened:
        choice.apply(run.directory)
        results = run.results
        for name, analysis in results.analyses.items():
            answer = run.recommend(goal, source=name, **task) if goal else None
            curves = results.curves[results.curves["source"] == name]
            subjects.append(
                (
                    run,
                    Subject(
                        name,
                        curves,
                        results.evidence.measures,
                        results.findings,
                        **analysis,
                        asked=answer,
                    ),
                )
            )
    taken = Counter(subject.name for _, subject in subjects)
    for number, (run, subject) in enumerate(subjects, start=1):
        if taken[subject.name] > 1:  # one model under two samplers, say
            same_folder = sum(other.path.name == run.path.name for other in opened) > 1
            subject.name += f" ({number if same_folder else run.path.name})"
    ordered = sorted((subject for _, subject in subjects), key=lambda subject: not subject.swept)
    write_file(
        path, render(ordered[:MAX_SUBJECTS], [s.name for s in ordered[MAX_SUBJECTS:]]).encode()
    )
    return path
