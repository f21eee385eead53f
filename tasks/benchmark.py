"""The tasks of the paper's experiments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.target import Target
from ..evaluation.cross_validation import Failure
from ..evaluation.results import Fold
from ..experiments.plot import plot_summary
from ..experiments.settings import BenchmarkConfig
from ..experiments.summary import MEASURES, as_markdown, measure_run, measures_in
from ..experiments.tables import real_tables, simulated_tables
from ..io.atomic import atomic_write
from ..io.writing import write_csv
from ..pipeline.jobs import FoldJob, Job
from ..pipeline.table import Snapshot
from ..progress import progress
from ..services.mlflow.runs import Run
from ..services.workspace.snapshots import store_table
from .base import lafs_task
from .jobs import run_as_tasks


@dataclass(frozen=True)
class TableSplit:
    """One split of one table."""

    table: str
    repetition: int
    snapshot: Snapshot
    fold: Fold
    tested: Target
    ks: list[int]
    relevant: list[int]

    def job(self, config: BenchmarkConfig, method: str) -> Job:
        recipe = config.recipe(method, self.ks, self.repetition)
        description = f"on {self.table}, run {self.repetition + 1}"
        return FoldJob(self.snapshot, recipe, description, self.fold, time_limit=config.time_limit)


@dataclass(frozen=True)
class BenchmarkSummary:
    """What `--json` prints."""

    experiment: str
    run_id: str
    output: str
    results: list[dict[str, Any]]


@lafs_task
def prepare_splits(config: BenchmarkConfig, files: dict[str, Path]) -> list[TableSplit]:
    """Store each table, and list its splits."""
    tables = real_tables(config, files) if config.experiment == "real" else simulated_tables(config)
    splits = []
    for table in tables:
        snapshot = store_table(table.dataset).snapshot
        for repetition, fold in table.folds.items():
            tested = table.dataset.target.take(fold.test)
            splits.append(
                TableSplit(table.name, repetition, snapshot, fold, tested, table.ks, table.relevant)
            )
    return splits


def run_splits(config: BenchmarkConfig, splits: list[TableSplit]) -> pd.DataFrame:
    """One cached task for each table, repetition and method. Returns one row for each of them and each k."""
    planned = [
        (split, method)
        for split in splits
        for method in config.methods
        if split.repetition < config.repetitions_of(method)
    ]
    jobs = [split.job(config, method) for split, method in planned]
    progress.say(f"Running {len(jobs):,} tasks. If they are stopped, the same command carries on.")
    outcomes = run_as_tasks(config, config.n_jobs, jobs)
    rows: list[dict[str, Any]] = []
    for (split, method), outcome in zip(planned, outcomes, strict=True):
        case = {"table": split.table, "method": method, "repetition": split.repetition}
        if isinstance(outcome, Failure):
            rows += [case | {"k": k, "failure": outcome.reason} for k in split.ks]
        else:
            rows += [case | row for row in measure_run(outcome, split.tested, split.ks, split.relevant)]
    runs = pd.DataFrame(rows, columns=["table", "k", "method", "repetition", *MEASURES, "failure"])
    for table, method, reason in runs[["table", "method", "failure"]].dropna().drop_duplicates().to_numpy():
        progress.warn(f"{method} failed on {table}: {reason}")
    return runs


@lafs_task
def log_summary(run: Run, summary: pd.DataFrame) -> None:
    """A child run for each table and method, whose metrics have one step for each k."""
    for (table, method), own in summary.groupby(["table", "method"], sort=False):
        measures = own[measures_in(summary)]
        failures = own["failure"].dropna()
        tags = {"lafs.failure": failures.iloc[0]} if len(failures) else {}
        with run.child(f"{method} on {table}", **tags) as child:
            repetitions = int(own["repetitions"].max())
            child.log(
                params={"table": table, "method": method, "k": own["k"].tolist(), "repetitions": repetitions},
                metrics=measures.mean().to_dict(),
                steps=measures.add_suffix("_by_k").to_dict("list"),
            )


@lafs_task
def write_results(
    run: Run, config: BenchmarkConfig, runs: pd.DataFrame, summary: pd.DataFrame
) -> BenchmarkSummary:
    """Write the tables and the plot to the output folder, and log them."""
    assert config.output is not None
    is_real = config.experiment == "real"
    markdown = as_markdown(f"The {config.experiment} experiment", summary, across_tables=is_real)
    writers = {
        "runs.csv": lambda path: write_csv(runs, path),
        "summary.csv": lambda path: write_csv(summary, path),
        "summary.md": lambda path: path.write_text(markdown, encoding="utf-8"),
        "summary.png": lambda path: plot_summary(summary, path, joined=not is_real),
    }
    for name, write in writers.items():
        with atomic_write(config.output / name) as scratch:
            write(scratch)
        run.log_file(config.output / name)
    results = summary.astype(object).where(summary.notna(), None).to_dict("records")
    return BenchmarkSummary(config.experiment, run.id, str(config.output), results)
