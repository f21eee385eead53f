"""One Prefect task for each of a stage's jobs."""

from typing import Any

from prefect.states import Completed

from ..config.run import ExecutionSettings
from ..pipeline.jobs import Job
from ..services.prefect.runner import run_cached
from ..services.workers.dispatch import RETRIES_AFTER_A_DEATH
from ..services.workers.pool import WorkerDiedError
from .base import lafs_task


def _run_in_pool(job: Job, pool: Any) -> Any:
    return pool.run(job)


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


def run_as_tasks(settings: ExecutionSettings, n_jobs: int, jobs: list[Job]) -> list[Any]:
    """Submit one task for each job, and return each one's result or a `Failure`."""
    return run_cached(jobs, settings, n_jobs, compute=run_job, record_reuse=reuse_job)
