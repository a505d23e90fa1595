"""Clocks and result lines."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def isolated(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result from a fresh process, and that process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def compare(title: str, unit: str, rate: float, peers: dict[str, float], note: str = "") -> None:
    ratios = "".join(
        f"; {name} {other:,.1f} ({rate / other:.1f}x)" for name, other in peers.items()
    )
    print(f"{title}: treemelt {rate:,.0f} {unit}{ratios}. {note}", flush=True)
