"""How many threads to use."""

import os

MAX_THREADS = 16  # past this, Python's own share of the work is the limit


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, MAX_THREADS)
