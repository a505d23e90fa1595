"""Progress bars and notices, on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from treemelt.core.text import printable

Advance = Callable[[float], object]

_showing = threading.Lock()  # work inside other work shows no bar of its own
_QUIET_SECONDS, _LOG_SECONDS = 1.0, 15.0


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: float, unit: str) -> Iterator[Advance]:
    """Yields a function to call with each amount done. Short work shows nothing."""
    if not _showing.acquire(blocking=False):
        yield lambda amount: None
        return
    from tqdm import tqdm

    try:
        with tqdm(
            desc=title,
            total=total,
            unit=f" {unit}",
            delay=_QUIET_SECONDS,
            mininterval=0.2 if sys.stderr.isatty() else _LOG_SECONDS,
            maxinterval=_LOG_SECONDS * 2,
            smoothing=0.05,
            bar_format="{desc} {bar:24} {n:,.0f}/{total:,.0f}, {rate_noinv_fmt}, {remaining} left",
        ) as bar:
            yield lambda amount: bar.update(min(amount, total - bar.n))
    finally:
        _showing.release()
