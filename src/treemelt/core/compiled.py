"""How array kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel) -> Kernel:
    """Machine code that is cached on disk, and lets other threads run."""
    return cast(Kernel, numba.njit(cache=True, nogil=True)(function))
