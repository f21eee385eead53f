"""Running jobs as Prefect tasks, on this machine's cores or on Dask, with the workspace's cache."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from prefect import Task
from prefect.task_runners import ThreadPoolTaskRunner

from ...config.run import ExecutionSettings
from ...evaluation.cross_validation import Failure
from ...evaluation.planning import count_cores
from ...pipeline.jobs import Job
from ...progress import progress
from ..workers.dispatch import Executor, dispatch
from ..workers.pool import current_pool
from ..workspace.cache import cache_key, load_result, save_result


def run_cached(
    jobs: list[Job], settings: ExecutionSettings, n_jobs: int, *, compute: Task, record_reuse: Task
) -> list[Any]:
    """Each job's result or a `Failure`.

    The task `compute(job, pool)` runs for each job that is not in the cache, and
    `record_reuse(job)` for each that is.
    """
    keys = [cache_key(job) for job in jobs]  # Now, since the user may edit their code while the jobs run.
    results: list[Any] = [load_result(key, job.result_type) for key, job in zip(keys, jobs, strict=True)]
    uncached = []
    for index, job in enumerate(jobs):
        if results[index] is None:
            uncached.append(index)
        else:
            record_reuse(job)
    n_cached = len(jobs) - len(uncached)
    if n_cached and len(jobs) > 1:
        progress.say(f"Reusing {n_cached} of {len(jobs)} tasks from the cache.")
    if not uncached:
        return results

    to_run = [jobs[index] for index in uncached]
    with _open_executor(to_run, compute, settings, count_cores(n_jobs)) as executor:
        for position, outcome in dispatch(to_run, executor):
            results[uncached[position]] = outcome
            if not isinstance(outcome, Failure):
                save_result(keys[uncached[position]], outcome)
    return results


def _open_executor(
    jobs: list[Job], task: Task, settings: ExecutionSettings, cores: int
) -> AbstractContextManager[Executor]:
    if settings.dask is None or not all(job.may_use_cluster for job in jobs):
        return _local_executor(task, current_pool().count_workers(jobs, cores))
    from .dask_cluster import dask_executor

    return dask_executor(task, settings, cores, {job.snapshot.file for job in jobs})


@contextmanager
def _local_executor(task: Task, cores: int) -> Iterator[Executor]:
    """Each thread only waits for a worker process, which uses one core."""
    pool = current_pool()
    with ThreadPoolTaskRunner(max_workers=cores) as runner:  # type: ignore[var-annotated]

        def submit(job: Job) -> Any:
            return runner.submit(task, {"job": job, "pool": pool})

        with pool.stopped_on_error():
            yield Executor(submit, lambda: cores)
