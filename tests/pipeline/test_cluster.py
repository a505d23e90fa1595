import os
import signal
import threading
import time

import pandas as pd
from distributed import LocalCluster

import treemelt as tm


def test_a_cluster_gives_a_plain_runs_texts_though_a_worker_is_killed(tiny, tmp_path):
    options = {"prompts": ["a", "b"], "temperatures": [0.5, 1], "samples": 400, "max_tokens": 12}
    local = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with local as cluster:
        victim, stored_when_killed = next(iter(cluster.workers.values())).pid, []

        def kill_midway():
            for _ in range(20_000):
                if (tmp_path / "cluster" / "journal.jsonl").exists():
                    os.kill(victim, signal.SIGKILL)
                    return stored_when_killed.append(
                        len(tm.Run.open(tmp_path / "cluster").samples())
                    )
                time.sleep(0.01)

        killer = threading.Thread(target=kill_midway)
        killer.start()
        spread = tm.sample(
            tiny,
            **options,
            batch_size=4,
            scheduler=cluster.scheduler_address,
            out=tmp_path / "cluster",
        )
        killer.join()
    columns = ["id", "text", "finish"]
    assert stored_when_killed[0] < 1600
    pd.testing.assert_frame_equal(
        spread.samples()[columns],
        tm.sample(tiny, **options, out=tmp_path / "plain").samples()[columns],
    )
