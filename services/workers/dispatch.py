"""Feeding jobs to whatever runs them, and collecting each one's result or failure."""

import queue
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ...config.run import RunConfig
from ...errors import RunError
from ...evaluation.cross_validation import Failure, recipes_to_compare
from ...evaluation.planning import count_cores
from ...evaluation.recipe import contestants
from ...evaluation.results import Fold
from ...pipeline.jobs import FoldJob, Job
from ...pipeline.table import StoredTable
from ...progress import progress
from ..workspace.cache import cache_key, is_cached
from .pool import JobFailedError, JobInputError, WorkerDiedError, WorkerPool, current_pool

RETRIES_AFTER_A_DEATH = 2
_POLL_SECONDS = 5


@dataclass(frozen=True)
class Executor:
    submit: Callable[[Job], Any]  # returns a future
    count_slots: Callable[[], int]  # how many jobs it can run at once; raises if it has gone for good


def dispatch(jobs: list[Job], executor: Executor) -> Iterator[tuple[int, Any]]:
    """Yield each job's position with its result or a `Failure`, as the jobs end.

    Once a method has failed on a table, its other jobs there get the same failure without being run.
    """
    waiting = deque(range(len(jobs)))
    failures: dict[tuple[str, str], Failure] = {}
    finished: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
    n_running = 0
    with progress.counting(len(jobs)) as advance:
        while waiting or n_running:
            # One more than fits, so that no core idles.
            if waiting and n_running <= executor.count_slots():
                index = waiting.popleft()
                outcome: Any = failures.get(_method_and_table(jobs[index]))
                if outcome is None:
                    future = executor.submit(jobs[index])
                    future.add_done_callback(lambda done, index=index: finished.put((index, done)))
                    n_running += 1
                    continue
            else:
                index, future = _next_finished(finished, executor)
                n_running -= 1
                outcome = _outcome(future)
                if isinstance(outcome, Failure):
                    failures.setdefault(_method_and_table(jobs[index]), outcome)
            yield index, outcome
            advance(jobs[index].label)


def warm_up_workers(config: RunConfig, table: StoredTable, first_fold: Fold) -> None:
    """Start the current pool's workers ahead of the folds, unless those are cached or go to Dask."""
    recipes = recipes_to_compare(config, table.names)
    recipes = [replace(recipe, quick=recipe.method in contestants(config)) for recipe in recipes]
    jobs: list[Job] = [FoldJob(table.snapshot, recipe, "fold 1", first_fold) for recipe in recipes]
    uncached = [job for job in jobs if not is_cached(cache_key(job))]
    if uncached and config.dask is None:
        pool = current_pool()
        n_jobs = len(uncached) * config.folds * config.repeats
        pool.warm_up(uncached, min(n_jobs, pool.count_workers(uncached, count_cores(config.n_jobs))))


def run_without_prefect(pool: WorkerPool, n_jobs: int, jobs: list[Job]) -> list[Any]:
    """Each job's result or a `Failure`, with no server and no cache."""

    def run(job: Job) -> Any:
        for _ in range(RETRIES_AFTER_A_DEATH):
            with suppress(WorkerDiedError):
                return pool.run(job)
        return pool.run(job)

    cores = pool.count_workers(jobs, count_cores(n_jobs))
    with ThreadPoolExecutor(cores) as threads, pool.stopped_on_error():
        outcomes = dict(dispatch(jobs, Executor(lambda job: threads.submit(run, job), lambda: cores)))
    return [outcomes[index] for index in range(len(jobs))]


def _method_and_table(job: Job) -> tuple[str, str]:
    return job.recipe.method, job.snapshot.digest


def _next_finished(finished: "queue.SimpleQueue[tuple[int, Any]]", executor: Executor) -> tuple[int, Any]:
    while True:
        try:
            return finished.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            executor.count_slots()


def _outcome(future: Any) -> Any:
    try:
        return future.result()
    except (JobFailedError, WorkerDiedError) as error:
        return Failure(str(error), is_input_error=isinstance(error, JobInputError))
    except Exception as error:
        if type(error).__name__ == "KilledWorker":  # By name, since Dask is optional.
            return Failure("it took down several Dask workers, perhaps for lack of memory")
        raise RunError(f"A task could not be run: {type(error).__name__}: {error}") from error
