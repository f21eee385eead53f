import os
import shutil
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import Client

import lafs
from lafs.services.cluster import open_cluster
from lafs.services.workers.children import free_port
from tests.evaluation.test_final_model import little_memory, train
from tests.io.tall_table import loans

__all__ = ["little_memory"]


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


def test_rows_that_do_not_fit_here_train_on_the_cluster(
    pipeline_with_processes, cluster, little_memory, tmp_path
):
    address, client = cluster
    frame = loans(30_000)
    settings = {"sample": 2000, "methods": "mi", "k": 3, "folds": 2, "n_jobs": 1}
    result = lafs.run(frame, name="loans", dask=address, **settings)
    assert not [warning for warning in result.warnings if "final model" in warning]
    lafs.promote("loans")
    later = loans(20_000, seed=1)
    predicted, is_bad = lafs.predict("loans", later)["probability_bad"], later["target"] == "bad"
    assert predicted.mean() == pytest.approx(is_bad.mean(), rel=0.1)
    assert np.corrcoef(predicted, is_bad)[0, 1] > 0.55

    def on_cluster(table, features, **settings):
        predictor, findings = train(tmp_path, table, features, partial(open_cluster, address), **settings)
        assert not findings and len(predictor.scorer.boosters) == 1
        return predictor.scores(table)

    # A level of a category that only its own label could predict, and a response far from zero.
    noise = np.random.default_rng(0).integers(300, size=len(frame)).astype(str)
    response = frame.assign(target=1000 + 50 * frame["x0"], shop=np.char.add("s", noise))
    predicted = on_cluster(response, ["x0", "shop"], order_by="day", half_life="300d")
    assert np.abs(predicted - response["target"]).mean() < 2

    classes = frame.assign(target=np.digitize(frame["x0"] + frame["x2"], [0, 2.5]))
    shares = classes["target"].value_counts(normalize=True).sort_index()
    assert on_cluster(classes, ["x0", "grade"]).mean(axis=0) == pytest.approx(shares, abs=0.01)

    constrained = {"monotone_constraints": {"x0": 1}, "n_estimators": 20}
    balanced = on_cluster(frame, ["x0"], class_weight="balanced", positive="bad", model_params=constrained)[
        :, 0
    ]
    assert (np.diff(balanced[frame["x0"].argsort()]) >= 0).all() and balanced.mean() > 0.15
    assert not any(client.has_what().values())
