"""One of the paper's experiments: prepare the tables, run every method on each, and sum up."""

from pathlib import Path

from prefect.runtime import flow_run

from ..experiments.settings import BenchmarkConfig
from ..experiments.summary import summarise
from ..services.mlflow.client import mlflow_client
from ..services.mlflow.runs import parent_run
from ..tasks import benchmark
from .base import lafs_flow


@lafs_flow("lafs-benchmark")
def benchmark_flow(config: BenchmarkConfig, files: dict[str, Path]) -> benchmark.BenchmarkSummary:
    with parent_run(mlflow_client(), f"benchmark-{config.experiment}", config.redacted(), flow_run.id) as run:
        splits = benchmark.prepare_splits(config, files)
        runs = benchmark.run_splits(config, splits)
        summary = summarise(runs)
        benchmark.log_summary(run, summary)
        return benchmark.write_results(run, config, runs, summary)
