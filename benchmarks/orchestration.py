"""What the orchestration costs: `lafs run` against the same computation in a plain loop.

    python benchmarks/orchestration.py overhead
    python benchmarks/orchestration.py large      # 100,000 x 1,000, end to end

Every figure is the wall time of a new process, so run this on an idle machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

PLANTED = 10


def write_job(folder: Path, name: str, rows: int, columns: int, **keys: object) -> Path:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    y = X[:, :PLANTED].sum(axis=1) + rng.standard_normal(rows) > 0
    pd.DataFrame(X).add_prefix("x").assign(target=y).to_parquet(folder / f"{name}.parquet")
    (folder / f"{name}.yaml").write_text(
        json.dumps({"data": f"{name}.parquet", "model": "xgboost-paper", **keys})
    )
    return folder / f"{name}.yaml"


def plain_loop(job: str) -> None:
    """Read, split, select, score, compare and refit, in one process and on one core."""
    from lafs.config.loading import load_config
    from lafs.evaluation.comparison import compare
    from lafs.evaluation.fold import evaluate_fold
    from lafs.evaluation.recipe import Recipe, select_subsets, train_model
    from lafs.services.intake import read_and_plan

    plan = read_and_plan(load_config(job))
    config = plan.config
    dataset = plan.dataset
    folds = plan.folds
    results = {
        method: [evaluate_fold(dataset, fold, Recipe.of(config, method)) for fold in folds]
        for method in (*config.methods, "all")
    }
    chosen = compare(dataset, folds, results, failures={}).chosen
    recipe = Recipe.of(config, chosen.method)
    columns = select_subsets(dataset, recipe).subsets[chosen.k]
    train_model(dataset, recipe, columns)
    print(json.dumps({"features": [dataset.names[j] for j in columns]}))


def measure(command: list[object], watch_memory: bool = False, **env: str) -> tuple[float, int, dict]:
    """Seconds, the peak resident memory of all its processes together, and what it printed."""
    began, peak = time.monotonic(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL, env=os.environ | env
        )
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(True)]))
            time.sleep(0.25)
        process.wait()
        seconds = time.monotonic() - began
        output.seek(0)
        return seconds, peak, json.load(output)


def pipeline(
    job: Path, cores: int, *, cached: bool = False, watch_memory: bool = False
) -> tuple[float, int, dict]:
    home = job.parent / "home"
    if not cached:
        shutil.rmtree(home / "cache", ignore_errors=True)
    command = [Path(sys.executable).with_name("lafs"), "run", job, "--json", "--n-jobs", cores]
    return measure(command, watch_memory, LAFS_HOME=str(home))


def overhead(folder: Path) -> None:
    """The same methods, sizes and folds on two tables, so that only the computation differs."""
    keys = {"methods": ["lafs", "mi", "rfe-lgbm", "lgbm-gain"], "k": [10, 15, 20]}
    small, big = write_job(folder, "small", 100, 25, **keys), write_job(folder, "big", 3000, 250, **keys)
    print(
        f"first command in a new workspace, small table, 2 cores: {pipeline(small, 2)[0]:.1f} s", flush=True
    )
    plain, extra = {}, {}
    for job in (small, big):
        plain[job], _, expected = measure([sys.executable, __file__, "plain", job], OMP_NUM_THREADS="1")
        one, _, result = pipeline(job, 1)
        two, cached = pipeline(job, 2)[0], pipeline(job, 2, cached=True)[0]
        extra[job] = one - plain[job]
        same = result["features"] == expected["features"]
        print(f"{job.stem}: plain loop {plain[job]:.1f} s; the pipeline's features are the same: {same}")
        print(
            f"  one worker {one:.1f} s, two {two:.1f} s ({one / two:.2f}x), cached {cached:.1f} s", flush=True
        )
    beyond = (extra[big] - extra[small]) / (plain[big] - plain[small])
    print(f"fixed cost {extra[small]:.1f} s; beyond that {beyond:+.1%}")


def large(folder: Path) -> None:
    job = write_job(folder, "large", 100_000, 1_000, methods=["lafs", "lgbm-gain"], k=[10, 20, 50])
    seconds, peak, result = pipeline(job, 2, watch_memory=True)
    found = len({f"x{j}" for j in range(PLANTED)} & set(result["features"]))
    print(f"{seconds:.0f} s, peak {peak / 1e9:.1f} GB, {found} of {PLANTED} planted among {result['k']}")
    print(pd.DataFrame(result["leaderboard"])[["method", "k", "auc", "select_seconds", "train_seconds"]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "large", "plain"])
    parser.add_argument("config", nargs="?", help="for plain")
    arguments = parser.parse_args()
    if arguments.what == "plain":
        plain_loop(arguments.config)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            {"overhead": overhead, "large": large}[arguments.what](Path(scratch))
