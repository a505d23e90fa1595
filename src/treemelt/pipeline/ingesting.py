"""Adds texts written elsewhere to a run."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from treemelt.core.errors import InputError
from treemelt.core.grid import MAX_TEMPERATURES
from treemelt.core.keys import digest
from treemelt.core.plain import to_json
from treemelt.pipeline.matching import FROM_FILE, Row, StoredTexts
from treemelt.readers.cells import as_text
from treemelt.readers.names import column_name
from treemelt.readers.texts import Reading, TextFile
from treemelt.store.directory import RunDirectory
from treemelt.store.journal import add_rows
from treemelt.store.tables import TRACE_SCHEMA, sample_table

_CELL = ("source", "prompt", "temperature", "sampler")  # within which replicates are numbered
_KEY_COLUMNS = ("answer", "group", "correct")  # which even a copy of a file may correct


@dataclass
class Ingested:
    """What became of the texts that were read."""

    added: list[Row] = field(default_factory=list)
    corrected: dict[str, Row] = field(default_factory=dict)  # stored rows, by id, as they now are
    known: int = 0  # stored before from the same file
    copied: int = 0  # stored before from another file
    repeated: int = 0  # added, though another file has the same prompt, temperature and text
    gone: int = 0  # stored before, and no longer in their file
    doubtful: int = 0  # of those known, in files that have both lost and gained rows


def _stored_rows(run: RunDirectory) -> dict[str, list[Row]]:
    """The ingested rows, by shard. No shard holds sampled rows too."""
    found, sampled = {}, run.manifest_so_far().get("source")
    for shard in run.shards() if run.exists() else ():
        table = run.read(shard, TRACE_SCHEMA.names)
        if len(table) and table["source"][0].as_py() != sampled:
            found[shard] = table.to_pylist()
    return found


def _register_sources(run: RunDirectory, rows: Sequence[Row]) -> None:
    if len({row.get("temperature") for row in rows}) > MAX_TEMPERATURES:
        raise InputError(
            f"The texts have over {MAX_TEMPERATURES:,} different temperatures. Round them."
        )
    manifest = run.manifest_so_far()
    known = dict(manifest.get("ingested", {}))
    for source, origin in dict.fromkeys((row["source"], row["origin"]) for row in rows):
        if source == manifest.get("source") or known.setdefault(source, origin) != origin:
            held = f"of {known[source]} origin" if source in known else "that it sampled itself"
            raise InputError(
                f"{run.path} already has texts {held} from {source!r}, and sources are never "
                "pooled. Name these with --source, or use another --out."
            )
    run.update(ingested=known)
    run.sweep_up()


def _cell(row: Row) -> tuple[Any, ...]:
    return tuple(map(row.get, _CELL))


def _number_replicates(rows: Iterable[Row], stored: Iterable[Row]) -> None:
    following = Counter[tuple[Any, ...]]()
    for row in stored:
        following[_cell(row)] = max(following[_cell(row)], row["replicate"] + 1)
    for row in rows:
        row["replicate"] = following[_cell(row)]
        following[_cell(row)] += 1


def ingest(run: RunDirectory, rows: list[Row]) -> None:
    """Store the rows whose ids are new."""
    with run.locked():
        _register_sources(run, rows)
        stored = [row for own in _stored_rows(run).values() for row in own]
        ids = {row["id"] for row in stored}
        fresh = [row for row in rows if row["id"] not in ids]
        _number_replicates(fresh, stored)
        add_rows(run, fresh)


def _readings(run: RunDirectory, files: Sequence[TextFile], reading: Reading) -> dict[str, str]:
    """The options that each list of texts was read with, which may not change."""
    columns = {
        role: column_name(name)
        for role, name in reading.columns.items()
        if role not in ("answer", "finish")  # naming these later only corrects the rows
    }
    options = digest(columns, reading.origin, reading.continuation)
    readings = dict(run.manifest_so_far().get("readings", {}))
    by_place: dict[str, list[str]] = {}
    for file in files:
        by_place.setdefault(file.place, []).extend(row["text"] for row in file.rows)
    for place, texts in by_place.items():
        if readings.setdefault(digest(reading.source, texts), options) != options:
            raise InputError(
                f"{place} is already in {run.path}, read with other options. Use another --out."
            )
    return readings


def _corrections(stored: Row, row: Row, names: Iterable[str]) -> Row:
    """The named cells in which a row differs from the stored one."""
    changes = {}
    for name in names:
        old, new = stored.get(name), row[name]
        if old == new:
            continue
        # A batch's output that comes without its input file has lost its prompts, not changed them.
        is_unknown = new is None and name in _CELL
        is_renamed = name == "source" and row["origin"] == stored["origin"]
        is_same = as_text(old) == as_text(new) or old == to_json(new)
        if not (is_unknown or is_renamed or is_same):
            changes[name] = new
    return changes


def _join_late_failures(files: Sequence[TextFile], stored: Sequence[Row]) -> None:
    """Put a batch's failures with its replies, where its error file comes in a later command.

    A failure names the model as it was asked for, such as gpt-4o, and a reply adds a date to that.
    """
    rows = [row for file in files for row in file.rows if row.get("custom_id")]
    replied = {
        row["source"]
        for row in (*stored, *rows)
        if row.get("custom_id") and row["status"] != "outage"
    }
    for row in rows:
        if row["source"] not in replied:
            dated = re.compile(re.escape(row["source"]) + r"-\d{4}[-\d]*")
            if len(sources := list(filter(dated.fullmatch, replied))) == 1:
                row["source"] = sources[0]


def _sort_out(
    files: Sequence[TextFile], stored: list[Row], source: str | None, keep_copies: bool
) -> Ingested:
    texts, result = StoredTexts(stored), Ingested()

    def content(row: Row) -> tuple[Any, ...]:
        return row.get("prompt"), row.get("temperature"), row["text"]

    elsewhere = Counter(map(content, stored))
    for file in files:
        matches, first_added = texts.match(file, source, keep_copies), len(result.added)
        for index, row in enumerate(file.rows):
            if old := matches.same_file.get(index):
                # A table exported from another run has that run's marks.
                changes = _corrections(old, row, [name for name in row if name != FROM_FILE])
                if changes and not old.get(FROM_FILE):
                    changes[FROM_FILE] = matches.mark
            elif old := matches.other_file.get(index):
                changes = _corrections(old, row, set(_KEY_COLUMNS) & set(row))
            else:
                # The count of rows so far is never the same twice in a run.
                row_id = digest(matches.mark, len(stored) + len(result.added))
                result.added.append(row | {"id": row_id, FROM_FILE: matches.mark})
                continue
            if changes:
                result.corrected[old["id"]] = old | changes
        added = result.added[first_added:]
        own = Counter(map(content, (*matches.same_file.values(), *matches.other_file.values())))
        contents = [content(row) for row in added if row["text"]]
        result.repeated += sum(elsewhere[one] > own[one] for one in contents)
        elsewhere.update(contents)
        result.known += len(matches.same_file)
        result.copied += len(matches.other_file)
        result.gone += matches.gone
        if matches.gone and added:
            result.doubtful += len(matches.same_file)
    return result


def ingest_files(
    run: RunDirectory, files: Sequence[TextFile], reading: Reading, keep_copies: bool = False
) -> Ingested:
    """Add the texts that are new, and bring those that are stored already up to date."""
    with run.locked():
        readings, shards = _readings(run, files, reading), _stored_rows(run)
        stored = [row for rows in shards.values() for row in rows]
        if not reading.source:
            _join_late_failures(files, stored)
        result = _sort_out(files, stored, reading.source, keep_copies)
        corrected = result.corrected
        _register_sources(run, [*corrected.values(), *result.added])
        moved = [
            corrected[row["id"]]
            for row in stored
            if _cell(corrected.get(row["id"], row)) != _cell(row)
        ]
        _number_replicates([*moved, *result.added], stored)
        for shard, rows in shards.items():
            if any(row["id"] in corrected for row in rows):
                run.revise(shard, sample_table([corrected.get(row["id"], row) for row in rows]))
        add_rows(run, result.added)
        run.update(readings=readings)
    return result
