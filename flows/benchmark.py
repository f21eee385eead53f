"""One of the paper's experiments: prepare the tables, run every method on each, and sum up."""

from pathlib import Path

from prefect import flow

from ..experiments.settings import BenchmarkConfig
from ..experiments.summary import summarise
from ..services.tracking.client import mlflow_client
from ..services.tracking.runs import parent_run
from ..tasks import experiments


@flow(name="lafs-benchmark", validate_parameters=False)
def benchmark_flow(config: BenchmarkConfig, files: dict[str, Path]) -> experiments.BenchmarkSummary:
    with parent_run(mlflow_client(), f"benchmark-{config.experiment}", config.redacted()) as run:
        trials = experiments.prepare_trials(config, files)
        runs = experiments.run_trials(config, trials)
        summary = summarise(runs)
        experiments.log_summary(run, summary)
        return experiments.write_results(run, config, runs, summary)
