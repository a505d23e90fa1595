"""Adds texts written elsewhere to a run."""

from collections import Counter
from typing import Any

from treemelt.core.errors import InputError
from treemelt.core.grid import MAX_TEMPERATURES
from treemelt.core.keys import digest
from treemelt.core.progress import progress
from treemelt.pipeline.stages import Instruments, Shard
from treemelt.store.directory import RunDirectory
from treemelt.store.journal import add_rows
from treemelt.store.tables import TRACE_SCHEMA
from treemelt.store.texts import Reading


def ingest(run: RunDirectory, rows: list[dict[str, Any]]) -> int:
    """Store the rows that are new, and give their number."""
    if len({row.get("temperature") for row in rows}) > MAX_TEMPERATURES:
        raise InputError(
            f"The texts have over {MAX_TEMPERATURES:,} different temperatures. Round them."
        )
    with run.locked():
        manifest, origins = (
            run.manifest if run.exists() else {},
            {r["source"]: r["origin"] for r in rows},
        )
        known = manifest.get("ingested", {})
        for source, origin in origins.items():
            if source == manifest.get("source") or known.get(source, origin) != origin:
                held = f"of {known[source]} origin" if source in known else "that it sampled itself"
                raise InputError(
                    f"{run.path} already has texts {held} from {source!r}, and sources are never "
                    "pooled. Name these with --source, or use another --out."
                )
        run.update(ingested=known | origins)
        stored, replicates = set(), Counter[tuple[Any, ...]]()
        for shard in run.shards():
            for row in run.read(shard, ("text", *TRACE_SCHEMA.names)).to_pylist():
                stored.add(row["id"])
                replicates[row["source"], row["prompt"], row["temperature"]] += 1
        fresh = [row for row in rows if row["id"] not in stored]
        for row in fresh:
            cell = row["source"], row.get("prompt"), row.get("temperature")
            row["replicate"] = replicates[cell]
            replicates[cell] += 1
        add_rows(run, fresh)
    return len(fresh)


def ingest_places(
    run: RunDirectory, found: dict[str, list[dict[str, Any]]], reading: Reading
) -> int:
    """As `ingest`, but a file is known again by its texts even if it was moved or copied."""
    options = digest(sorted(reading.columns), reading.origin, reading.continuation)
    texts = {
        place: digest(reading.source, [row["text"] for row in rows])
        for place, rows in found.items()
        if rows
    }
    # The same texts from another model or temperature, or under another file name, are new.
    wholes = {
        place: digest(
            key,
            [
                (r.get("prompt"), r.get("temperature"), r.get("file", r["source"]))
                for r in found[place]
            ],
        )
        for place, key in texts.items()
    }
    with run.locked():
        known = run.manifest.get("files", {}) if run.exists() else {}
        if changed := [place for place, key in texts.items() if known.get(key, options) != options]:
            raise InputError(
                f"{changed[0]} is already in {run.path}, read with other options. "
                "Use another --out."
            )
        added = ingest(
            run, [row for place, key in wholes.items() if key not in known for row in found[place]]
        )
        run.update(files=known | dict.fromkeys([*texts.values(), *wholes.values()], options))
    return added


def score(run: RunDirectory) -> None:
    """Store the scorer's traces of the texts that have none."""
    instruments = Instruments(**run.manifest["instruments"])
    with progress("Scoring", sum(map(run.rows, run.shards())), "texts") as advance:
        for name in run.shards():
            advance(len(Shard(run, name, instruments).batch.traces))
