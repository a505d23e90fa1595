"""Kills one sweep at random moments until it ends, over and over, and checks each ending.

Run as `python -m tests.support.killing MODEL FOLDER KILLS SEED`. Every attempt is forked from one
warm process with a single thread, which is why this cannot run inside pytest's.
"""

import json
import os
import random
import shutil
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

import pandas as pd
import torch
from pytest import approx

import treemelt as tm
from treemelt.store import journal

# What a write belongs to, by the top of its path; any other is part of reporting.
STAGES = {
    "run.json": "sampling",
    "journal.jsonl": "sampling",
    "samples": "sampling",
    "trees": "parsing",
    "measures": "measuring",
}
# That a kill follows a change to a file. Stages with few files need more, to get their share.
CHANCE = {"sampling": 0.2, "parsing": 0.5, "measuring": 0.035, "reporting": 0.4}
LEAST_KILLS = 3  # in each stage


def sweep(model, out):
    prompts = ["The ferry", "He told me"]
    return tm.sweep(model, prompts, [0, 0.7, 1.4], 4, max_tokens=24, batch_size=5, out=out)


def announce_changes(out, pipe):
    """Writes the stage to the pipe just before each change to a file of the run."""

    def hook(event, arguments):
        changes = event in ("os.rename", "os.remove") or (
            event == "open" and arguments[1] in ("w", "a")
        )
        if changes and (path := Path(str(arguments[event == "os.rename"]))).is_relative_to(out):
            top = path.relative_to(out).parts[0]
            if not top.startswith("."):
                os.write(pipe, f"{STAGES.get(top, 'reporting')}\n".encode())

    sys.addaudithook(hook)


def attempt(model, out, rng):
    """The stage in which the sweep was killed, or None if it ended."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            announce_changes(out, writing)
            sweep(model, out)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    with open(reading) as changes:
        stage = next(
            (line.strip() for line in changes if rng.random() < CHANCE[line.strip()]), None
        )
        if stage:
            time.sleep(10 ** rng.uniform(-5, -1.5))  # from inside this write to well past it
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), "the sweep did not resume"
    return stage if status else None


def leaves(value):
    if not isinstance(value, dict | list):
        return [value]
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return [leaf for part in parts for leaf in leaves(part)]


def assert_same(run, whole):
    """To within rounding, which in any model depends on the batch."""
    for table in ("samples", "texts", "sentences", "curves"):
        found, expected = getattr(run, table)(), getattr(whole, table)()
        pd.testing.assert_frame_equal(found, expected, atol=1e-4, obj=table)
    assert [tree.brackets() for tree in run.trees()] == [tree.brackets() for tree in whole.trees()]
    for found, expected in zip(leaves(run.findings()), leaves(whole.findings()), strict=True):
        assert found == (approx(expected, 1e-4, 1e-4) if isinstance(expected, float) else expected)
    assert run.manifest["shards"] == run.directory.shards()
    assert (run.path / "report.html").exists() and not list(run.path.rglob("*.partial"))


def main(model, folder, wanted, seed):
    torch.set_num_threads(1)
    journal.SHARD_ROWS = 10  # several shards
    whole, rng, kills, endings = sweep(model, folder / "whole"), random.Random(seed), Counter(), 0
    while kills.total() < wanted or min(kills[stage] for stage in CHANCE) < LEAST_KILLS:
        while stage := attempt(model, folder / "killed", rng):
            kills[stage] += 1
        assert_same(tm.Run.open(folder / "killed"), whole)
        shutil.rmtree(folder / "killed")
        endings += 1
    print(json.dumps({"kills": kills, "endings": endings}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve(), int(sys.argv[3]), int(sys.argv[4]))
