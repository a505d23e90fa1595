"""Texts written elsewhere, as a run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treemelt.api.measuring import Places, as_places, configure_measuring
from treemelt.core.progress import notice
from treemelt.parsing.choosing import KEEP_THEIR_TREES, ParserNames
from treemelt.pipeline import ingesting
from treemelt.readers.rows import is_frame
from treemelt.readers.texts import Reading, read_files
from treemelt.store.directory import RunDirectory

if TYPE_CHECKING:
    import pandas as pd

    from treemelt.api.run import Run

_FAILURES = {
    "invalid": "empty or invalid",
    "filtered": "filtered",
    "refused": "refused",
    "outage": "failed requests",
}


def ingest(files: "Places | pd.DataFrame", out: str | Path, **options: Any) -> "Run":
    """Store the texts of files, folders, `wikipedia:TITLE` articles or a DataFrame.

    A second time adds only what is new, and takes in corrections. `columns` names a table's
    "text", "temperature", "prompt", "model", "label", "finish" or "answer" column, or a nested
    field by its dotted path. `keep_copies` adds texts even if an earlier file had them all.
    The other options are `source`, `origin`, `continuation`, `encoding`, `scorer`, `parser` and
    `shapes`.
    """
    from treemelt.api.run import Run

    return Run(store_texts(files, out, **options))


def store_texts(
    files: "Places | pd.DataFrame",
    out: str | Path,
    *,
    scorer: str | Path | None = None,
    parser: ParserNames = None,
    shapes: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    source: str | None = None,
    origin: str | None = None,
    continuation: bool = False,
    encoding: str | None = None,
    keep_copies: bool = False,
) -> RunDirectory:
    """As `ingest`, without importing all that a `Run` can do, which takes a second."""
    places: list[Any] = [files] if is_frame(files) else as_places(files)
    store_options = configure_measuring(scorer, shapes=shapes, parser=parser)
    directory = RunDirectory(out)
    reading = Reading(columns or {}, source, origin, continuation, encoding)
    result = ingesting.ingest_files(directory, read_files(places, reading), reading, keep_copies)
    store_options(directory)
    notice(f"Added {len(result.added):,} texts to {directory.path}.")
    for note in _notes(result):
        notice(note)
    if parser and any("brackets" in row for row in result.added):
        notice(KEEP_THEIR_TREES)
    if scorer:
        from treemelt.pipeline.measuring import store_scores

        store_scores(directory)
    return directory


def _notes(result: ingesting.Ingested) -> Iterator[str]:
    if failed := [row for row in result.added if row["status"] != "ok"]:
        counts = Counter(_FAILURES[row["status"]] for row in failed)
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        cause = next((f" In one, {row['detail']:.200}" for row in failed if row.get("detail")), "")
        yield f"{len(failed):,} of them count as missing: {kinds}.{cause}"
    if result.known:
        yield f"{result.known:,} were there already."
    if result.copied:
        yield (
            f"{result.copied:,} were there already, from another file that this one overlaps. "
            "If they are separate samples, run this again with --keep-copies."
        )
    if result.corrected:
        yield f"{len(result.corrected):,} stored rows were corrected."
    if result.gone:
        yield f"{result.gone:,} stored texts are no longer in their file. The run keeps them."
    if result.doubtful:
        yield (
            f"If the file now holds new samples, {result.doubtful:,} of which only happen to equal "
            "the old ones, run this again with --keep-copies."
        )
    if result.repeated:
        yield (
            f"{result.repeated:,} of the added texts overlap with others: the same prompt, "
            "temperature and text. They count as separate samples. If they are not, ingest the "
            "whole export alone, into a new run."
        )
