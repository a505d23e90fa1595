"""A run's grades, which are stored as any measure is."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from treemelt.analysis.measured_run import MeasuredRun
from treemelt.core.errors import InputError, StoreError
from treemelt.core.keys import digest
from treemelt.grading.grader import Grader
from treemelt.measures.measure import Batch, Measure
from treemelt.pipeline.measuring import Measurer
from treemelt.pipeline.samples import with_latest_prompt_columns
from treemelt.store.directory import RunDirectory
from treemelt.store.prompt_columns import stored_columns
from treemelt.store.tables import TRACE_SCHEMA

_SCHEMA = pa.schema({"extracted": pa.string(), "correct": pa.float64(), "error": pa.string()})


@Measure.define(unit="share of replies", share=True)
def accuracy(batch: Batch) -> np.ndarray:
    """Replies that the run's grader marks right. A reply with no grade is missing."""
    return np.asarray(batch.fetch("correct"))


def remembered_grader(run: RunDirectory) -> Grader:
    stored = run.manifest.get("grader")
    return Grader.from_json(stored) if stored else Grader()


def remember_grader(run: RunDirectory, grader: Grader) -> None:
    with suppress(StoreError):  # a run that is read-only, or being written, still gives answers
        run.update(grader=grader.to_json())


def with_grades(measured: MeasuredRun, measurer: Measurer, grader: Grader) -> MeasuredRun:
    """The run with `correct`, `extracted` and `accuracy`, or with the reason that it has none."""
    run, latest = measurer.run, stored_columns(measurer.run)
    tables = {
        name: with_latest_prompt_columns(run, run.read(name, TRACE_SCHEMA.names).to_pandas())
        for name in measurer.shards
    }
    columns = dict.fromkeys(name for table in tables.values() for name in table)
    if grader == Grader() and "correct" in columns and not grader.applies_to(columns):
        grader = Grader(graded_column="correct")  # an evaluation tool's log brings its own grades
    why_not = grader.why_not(columns)
    # Agreement between extracted answers needs a pattern, but no key.
    if why_not and not grader.extract:
        return replace(measured, declined={**measured.declined, "accuracy": why_not})
    try:
        grades = _grades(run, tables, grader, digest(grader.key(), latest))
    except InputError as error:
        if not grader.remembered:
            raise
        return replace(measured, declined={**measured.declined, "accuracy": str(error)})
    rows = np.concatenate([rows for rows, _ in measurer.each_shard()])
    grades = grades.set_axis(rows).rename(columns={"error": "grade_error"})
    graded = replace(measured, texts=measured.texts.join(grades), grader=grader)
    if why_not:
        return replace(graded, declined={**measured.declined, "accuracy": why_not})
    texts = graded.texts.assign(accuracy=graded.texts["correct"])
    return replace(graded, texts=texts, measures={"accuracy": accuracy, **measured.measures})


def _grades(
    run: RunDirectory, tables: dict[str, pd.DataFrame], grader: Grader, key: str
) -> pd.DataFrame:
    """The grades of the shards in order. Those that are not stored are made in one call."""
    whole = pd.concat(tables)
    if grader.key() is None:  # a function in memory can change with no sign
        return grader.grade(whole.reset_index(drop=True))
    fresh: dict[str, pd.DataFrame] = {}

    def grade_from(first: str) -> pa.Table:
        if first not in fresh:
            lacking = [name for name in tables if not run.has_derived("measures", folder, name)]
            rows = whole.loc[list(dict.fromkeys([first, *lacking]))]
            made = grader.grade(rows.reset_index(drop=True)).set_axis(rows.index)
            fresh.update({str(name): own for name, own in made.groupby(level=0)})
        return pa.Table.from_pandas(fresh[first], _SCHEMA, preserve_index=False)

    folder = f"grades-{key}"
    stored = [run.derived("measures", folder, name, partial(grade_from, name)) for name in tables]
    return pa.concat_tables(stored).to_pandas()
