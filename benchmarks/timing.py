"""Clocks and result lines."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest.mock import patch


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def timed_with_products(work: Callable[[], Any]) -> tuple[Any, float, str]:
    """Also says how much of the time went on the matrix products of a local model's weights.

    No engine in float32 can avoid these, so their share is how near the work is to its limit.
    """
    from treemelt.models.packing import PackedLinear

    multiply, products = PackedLinear.forward, []

    def clocked(layer: PackedLinear, x: Any) -> Any:
        y, seconds = timed(lambda: multiply(layer, x))
        products.append(seconds)
        return y

    with patch.object(PackedLinear, "forward", clocked):
        result, seconds = timed(work)
    return result, seconds, f"{sum(products) / seconds:.0%} of the time in matrix products"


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
