"""Selecting and scoring: one task for each method and fold, and one for the selection on all rows."""

from contextlib import nullcontext
from typing import Any

from prefect.states import Completed

from ..config.run import ExecutionSettings
from ..evaluation.cross_validation import CrossValidation, FoldOutcomes
from ..evaluation.planning import count_cores
from ..evaluation.recipe import Recipe, Selection
from ..services.prefect.runner import run_cached
from ..services.preloading import preloading_later_stages
from ..services.run_context import RunContext
from ..services.workers import evaluator
from ..services.workers.dispatch import RETRIES_AFTER_A_DEATH
from ..services.workers.jobs import Job
from ..services.workers.pool import WorkerDiedError
from .base import lafs_task


def _run_in_pool(job: Job, pool: Any, time_limit: float | None) -> Any:
    return pool.run(job, time_limit)


def _worker_died(_task: Any, _run: Any, state: Any) -> bool:
    return isinstance(state.data, WorkerDiedError)


def _mark_cached(job: Job) -> Any:
    return Completed(name="Cached")


# Wrapped here and not with @, so that Dask can import the plain function.
run_job = lafs_task(_run_in_pool).with_options(
    name="run_job",
    task_run_name="{job.label}",
    retries=RETRIES_AFTER_A_DEATH,
    retry_condition_fn=_worker_died,
)
reuse_job = lafs_task(_mark_cached).with_options(name="run_job", task_run_name="{job.label}")


def run_as_prefect_tasks(jobs: list[Job], settings: ExecutionSettings, cores: int) -> list[Any]:
    """Submit one task for each job, and return each one's result or a `Failure`."""
    return run_cached(jobs, settings, cores, compute=run_job, record_reuse=reuse_job)


def job_runner(context: RunContext, settings: ExecutionSettings, cores: int) -> evaluator.RunJobs:
    """Like `run_as_prefect_tasks`, and it first leaves a large table's memory to the workers."""

    def run_jobs(jobs: list[Job]) -> list[Any]:
        context.release_large_dataset()
        return run_as_prefect_tasks(jobs, settings, cores)

    return run_jobs


def cross_validate(context: RunContext, recipes: list[Recipe]) -> FoldOutcomes:
    """Run each recipe on each fold."""
    # Beside a large table, the libraries' memory counts for more than the second that they take to load.
    with nullcontext() if context.is_large else preloading_later_stages():
        return evaluator.run_fold_jobs(
            context.snapshot, recipes, context.folds_file, len(context.folds), _fold_runner(context)
        )


def try_larger_sizes(context: RunContext, cross_validation: CrossValidation) -> CrossValidation:
    """With `k: auto`, go on while all columns are measurably better than the chosen set."""
    return evaluator.try_larger_sizes(
        context.config,
        lambda: context.dataset,
        context.snapshot,
        context.folds_file,
        cross_validation,
        _fold_runner(context),
    )


def select_on_all_rows(
    context: RunContext, cross_validation: CrossValidation, favoured: list[str]
) -> Selection:
    """Run on this machine and with no time limit: by now the method has shown that it finishes."""
    run_here = job_runner(context, ExecutionSettings(), cores=1)
    names = set(context.dataset.names)
    favoured = [name for name in favoured if name in names]
    return evaluator.run_final_selection(
        context.snapshot, context.config, cross_validation.comparison, len(names), run_here, favoured
    )


def _fold_runner(context: RunContext) -> evaluator.RunJobs:
    return job_runner(context, context.config, count_cores(context.config.n_jobs))
