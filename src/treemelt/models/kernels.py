"""Compiled loops for decoding in float32 on a CPU, where torch makes many passes over memory.

Each computes what torch does on other devices, in path_attention.py and tempering.py.
"""

import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import float32, int32, prange
from numba.extending import intrinsic
from torch import Tensor

from treemelt.models.tempering import COLDEST, FLOOR

Array = np.ndarray

_ONE_AT_A_TIME = threading.Lock()  # some of Numba's pools abort if two threads enter them
# Sums may be reordered, and so vectorised. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_FLOATS_A_LINE, _SLOTS_AHEAD = 16, 8  # in a cache line; and how far the prefetching runs ahead


@intrinsic
def _from_bits(context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.FloatType())

    return float32(int32), generate


@intrinsic
def _prefetch(context: Any, address: Any) -> Any:
    """Asks for the cache line at an address, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        form = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=form)
        to_read, to_keep, as_data = number(0), number(3), number(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), to_read, to_keep, as_data])

    return numba.void(numba.intp), generate


@numba.njit(fastmath={"contract"})
def _exp(x: Any) -> Any:
    """exp(x) for -87 < x <= 0, to float32's precision. Unlike the library's, it vectorises."""
    twos = np.floor(x * float32(1 / np.log(2)) + float32(0.5))
    # log 2 is split in two, so that the first product is exact.
    rest = x - twos * float32(0.693359375) - twos * float32(np.log(2) - 0.693359375)
    series = float32(1)
    for order in range(7, 0, -1):
        series = float32(1) + series * rest * float32(1 / order)
    return series * _from_bits(int32((int32(twos) + 127) << 23))


@cache
def _attention_kernel(
    group: int, width: int, value_width: int, parallel: bool
) -> Callable[..., None]:
    """Compiled for each shape of head, so that the innermost loops are unrolled."""
    loop = prange if parallel else range

    @numba.njit(cache=True, nogil=True, parallel=parallel, **_OPTIONS)
    def kernel(
        query: Array,
        keys: Array,
        values: Array,
        paths: Array,
        lengths: Array,
        scale: Any,
        mixed: Array,
    ) -> None:
        for job in loop(len(keys) * len(paths)):
            head, token = divmod(np.intp(job), len(paths))
            path, length = paths[token], lengths[token]
            own_keys, own_values, asked = keys[head], values[head], query[head, token]
            keys_at, values_at = np.intp(own_keys.ctypes.data), np.intp(own_values.ctypes.data)
            weights = np.empty((group, length), float32)
            for step in range(length):
                slot, ahead = path[step], path[min(step + _SLOTS_AHEAD, length - 1)]
                for column in range(0, width, _FLOATS_A_LINE):
                    _prefetch(keys_at + 4 * (ahead * width + column))
                for column in range(0, value_width, _FLOATS_A_LINE):
                    _prefetch(values_at + 4 * (slot * value_width + column))
                for member in range(group):
                    score = float32(0)
                    for column in range(width):
                        score += asked[member, column] * own_keys[slot, column]
                    weights[member, step] = score * scale
            for member in range(group):
                row = weights[member]
                top, total = row[0], float32(0)
                for step in range(length):
                    top = max(top, row[step])
                for step in range(length):
                    row[step] = _exp(max(row[step] - top, float32(FLOOR)))
                    total += row[step]
                sums = np.zeros(value_width, float32)
                for step in range(length):
                    slot, weight = path[step], row[step]
                    for column in range(value_width):
                        sums[column] += weight * own_values[slot, column]
                for column in range(value_width):
                    mixed[token, head, member, column] = sums[column] / total

    return kernel


@cache
def _draw_kernel(parallel: bool) -> Callable[..., None]:
    loop = prange if parallel else range

    @numba.njit(cache=True, nogil=True, parallel=parallel, **_OPTIONS)
    def kernel(
        logits: Array,
        tops: Array,
        state: Array,
        temperatures: Array,
        clocks: Array,
        tokens: Array,
        values: Array,
    ) -> None:
        width, floor = clocks.shape[-1], float32(FLOOR)
        for row in loop(len(state)):
            own, top, temperature = logits[state[row]], tops[state[row]], temperatures[row]
            inverse = float32(1 / max(temperature, COLDEST))
            # Over the vocabulary: the weights at T = 1, those at T, and the latter's two moments.
            plain = total = first = second = 0.0
            blocks = np.zeros(width, float32)
            for number in range(-(-len(own) // width)):
                block = own[number * width : (number + 1) * width]
                plain_sum = weight_sum = first_sum = second_sum = float32(0)
                for index in range(len(block)):
                    centred = block[index] - top
                    scaled = max(centred * inverse, floor)
                    weight = _exp(scaled)
                    plain_sum += _exp(max(centred, floor))
                    weight_sum += weight
                    first_sum += weight * scaled
                    second_sum += weight * scaled * scaled
                blocks[number] = weight_sum
                plain, total = plain + plain_sum, total + weight_sum
                first, second = first + first_sum, second + second_sum
            if temperature == 0:
                tokens[row], values[row, 0] = own.argmax(), -np.log(plain)
                continue
            for number in range(width):
                blocks[number] /= clocks[row, 0, number]
            start = blocks.argmax() * width
            best, token = float32(-1), start
            for index in range(start, min(start + width, len(own))):
                pace = (
                    _exp(max((own[index] - top) * inverse, floor)) / clocks[row, 1, index - start]
                )
                if pace > best:
                    best, token = pace, index
            tokens[row], mean = token, first / total
            values[row, 0] = own[token] - top - np.log(plain)
            values[row, 1] = max((own[token] - top) * inverse, floor) - np.log(total)
            values[row, 2] = np.log(total) - mean
            values[row, 3] = max(second / total - mean**2, 0) * temperature**2

    return kernel


def _run(kernel: Callable[[bool], Callable[..., None]], *arguments: Any) -> None:
    """On torch's threads, which Numba's OpenMP calls reach on Linux, or else on this one.

    Elsewhere each library has its own pool, and two OpenMP runtimes in one process can crash it.
    A process of one thread starts no pool, so it may fork or have been forked.
    """
    threads = torch.get_num_threads()
    if threads == 1 or sys.platform != "linux":
        kernel(False)(*arguments)
        return
    with _ONE_AT_A_TIME:
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        kernel(True)(*arguments)
    if torch.get_num_threads() != threads:  # Numba resets OpenMP's count when its pool starts
        torch.set_num_threads(threads)


def attend(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    paths: np.ndarray,
    lengths: np.ndarray,
    scale: float,
) -> Tensor:
    """Each token attends to the first `lengths` slots of its path, read where they lie."""
    key_heads, tokens, group, width = query.shape
    mixed = np.empty((tokens, key_heads, group, values.shape[-1]), np.float32)
    arrays = query.contiguous().numpy(), keys.numpy(), values.numpy()
    _run(
        partial(_attention_kernel, group, width, values.shape[-1]),
        *arrays,
        paths,
        lengths,
        np.float32(scale),
        mixed,
    )
    return torch.from_numpy(mixed).transpose(0, 1)


def draw(logits: Tensor, state: Array, temperatures: Array, clocks: Array) -> tuple[Array, Array]:
    """By temperature alone: each row's token, and its (rows, 4) values in the order of `Trace`."""
    tokens, values = np.zeros(len(state), np.int64), np.zeros((len(state), 4), np.float32)
    arrays = logits.contiguous().numpy(), logits.amax(-1).numpy()
    _run(_draw_kernel, *arrays, state, temperatures, clocks, tokens, values)
    return tokens, values
