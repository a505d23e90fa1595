"""A run's folder: its manifest, its lock, its shards and what is derived from them."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from treemelt.core.errors import StoreError
from treemelt.core.keys import digest
from treemelt.core.plain import to_json
from treemelt.store import format_1
from treemelt.store.atomic import PARTIAL, parquet, write_file, writing
from treemelt.store.manifest import FORMAT

OUTAGES = "outages-"  # shards of requests that got no reply, which the next attempt replaces
DERIVED = ("trees", "traces", "measures", "summaries")
# What a run may write over or delete in its folder, apart from its report.
_REPLACED = ("samples", *DERIVED, "findings.json", "prompts.json", "journal.jsonl")
OWN_NAMES = (*_REPLACED, "run.json", ".lock", "human", "shapes")
_REVISION = "+"  # between a shard's first name and the number of its revision
_DAMAGE = (pa.ArrowException, OSError, ValueError)


def _outline(path: Path, names: list[str], rows: int) -> bytes:
    """A hash of what a Parquet file's footer says, which its page checksums do not cover."""
    return digest(path.stem, names, rows).encode()


def _write(path: Path, table: pa.Table) -> None:
    outline = _outline(path, table.schema.names, len(table))
    write_file(path, parquet(table.replace_schema_metadata({"outline": outline})))


def _read(path: Path, leave_out: Collection[str] = (), needed: Collection[str] = ()) -> pa.Table:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        schema = file.schema_arrow
        table = file.read([name for name in schema.names if name not in leave_out])
        outline = _outline(path, schema.names, len(table))
        stored = (schema.metadata or {}).get(b"outline", outline)  # early files have none
        whole = stored == outline and file.metadata.num_rows == len(table)
        if not whole or set(needed) - set(schema.names):
            raise ValueError("This is not the table that was written.")
        return table.replace_schema_metadata()


def _revision(shard: str) -> tuple[str, int]:
    name, _, number = shard.partition(_REVISION)
    return name, int(number) if number.isdecimal() else 0


class RunDirectory:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._lock = FileLock(self.path / ".lock", timeout=0)
        self._held: dict[str, Any] | None = None  # the manifest, while no one else can change it
        self._unstored: dict[Path, pa.Table] = {}  # what is derived from a read-only run

    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    def is_read_only(self) -> bool:
        return any(
            path.exists() and not os.access(path, os.W_OK)
            for path in (self.path, self.path / ".lock")
        )

    @property
    def manifest(self) -> dict[str, Any]:
        manifest = self._held or self._read_manifest()
        if self._lock.is_locked:
            self._held = manifest
        return manifest

    def manifest_so_far(self) -> dict[str, Any]:
        """The manifest, or that of a run which is yet to be made."""
        return self.manifest if self.exists() else {"format": FORMAT}

    def _read_manifest(self) -> dict[str, Any]:
        path = self.path / "run.json"
        if not self.exists():
            raise StoreError(
                f"{self.path} is not a run: it has no run.json. "
                "Make one with `treemelt run` or `treemelt ingest`."
            )
        try:
            manifest: dict[str, Any] = json.loads(path.read_bytes())
            newer = manifest["format"] > FORMAT
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StoreError(f"{path} is damaged ({error}). Restore it from a copy.") from error
        if newer:
            raise StoreError(
                f"{self.path} has format {manifest['format']}, and this treemelt reads up to "
                f"{FORMAT}. Upgrade treemelt."
            )
        return manifest

    def update(self, **fields: Any) -> None:
        before = self.manifest_so_far()
        after = json.loads(to_json(before | fields))
        if after != before or not self.exists():
            with self.locked():
                write_file(self.path / "run.json", to_json(after, indent=1).encode())
                self._held = after

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The right to write, which dies with the process. Makes the folder if it is new."""
        with writing(self.path):
            ours = not self.path.exists()
            if not self.exists() and not self._lock.is_locked:
                self._refuse_other_peoples_folder()
                self.path.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire()
            except Timeout:
                raise StoreError(
                    f"Another process is writing to {self.path}. "
                    "Wait for it to finish, or choose another --out."
                ) from None
        try:
            yield
        finally:
            self._lock.release()
            if not self._lock.is_locked:
                self._held = None
                if not self.exists():  # refused before anything was stored
                    with suppress(OSError):
                        (self.path / ".lock").unlink(missing_ok=True)
                        if ours:
                            self.path.rmdir()

    def _refuse_other_peoples_folder(self) -> None:
        taken = (*_REPLACED, "report.html")
        if clash := next((name for name in taken if (self.path / name).exists()), None):
            raise StoreError(
                f"{self.path} holds {clash!r} but is not a run (it has no run.json), so treemelt "
                "will not write there. Choose another --out."
            )

    def sweep_up(self) -> None:
        """Remove what a killed writer left half written, and list the shards that it finished."""
        with self.locked():
            self._list(self.shards())
            self._remove_old_revisions()
            for path in self.path.glob(PARTIAL):
                path.unlink()
            for folder in ("samples", "shapes", *DERIVED):
                for path in (self.path / folder).rglob(PARTIAL):
                    path.unlink()

    def _shard_files(self) -> list[str]:
        found = (path.stem for path in (self.path / "samples").glob("[!.]*.parquet"))
        return sorted(found, key=_revision)

    def shards(self) -> list[str]:
        """The latest revision of each shard, in the order in which they were added."""
        latest = {_revision(shard)[0]: shard for shard in self._shard_files()}
        if lost := [
            shard
            for shard in self.manifest.get("shards", ())
            if _revision(latest.get(_revision(shard)[0], "")) < _revision(shard)
        ]:
            raise StoreError(
                f"{self._shard_path(min(lost))} is gone, and its texts with it. Restore it from a "
                'copy, or take its name out of "shards" in run.json to go on without them.'
            )
        return list(latest.values())

    def _list(self, shards: list[str]) -> None:
        """A listed shard is missed if it goes."""
        self.update(shards=sorted(shard for shard in shards if not shard.startswith(OUTAGES)))

    def _shard_path(self, shard: str) -> Path:
        return self.path / "samples" / f"{shard}.parquet"

    def read(self, shard: str, leave_out: Collection[str] = ()) -> pa.Table:
        try:
            table = _read(self._shard_path(shard), leave_out, format_1.COLUMNS)
        except _DAMAGE as error:
            raise StoreError(
                f"{self._shard_path(shard)} is damaged. Restore it from a copy; or move it away, "
                'take its name out of "shards" in run.json, and run the command that made it again.'
            ) from error
        if "sampler" not in leave_out and format_1.lacks_samplers(table):
            return format_1.upgrade_shard(table, self.manifest)
        return table

    def rows(self, shard: str) -> int:
        return int(pq.read_metadata(self._shard_path(shard)).num_rows)

    def add(self, table: pa.Table, prefix: str = "") -> None:
        """Store a new shard. Its name depends on its texts, so nothing stale derives from it."""
        with self.locked():
            shards = self.shards()
            content = digest(table["id"].to_pylist(), table["text"].to_pylist())
            name = f"{prefix}{len(shards):05d}-{content}"
            self.update(format=FORMAT)  # an older treemelt would pool the samplers of this shard
            _write(self._shard_path(name), table)
            self._list([*shards, name])

    def revise(self, shard: str, table: pa.Table) -> None:
        """Replace a shard's rows. The new name keeps its place, and has nothing derived yet."""
        name, number = _revision(shard)
        with self.locked():
            self.update(format=FORMAT)
            _write(self._shard_path(f"{name}{_REVISION}{number + 1}"), table)
            self._list(self.shards())
            self._remove_old_revisions()

    def _remove_old_revisions(self) -> None:
        for shard in set(self._shard_files()) - set(self.shards()):
            for stage in DERIVED:
                for path in (self.path / stage).glob(f"*/{shard}.parquet"):
                    path.unlink()
            self._shard_path(shard).unlink()

    def forget_outages(self, retried: Iterable[str]) -> None:
        with self.locked():
            outages = [shard for shard in self.shards() if shard.startswith(OUTAGES)]
            retried = set(retried if outages else ())
            for shard in outages:
                table = self.read(shard)
                kept = table.filter([name not in retried for name in table["id"].to_pylist()])
                if len(kept) < len(table):
                    self._shard_path(shard).unlink()
                    if len(kept):
                        self.add(kept, OUTAGES)

    def has_derived(self, stage: str, key: str, shard: str) -> bool:
        path = self.path / stage / key / f"{shard}.parquet"
        return path in self._unstored or path.exists()

    def all_derived(self, shard: str) -> dict[tuple[str, str], pa.Table]:
        """Every sound table that is stored for a shard, by its stage and key."""
        found = {}
        for stage in DERIVED:
            for path in (self.path / stage).glob(f"*/{shard}.parquet"):
                with suppress(*_DAMAGE):
                    found[stage, path.parent.name] = _read(path)
        return found

    def derived(
        self, stage: str, key: str, shard: str, compute: Callable[[], pa.Table]
    ) -> pa.Table:
        """A stored table, computed first if it is absent or damaged."""
        path = self.path / stage / key / f"{shard}.parquet"
        with suppress(*_DAMAGE):
            return _read(path)
        if self.is_read_only():
            if path not in self._unstored:
                self._unstored[path] = compute()
            return self._unstored[path]
        with self.locked():
            table = compute()
            _write(path, table)
        return table

    def summary(self, name: str, key: str, compute: Callable[[], Any]) -> Any:
        """A stored JSON value about the whole run, replaced when its key changes."""
        path = self.path / "summaries" / f"{name}.json"
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(path.read_bytes())
            if stored["key"] == key and stored["check"] == digest(stored["value"]):
                return stored["value"]
        if self.is_read_only():
            return json.loads(to_json(compute()))
        with self.locked():
            value = json.loads(to_json(compute()))
            content = {"key": key, "check": digest(value), "value": value}
            write_file(path, json.dumps(content).encode())
        return value

    def keep(self, name: str, content: bytes) -> None:
        """Store a result that can be made again, unless it is there or the run is read-only."""
        path = self.path / name
        if not self.is_read_only() and not (path.exists() and path.read_bytes() == content):
            with self.locked():
                write_file(path, content)
