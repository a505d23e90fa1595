"""Concurrent requests to a loopback stand-in that takes 200 ms over each."""

import tempfile
import time
from pathlib import Path

import treemelt as tm
from benchmarks.timing import compare, isolated, timed
from tests.support.stand_in import StandIn, honest

CONCURRENCY, DELAY, REQUESTS = 32, 0.2, 1600


def sample(url: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = {"base_url": url, "concurrency": CONCURRENCY}
        tm.sample("openai:m", ["Hi"], [0.5], 1, **options, out=Path(folder) / "warm")
        return timed(lambda: tm.sample("openai:m", ["Hi"], [0.5], REQUESTS, **options, out=folder))[
            1
        ]


def main(data: Path) -> None:
    with StandIn() as server:
        server.reply = lambda body: time.sleep(DELAY) or honest(body)
        rate = REQUESTS / isolated(sample, server.url)[0]
    compare(
        f"{CONCURRENCY} at a time",
        "requests/s",
        rate,
        {},
        f"{rate * DELAY / CONCURRENCY:.0%} of the ideal.",
    )
