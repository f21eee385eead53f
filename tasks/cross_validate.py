"""Selecting and scoring: one task for each method and fold, and one for the selection on all rows."""

from typing import Any

from prefect.states import Completed

from ..config.run import ExecutionSettings
from ..evaluation.cross_validation import FoldOutcomes
from ..evaluation.planning import count_cores
from ..evaluation.recipe import Recipe, Selection
from ..services.execution.dispatch import RETRIES_AFTER_A_DEATH
from ..services.execution.jobs import Job, run_final_selection, run_fold_jobs
from ..services.execution.runner import run_cached
from ..services.execution.workers import WorkerDiedError
from ..services.run_context import RunContext
from .base import uncached_task


def _run_in_pool(job: Job, pool: Any, time_limit: float | None) -> Any:
    return pool.run(job, time_limit)


def _worker_died(_task: Any, _run: Any, state: Any) -> bool:
    return isinstance(state.data, WorkerDiedError)


def _mark_cached(job: Job) -> Any:
    return Completed(name="Cached")


# No decorators, so that Dask can send the function by its name.
run_job = uncached_task(_run_in_pool).with_options(
    name="run_job",
    task_run_name="{job.label}",
    retries=RETRIES_AFTER_A_DEATH,
    retry_condition_fn=_worker_died,
)
reuse_job = uncached_task(_mark_cached).with_options(name="run_job", task_run_name="{job.label}")


def run_jobs(jobs: list[Job], settings: ExecutionSettings, cores: int) -> list[Any]:
    """Submit one task for each job, and return each one's result or a `Failure`."""
    return run_cached(jobs, settings, cores, compute=run_job, record_reuse=reuse_job)


def cross_validate(context: RunContext, recipes: list[Recipe]) -> FoldOutcomes:
    """Run each recipe on each fold."""
    config = context.config
    return run_fold_jobs(
        context.snapshot,
        recipes,
        context.folds_file,
        len(context.folds),
        lambda jobs: run_jobs(jobs, config, count_cores(config.n_jobs)),
    )


def select_on_all_rows(context: RunContext, method: str) -> Selection:
    """Run on this machine and with no time limit: by now the method has shown that it finishes."""
    return run_final_selection(
        context.snapshot, context.config, method, lambda jobs: run_jobs(jobs, ExecutionSettings(), cores=1)
    )
