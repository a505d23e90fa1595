"""Work on Dask workers. Its results come back over the network, so no disk is shared."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from treemelt.backends.backend import Backend
from treemelt.core.errors import InputError, ModelError
from treemelt.core.progress import Advance, notice
from treemelt.core.sample import Sample
from treemelt.core.sampler import Sampler
from treemelt.core.settings import Execution, Settings
from treemelt.core.sweep import Request
from treemelt.core.workers import Result, in_any_order

TASK_ROWS = 256
POLL_SECONDS, LONGEST_PAUSE = 0.02, 30.0
_MEMORY_ADVICE = (
    "With --nthreads 1, Dask allows a worker only one core's share of the memory, so start each "
    "with --memory-limit 0. If they have that, lower --batch-size. Then run the same command again."
)
_one_task = threading.Lock()  # a worker has one model, whatever its number of threads

MakeBackend = Callable[[Settings, Execution], Backend]


class TaskResult(NamedTuple):
    descriptions: dict[Sampler, dict[str, Any]]
    samples: list[Sample]


def _on_worker(
    make: MakeBackend,
    settings: Settings,
    execution: Execution,
    samplers: Sequence[Sampler] = (),
    check: Sequence[Request] = (),
    sample: Sequence[Request] = (),
) -> TaskResult:
    """Describe these samplers and the pure one, and check or sample these requests."""
    with _one_task:
        backend = make(settings, execution)  # the model stays loaded between tasks
        backend.check([*check, *sample])
        samples = list(backend.sample(sample, lambda share: None))
        return TaskResult({one: backend.describe(one) for one in (Sampler(), *samplers)}, samples)


class Cluster:
    """The workers of a Dask scheduler, as `Workers`."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def room(self) -> int:
        return 2 * max(len(self._client.nthreads()), 1)

    def submit(self, job: Callable[[], Result]) -> "Future[Result]":
        task: Future[Result] = self._client.submit(job, pure=False)
        return task

    def wait(self, running: list["Future[Any]"]) -> None:
        """Dask pauses a worker near its memory limit, and one that holds a model never resumes."""
        seen_working = time.monotonic()
        while not any(task.done() for task in running):
            time.sleep(POLL_SECONDS)
            if time.monotonic() - seen_working > LONGEST_PAUSE:
                workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
                if {worker["status"] for worker in workers} == {"paused"}:
                    raise ModelError(
                        f"Every worker has paused for want of memory. {_MEMORY_ADVICE}"
                    )
                seen_working = time.monotonic()


@contextmanager
def cluster(address: str) -> Iterator[Cluster]:
    """A connection, within which Dask's failures become errors that say what to do."""
    try:
        dask: Any = import_module("distributed")
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install treemelt with its [cluster] extra."
        ) from None
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}. Start one, or check the address."
        ) from error
    with client:
        if not client.nthreads():
            notice("The scheduler has no worker yet. Waiting for one.")
        try:
            yield Cluster(client)
        except dask.KilledWorker as error:
            raise ModelError(f"Several workers died on the same task. {_MEMORY_ADVICE}") from error
        except (dask.CancelledError, dask.comm.CommClosedError) as error:
            raise ModelError(
                f"The scheduler at {address} was lost. What was finished is stored: "
                "start it, then run the same command again."
            ) from error


class ClusterBackend:
    def __init__(self, settings: Settings, execution: Execution, make: MakeBackend) -> None:
        self._address = str(execution.scheduler)
        self._job = partial(_on_worker, make, settings, replace(execution, scheduler=None))
        self._descriptions: dict[Sampler, dict[str, Any]] = {}

    def _results(
        self, workers: Cluster, jobs: Iterable[Callable[[], TaskResult]]
    ) -> Iterator[TaskResult]:
        for result in in_any_order(workers, jobs):
            for sampler, description in result.descriptions.items():
                if self._descriptions.setdefault(sampler, description) != description:
                    raise ModelError(
                        "The workers hold different models or devices. Make them alike."
                    )
            yield result

    def _run_one(self, **work: Any) -> None:
        with cluster(self._address) as workers:
            list(self._results(workers, [partial(self._job, **work)]))

    def describe(self, sampler: Sampler | None = None) -> dict[str, Any]:
        sampler = sampler or Sampler()
        if sampler not in self._descriptions:
            self._run_one(samplers=(sampler,))
        return self._descriptions[sampler]

    def check(self, requests: Sequence[Request]) -> None:
        """One request for each prompt and one for each sampler stand for them all."""
        by_prompt = {request.prompt: request for request in requests}
        by_sampler = {request.sampler: request for request in requests}
        self._run_one(samplers=tuple(by_sampler), check=(*by_prompt.values(), *by_sampler.values()))

    def sample(self, requests: Sequence[Request], advance: Advance) -> Iterator[Sample]:
        with cluster(self._address) as workers:
            size = min(-(-len(requests) // workers.room()), TASK_ROWS)
            jobs = (
                partial(self._job, sample=tuple(requests[at : at + size]))
                for at in range(0, len(requests), size)
            )
            for result in self._results(workers, jobs):
                advance(len(result.samples))
                yield from result.samples
