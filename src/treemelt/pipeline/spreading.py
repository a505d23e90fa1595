"""Shards measured in other processes. Only the run's own process writes what they derive."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial

import pyarrow as pa

from treemelt.core.cores import usable_cores
from treemelt.core.errors import ModelError
from treemelt.core.workers import Workers, in_any_order, processes
from treemelt.measures.catalogue import BUILT_IN
from treemelt.measures.measure import Measure
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.stages import DetachedShard, Shard
from treemelt.store.directory import RunDirectory

# A process takes about two seconds to start and half a gigabyte to parse, and its parser has a
# thread for each core. More processes only share out the part of the work that is Python.
MAX_PROCESSES = 4
MIN_CHARACTERS = 1_500_000  # of text to measure, below which other processes gain nothing

Derived = tuple[str, dict[tuple[str, str], pa.Table]]  # a shard's name; tables by stage and key


def _derive(shard: DetachedShard, names: Sequence[str]) -> Derived:
    """Runs on a worker."""
    measures = [BUILT_IN[name] for name in names]
    shard.derive(measure for measure in measures if measure.reads != "embeddings")
    with suppress(ModelError):  # the run's own process tries the encoder too, and says what failed
        shard.derive(measure for measure in measures if measure.reads == "embeddings")
    return shard.name, shard.made


def _job(shard: Shard, measures: Iterable[Measure]) -> Callable[[], Derived]:
    """What needs a scorer or a user's classifier is left to the run's own process and device."""
    kept_back = {"scorer"}
    if shard.config.scorer or not shard.has_traces:
        kept_back.add("traces")
    if shard.config.sentiment:
        kept_back.add("sentiment")
    names = [
        measure.name
        for measure in measures
        if measure is BUILT_IN.get(measure.name)
        and measure.per != "set"
        and measure.needs.isdisjoint(kept_back)
    ]
    return partial(_derive, DetachedShard(shard), names)


def _store(run: RunDirectory, derived: Derived) -> None:
    name, tables = derived
    for (stage, key), table in tables.items():
        run.derived(stage, key, name, lambda table=table: table)  # type: ignore[misc]


def measured_on(
    workers: Workers, run: RunDirectory, shards: Iterable[Shard], measures: Sequence[Measure]
) -> Iterator[str]:
    """Store the built-in measures of these shards, and yield each one's name once it is stored."""
    for derived in in_any_order(workers, (_job(shard, measures) for shard in shards)):
        _store(run, derived)
        yield derived[0]


def local_processes() -> int:
    return min(usable_cores(), MAX_PROCESSES)


@contextmanager
def measuring_meanwhile(run: RunDirectory) -> Iterator[Callable[[], None]]:
    """Yields a function to call often while a run grows. It never waits for a worker.

    Each call stores the shards that are done and sends new ones. The block waits at its end for
    those that are out, unless it ends in an error; the rest are left to the report.
    """
    running: list[Future[Derived]] = []
    seen = set(run.manifest_so_far().get("shards", ()))

    def keep_up() -> None:
        for task in [task for task in running if task.done()]:
            running.remove(task)
            store_if_sound(task)
        new = (name for name in run.manifest.get("shards", ()) if name not in seen)
        while len(running) < workers.room() and (name := next(new, None)):
            seen.add(name)
            job = _job(Shard(run, name, MeasuringConfig.of(run)), BUILT_IN.values())
            with suppress(RuntimeError):  # the pool is broken, as a worker has died
                running.append(workers.submit(job))

    def store_if_sound(task: Future[Derived]) -> None:
        # No failure to measure may stop paid sampling. The report does that work again.
        if task.exception() is None:
            _store(run, task.result())

    with processes(local_processes(), in_background=True) as workers:
        yield keep_up
        for task in running:
            store_if_sound(task)
