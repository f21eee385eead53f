"""What the orchestration costs: `lafs run` against the same computation in a plain loop.

    python benchmarks/orchestration.py overhead
    python benchmarks/orchestration.py fixed      # the fixed cost alone, as a median of several rounds
    python benchmarks/orchestration.py large      # 100,000 x 1,000, end to end

With --against FOLDER, `fixed` and `large` also measure another checkout, with that one's .venv and its copy
of this script. Every time is that of a new process, so run this on an idle machine.
"""

import argparse
import json
import os
import resource
import runpy
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

PLANTED = 10
COMPARISON = {"methods": ["lafs", "mi", "rfe-lgbm", "lgbm-gain"], "k": [10, 15, 20]}
FULL_COMPARISON = COMPARISON | {"race": False}  # what the plain loop computes
SAMPLE_SECONDS = 0.25


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_rss: int  # summed over its processes, so a page that they share counts several times
    peak_pss: int  # such a page counts once
    output: dict


class Checkout(NamedTuple):
    """A version of LAFS to measure."""

    name: str
    python: Path
    script: Path

    def write_job(self, folder: Path, name: str, rows: int, columns: int, **keys: object) -> Path:
        """Write the job in a folder of its own, with the keys that this version knows."""
        own_folder = folder / self.name
        own_folder.mkdir(exist_ok=True)
        return runpy.run_path(str(self.script))["write_job"](own_folder, name, rows, columns, **keys)


THIS_CHECKOUT = Checkout("this", Path(sys.executable), Path(__file__))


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
    from lafs.pipeline.intake import read_and_plan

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


def measure(command: list[object], watch_memory: bool = False, **env: str) -> Measurement:
    """Run a command that prints JSON."""
    began = time.monotonic()
    cpu_before = _cpu_seconds_of_children()
    peak_rss = 0
    peak_pss = 0
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=log, env=os.environ | env)
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                usage = [each.memory_full_info() for each in [process, *process.children(recursive=True)]]
                peak_rss = max(peak_rss, sum(each.rss for each in usage))
                peak_pss = max(peak_pss, sum(each.pss for each in usage))
            time.sleep(SAMPLE_SECONDS)
        status = process.wait()
        seconds = time.monotonic() - began
        output.seek(0)
        log.seek(0)
        if status:
            sys.exit(log.read())
        cpu_seconds = _cpu_seconds_of_children() - cpu_before
        return Measurement(seconds, cpu_seconds, peak_rss, peak_pss, json.load(output))


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_plain_loop(job: Path, checkout: Checkout = THIS_CHECKOUT) -> Measurement:
    return measure([checkout.python, checkout.script, "plain", job], OMP_NUM_THREADS="1")


def measure_pipeline(
    job: Path,
    cores: int,
    checkout: Checkout = THIS_CHECKOUT,
    *,
    cached: bool = False,
    watch_memory: bool = False,
) -> Measurement:
    home = job.parent / "home"
    if not cached:
        shutil.rmtree(home / "cache", ignore_errors=True)
    command = [checkout.python.with_name("lafs"), "run", job, "--json", "--n-jobs", cores]
    return measure(command, watch_memory, LAFS_HOME=str(home))


def overhead(folder: Path) -> None:
    """The same methods, sizes and folds on two tables, so that only the computation differs."""
    small = write_job(folder, "small", 100, 25, **FULL_COMPARISON)
    big = write_job(folder, "big", 3000, 250, **FULL_COMPARISON)
    first = measure_pipeline(small, 2).seconds
    print(f"first command in a new workspace, small table, 2 cores: {first:.1f} s", flush=True)
    plain_seconds = {}
    extra = {}
    for job in (small, big):
        plain = measure_plain_loop(job)
        one = measure_pipeline(job, 1)
        two = measure_pipeline(job, 2).seconds
        cached = measure_pipeline(job, 2, cached=True).seconds
        plain_seconds[job] = plain.seconds
        extra[job] = one.seconds - plain.seconds
        same = one.output["features"] == plain.output["features"]
        print(f"{job.stem}: plain loop {plain.seconds:.1f} s; the pipeline's features are the same: {same}")
        print(f"  one worker {one.seconds:.1f} s, two {two:.1f} s ({one.seconds / two:.2f}x)", end="")
        print(f", cached {cached:.1f} s", flush=True)
    beyond = (extra[big] - extra[small]) / (plain_seconds[big] - plain_seconds[small])
    print(f"fixed cost {extra[small]:.1f} s; beyond that {beyond:+.1%}")


def fixed(folder: Path, checkouts: list[Checkout], rounds: int) -> None:
    """The fixed cost as `overhead` defines it. The checkouts take turns, so that they meet the same load."""
    jobs = {checkout: checkout.write_job(folder, "small", 100, 25, **COMPARISON) for checkout in checkouts}
    for checkout, job in jobs.items():
        first = measure_pipeline(job, 2, checkout)
        print(f"{checkout.name}: first command in a new workspace {_times(first)}", flush=True)
    extra: dict[Checkout, list[float]] = {checkout: [] for checkout in checkouts}
    for _ in range(rounds):
        for checkout, job in jobs.items():
            plain = measure_plain_loop(job, checkout)
            one = measure_pipeline(job, 1, checkout)
            extra[checkout].append(one.seconds - plain.seconds)
            print(f"{checkout.name}: plain loop {_times(plain)}, one worker {_times(one)}", flush=True)
    own_cost = median(extra[THIS_CHECKOUT])
    print(f"fixed cost {own_cost:.1f} s")
    for other in checkouts[1:]:
        other_cost = median(extra[other])
        print(f"that is {own_cost / other_cost:.0%} of the other checkout's {other_cost:.1f} s")


def large(folder: Path, checkout: Checkout) -> None:
    job = checkout.write_job(folder, "large", 100_000, 1_000, methods=["lafs", "lgbm-gain"], k=[10, 20, 50])
    run = measure_pipeline(job, 2, checkout, watch_memory=True)
    found = len({f"x{j}" for j in range(PLANTED)} & set(run.output["features"]))
    print(f"{checkout.name}: {_times(run)}, {found} of {PLANTED} planted among {run.output['k']}")
    print(f"peak of all processes together: RSS {run.peak_rss / 1e9:.2f} GB, PSS {run.peak_pss / 1e9:.2f} GB")
    print(pd.DataFrame(run.output["leaderboard"])[["method", "k", "auc", "select_seconds", "train_seconds"]])


def _times(measurement: Measurement) -> str:
    return f"{measurement.seconds:.1f} s ({measurement.cpu_seconds:.1f} CPU s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["overhead", "fixed", "large", "plain"])
    parser.add_argument("config", nargs="?", help="for plain")
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="for fixed and large")
    parser.add_argument("--rounds", type=int, default=3, help="for fixed")
    arguments = parser.parse_args()
    if arguments.what == "plain":
        plain_loop(arguments.config)
        return
    checkouts = [THIS_CHECKOUT]
    if other := arguments.against:
        checkouts.append(Checkout("other", other / ".venv/bin/python", other / "benchmarks/orchestration.py"))
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "overhead":
            overhead(Path(scratch))
        elif arguments.what == "fixed":
            fixed(Path(scratch), checkouts, arguments.rounds)
        else:
            for checkout in checkouts:
                large(Path(scratch), checkout)


if __name__ == "__main__":
    main()
