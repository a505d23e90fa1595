"""Work that is handed to other processes, on this machine or on a cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar

from treemelt.core.errors import TreemeltError

Result = TypeVar("Result")

# Each worker has one core's work, so its numerical libraries must start no threads of their own.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_IDLE_SECONDS = 30  # after which a worker gives its memory back, and is started again when needed


class Workers(Protocol):
    def room(self) -> int:
        """How many jobs to have out at a time, so that no worker waits for its next."""

    def submit(self, job: Callable[[], Result]) -> "Future[Result]":
        """Start a job, which must be picklable."""

    def wait(self, running: list["Future[Any]"]) -> None:
        """Return once any of these is done."""


def in_any_order(workers: Workers, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """The result of each job as it finishes. A job is taken only when there is room for it."""
    started = map(workers.submit, jobs)
    running = list(islice(started, workers.room()))
    while running:
        workers.wait(running)
        finished = next(task for task in running if task.done())
        running.remove(finished)
        result = finished.result()
        running += islice(started, max(workers.room() - len(running), 1))
        yield result


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its workers, which would wait for it for ever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _start_worker(parent: int, in_background: bool) -> None:
    # On Windows, a launcher stands between the two, and a process keeps its parent's number.
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its workers
    if in_background and hasattr(os, "nice"):
        os.nice(10)


class _Processes:
    def __init__(self, count: int, in_background: bool) -> None:
        # Unlike multiprocessing, loky starts a worker without running the user's script again.
        from loky import ProcessPoolExecutor

        self._count = count
        self.pool = ProcessPoolExecutor(
            count,
            timeout=_IDLE_SECONDS,
            initializer=_start_worker,
            initargs=(os.getpid(), in_background),
            env=_ONE_THREAD,
        )

    def room(self) -> int:
        return self._count + 1

    def submit(self, job: Callable[[], Result]) -> "Future[Result]":
        task: Future[Result] = self.pool.submit(job)
        return task

    def wait(self, running: list["Future[Any]"]) -> None:
        wait(running, return_when=FIRST_COMPLETED)


@contextmanager
def processes(count: int, in_background: bool = False) -> Iterator[Workers]:
    """Workers on this machine, which start with the first job and end with the block.

    Those `in_background` give way to other programs, such as a model's server.
    """
    workers = _Processes(count, in_background)
    try:
        yield workers
    except BrokenExecutor as error:
        raise TreemeltError(
            "A worker process died, perhaps for want of memory. Free some, and run the same "
            "command again."
        ) from error
    finally:
        workers.pool.shutdown(kill_workers=True)


def _numbered(number: int, job: Callable[[], Result]) -> tuple[int, Result]:
    return number, job()


def in_order(jobs: Iterable[Callable[[], Result]], count: int) -> Iterator[Result]:
    """The result of each job, from `count` processes, or from this one if `count` is 1."""
    if count == 1:
        yield from (job() for job in jobs)
        return
    early: dict[int, Result] = {}
    following = 0
    with processes(count) as workers:
        numbered = (partial(_numbered, number, job) for number, job in enumerate(jobs))
        for number, result in in_any_order(workers, numbered):
            early[number] = result
            while following in early:
                yield early.pop(following)
                following += 1
