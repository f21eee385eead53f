import os
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest
from distributed import Client

import lafs
from lafs.services.workers.children import free_port


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, started the usual way, that know nothing of the workspace."""
    address, elsewhere = f"tcp://127.0.0.1:{free_port()}", tmp_path / "workers"
    elsewhere.mkdir()
    dask = ["env", "-u", "LAFS_HOME", "-u", "PREFECT_API_URL", sys.executable, "-m", "dask"]
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--local-directory", ".", "--nthreads"]
    commands = [["scheduler", "--host", address], [*worker, "1"], [*worker, "2"]]
    processes = [subprocess.Popen([*dask, *command, *local], cwd=elsewhere) for command in commands]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def scores(summary):
    return summary.features, summary.leaderboard[["method", "k", "auc", "f1"]].to_numpy().tolist()


def test_dask_gives_the_local_results_even_when_a_worker_is_killed(
    pipeline_with_processes, planted_csv, cluster, tmp_path
):
    cache = pipeline_with_processes.cache
    address, client = cluster
    pids = client.run(os.getpid)
    victim = psutil.Process(pids[min(pids, key=client.nthreads().get)])

    def run(**flags):
        shutil.rmtree(cache, ignore_errors=True)
        return scores(lafs.run(planted_csv, methods="mi,lgbm-gain", k="2,4", model="xgboost-paper", **flags))

    def kill_a_worker_midway():
        while len(list(cache.glob("*.npz"))) < 4:
            time.sleep(0.02)
        victim.kill()  # Its nanny starts another.

    threading.Thread(target=kill_a_worker_midway, daemon=True).start()
    on_cluster = run(dask=address)
    assert not victim.is_running()
    assert on_cluster == run(n_jobs=1)
    assert on_cluster == run(dask="local", n_jobs=2, storage=(tmp_path / "shared").as_uri())
    assert not list((tmp_path / "shared").iterdir())
