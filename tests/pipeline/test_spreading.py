import os
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest
from distributed import LocalCluster

import treemelt as tm
from tests.support.stand_in import honest
from treemelt.core.workers import in_any_order, processes
from treemelt.pipeline import spreading
from treemelt.pipeline.stages import Shard
from treemelt.store import journal

OPTIONS = {"prompts": ["Hi", "Go on"], "temperatures": [0.5, 1], "samples": 6, "concurrency": 1}


@pytest.fixture
def parsed_here(monkeypatch):
    """The shards that were parsed by the run's own process, and not by a worker."""
    names, parse = [], Shard._parse

    def recording(shard):
        if type(shard) is Shard:
            names.append(shard.name)
        return parse(shard)

    monkeypatch.setattr(Shard, "_parse", recording)
    monkeypatch.setattr(journal, "SHARD_ROWS", 8)
    return names


def assert_same_tables(run, plain):
    pd.testing.assert_frame_equal(run.texts(), plain.texts())
    pd.testing.assert_frame_equal(run.sentences(), plain.sentences())


def test_shards_are_measured_while_a_server_writes_and_an_interrupt_loses_nothing(
    server, tmp_path, parsed_here
):
    def interrupting(body):
        if len(server.bodies) == 10:  # a worker has the first shard
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return honest(body)

    options = OPTIONS | {"base_url": server.url, "skip_preflight": True}
    server.reply = interrupting
    with pytest.raises(KeyboardInterrupt):
        tm.sweep("openai:m", **options, out=tmp_path / "run")
    run = tm.sweep("openai:m", **options, out=tmp_path / "run")
    assert len(server.bodies) == 24
    assert 0 < len(parsed_here) < len(run.directory.shards())
    assert_same_tables(run, tm.sample("openai:m", **options, out=tmp_path / "plain"))


def test_a_cluster_measures_every_shard_as_a_plain_run_does(server, tmp_path, parsed_here):
    options = OPTIONS | {"base_url": server.url}
    run = tm.sample("openai:m", **options, out=tmp_path / "run")
    with LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        tm.report(run, scheduler=cluster.scheduler_address)
    assert not parsed_here
    assert_same_tables(run, tm.sample("openai:m", **options, out=tmp_path / "plain"))


def test_a_worker_that_dies_gives_a_message():
    with pytest.raises(tm.TreemeltError, match="died"), processes(1) as workers:
        list(in_any_order(workers, [lambda: os._exit(1)]))


def test_a_large_run_is_parsed_by_other_processes(server, tmp_path, monkeypatch, parsed_here):
    options = OPTIONS | {"base_url": server.url}
    plain = tm.sample("openai:m", **options, out=tmp_path / "plain")
    plain.texts()
    parsed_here.clear()
    monkeypatch.setattr(spreading, "MIN_CHARACTERS", 1)
    monkeypatch.setattr(spreading, "local_processes", lambda: 2)
    assert_same_tables(tm.sample("openai:m", **options, out=tmp_path / "run"), plain)
    assert not parsed_here


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import os, time; from treemelt.core.workers import processes\n"
        "with processes(1) as workers:\n"
        "    workers.submit(os.getpid).result(); workers.submit(lambda: time.sleep(600))\n"
        "    os.kill(os.getpid(), 9)"
    )
    # The worker shares the pipes, so they close only when it has ended.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert done.returncode == -signal.SIGKILL
