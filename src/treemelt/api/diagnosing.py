"""Which texts loop or melt, and how many."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treemelt.analysis.measured_run import Slice
from treemelt.core.cores import usable_cores
from treemelt.core.errors import InputError
from treemelt.core.progress import progress
from treemelt.core.text import as_texts
from treemelt.core.workers import in_order
from treemelt.languages.language import language_code
from treemelt.measures.states import STATES, Diagnosis, diagnose_texts
from treemelt.pipeline.samples import expected_languages, prompts_and_languages
from treemelt.readers.texts import Reading, read_named_texts
from treemelt.stats.estimator import SHARE
from treemelt.store.directory import RunDirectory
from treemelt.store.tables import read_traces, sample_table

GROUPS = ("source", "sampler", "temperature")
# What the shares and the examples need to know of a text, beyond its group and its diagnosis.
INPUTS = ("prompt", "text", "status", "replicate", "xtc_probability")
TEXTS_A_JOB = 500
CHARACTERS_A_PROCESS = 2_000_000  # which take about as long as it takes to start one
Part = TypeVar("Part", bound=Sized)
_IDENTIFIER = re.compile(r"(?i:(?:^|[_ .-])(?:uu)?id)$|[a-z]I[dD]$")


class Samples(NamedTuple):
    table: pa.Table
    names: list[str]  # what to call each text
    run: RunDirectory | None  # that holds them


def diagnose(texts: str | Iterable[str | None], language: str | None = None) -> pd.DataFrame:
    """A row per text: its `state`, which is fluent, looping, melted or unjudged.

    `onset` is the character at which it goes wrong and `evidence` says how. `language` is the one
    that it is written in. `wrong_language` says whether a line is in another language than the one
    given, or a word in another script, and is null if none was given or the text is too short to
    tell; `confusion` is that line or word. A missing text is unjudged, and a Series keeps its
    index.
    """
    if isinstance(texts, pd.DataFrame):
        raise InputError('Give the column of texts, as in table["text"], not the whole table.')
    expected = None if language is None else language_code(language)
    given = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else texts
    strings = as_texts("" if pd.isna(text) is True else text for text in given)  # type: ignore[misc]
    jobs = (
        partial(diagnose_texts, strings[start : start + TEXTS_A_JOB], language=expected)
        for start in range(0, len(strings) or 1, TEXTS_A_JOB)
    )
    found = _results(jobs, len(strings), sum(map(len, strings)))
    table = pd.concat(map(_tabulate, found), ignore_index=True)
    return table.set_axis(texts.index) if isinstance(texts, pd.Series) else table


def _results(jobs: Iterable[Callable[[], Part]], texts: int, characters: int) -> Iterator[Part]:
    """The diagnoses of each job in turn, from as many processes as this much text repays."""
    count = min(usable_cores(), -(-texts // TEXTS_A_JOB), characters // CHARACTERS_A_PROCESS)
    with progress("Diagnosing", texts, "texts") as advance:
        for part in in_order(jobs, max(count, 1)):
            advance(len(part))
            yield part


def _tabulate(found: list[Diagnosis]) -> pd.DataFrame:
    wrong = [None if each.confusion is None else bool(each.confusion) for each in found]
    return pd.DataFrame(
        {
            "state": pd.Series([each.state for each in found], dtype="str"),
            "onset": pd.array([each.onset for each in found], dtype="Int64"),
            "evidence": pd.Series([each.evidence for each in found], dtype="str"),
            "language": pd.Series([each.language for each in found], dtype=object),
            "wrong_language": pd.array(wrong, dtype="boolean"),
            "confusion": pd.Series([each.confusion or "" for each in found], dtype="str"),
        }
    )


def diagnose_files(places: Sequence[str], reading: Reading, language: str | None) -> pd.DataFrame:
    """As `diagnose`, for files and runs, with each text's `name`, ids, `GROUPS` and `INPUTS`.

    With no `language`, each text is held to the one that its prompt calls for.
    """
    expected = None if language is None else language_code(language)
    runs, files = [], []
    for place in dict.fromkeys(places):
        if (run := RunDirectory(Path(place).expanduser())).exists():
            runs.append(run)
        else:
            files.append(place)
    read = [_read_files(files, reading)] if files else []

    def every_table() -> Iterator[Samples]:
        """A run's shards are read one at a time, as their traces may be large."""
        for run in runs:
            for shard in map(run.read, run.shards()):
                yield Samples(shard, shard["id"].to_pylist(), run)
        yield from read

    sizes = [pc.utf8_length(samples.table["text"]).to_numpy() for samples in every_table()]
    if not sizes:
        raise InputError(f"{places[0]} holds no text yet. Sample or ingest some first.")
    jobs = chain.from_iterable(_jobs(samples, expected) for samples in every_table())
    found = _results(jobs, sum(map(len, sizes)), int(sum(map(np.nansum, sizes))))
    return pd.concat(found, ignore_index=True)


def _read_files(files: Sequence[str], reading: Reading) -> Samples:
    rows, names = read_named_texts(files, reading)
    return Samples(sample_table(rows), names, None)


def _jobs(samples: Samples, language: str | None) -> Iterator[Callable[[], pd.DataFrame]]:
    table, names, run = samples
    for start in range(0, len(table), TEXTS_A_JOB):
        stop = min(start + TEXTS_A_JOB, len(table))
        part = table.take(np.arange(start, stop))  # a slice would send the whole table along
        given = prompts_and_languages(part, run)
        yield partial(_diagnose_samples, part, names[start:stop], language, given, bool(run))


def _diagnose_samples(
    samples: pa.Table, names: list[str], language: str | None, prompts: np.ndarray, of_run: bool
) -> pd.DataFrame:
    """`prompts` are the samples' `prompts_and_languages`."""
    rows = samples.select(["text", "status", "prompt", "continues"]).to_pylist()
    # A failure is missing, whatever text it left. A file's blank text is kept, as it may be a
    # loop; a run's has the status that its report goes by.
    statuses = [
        "ok" if not of_run and (row["text"] or "").isspace() else row["status"] for row in rows
    ]
    failed = [status != "ok" for status in statuses]
    texts = ["" if gone else row["text"] for row, gone in zip(rows, failed, strict=True)]
    found = diagnose_texts(
        texts,
        traces=read_traces(samples),
        finishes=samples["finish"].to_pylist(),
        leads=[(row["prompt"] or "") if row["continues"] else "" for row in rows],
        prompts=[row["prompt"] for row in rows],
        language=language or expected_languages(prompts),
    )
    for index in np.flatnonzero(failed):
        found[index] = Diagnosis("unjudged", None, f"no reply: {statuses[index]}", None)
    stored = [name for name in (*GROUPS, *INPUTS) if name in samples.schema.names]
    table = samples.select(stored).to_pandas().assign(text=texts, status=statuses)
    return pd.concat([_identifiers(samples, names), table, _tabulate(found)], axis="columns")


def _identifiers(samples: pa.Table, names: list[str]) -> pd.DataFrame:
    """Each text's name, and the columns by which its own file knows it, such as `request_id`."""
    own = [name for name in samples.schema.names if name != "id" and _IDENTIFIER.search(name)]
    # Objects, so that whole numbers stay whole where some are missing.
    columns = {name: pd.Series(samples[name].to_pylist(), dtype=object) for name in own}
    # The readers store a file's `id` under the first of these names that the file does not use.
    stored_as = next((name for name in ("file_file_id", "file_id") if name in columns), "id")
    return pd.DataFrame({"name": names, **columns}).rename(columns={stored_as: "id"})


def state_shares(table: pd.DataFrame) -> pd.DataFrame:
    """A row per group and state, from `diagnose_files`: the share, with its 95% interval.

    These are the estimates that a report gives. Of a group's `texts`, `count` are in the state.
    Failures are `missing`, and so is a text that was not tested for `wrong_language`.
    """
    rows = []
    for key, texts in table.groupby(list(GROUPS[:-1]), dropna=False):
        part = Slice(texts, pd.DataFrame(), {})
        outcomes: dict[str, pd.Series] = {state: texts["state"] == state for state in STATES}
        if texts["wrong_language"].notna().any():  # salad is in no language
            outcomes["wrong_language"] = texts["wrong_language"].mask(outcomes["melted"])
        for state, outcome in outcomes.items():
            values = outcome.astype(float).where(part.written).to_numpy()
            curve = part.estimate(values, SHARE)
            for index, temperature in enumerate(curve.x):
                own = values[part.design.point == index]
                missing = int(np.isnan(own).sum())
                counts = int(np.nansum(own)), len(own) - missing, missing
                rows.append((*key, temperature, state, *counts, *curve.at(index), curve.over))
    columns = [*GROUPS, "state", "count", "texts", "missing", "share", "low", "high", "over"]
    return pd.DataFrame(rows, columns=columns).sort_values(list(GROUPS), ignore_index=True)
