"""Running jobs as cached Prefect tasks, on this machine's cores or on Dask."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed
from prefect.task_runners import ThreadPoolTaskRunner

from ...config.run import ExecutionSettings
from ...errors import RunError
from ...evaluation.planning import count_cores
from ..progress import progress
from ..workspace.cache import load_result, save_result
from ..workspace.paths import Workspace
from .cluster import Cluster
from .jobs import Job
from .workers import POOL, CallFailedError, WorkerDiedError

_stopping = threading.Event()


@dataclass(frozen=True)
class Failure:
    reason: str


def _worth_retrying(_task: Any, _run: Any, state: Any) -> bool:
    return isinstance(state.data, WorkerDiedError) and not _stopping.is_set()


def _run_in_a_worker(job: Job, find_folder: Callable[[], Path], time_limit: float | None) -> Any:
    if _stopping.is_set():
        raise CallFailedError("the run was stopped")
    folder, worker = find_folder(), POOL.borrow()
    try:
        worker.call(job.prepare, folder)
        return worker.call(job.run, folder, time_limit=time_limit)
    finally:
        POOL.give_back(worker)


# Not a decorator, so that Dask can send the function by its name.
run_job = task(
    name="run_job",
    task_run_name="{job.label}",
    cache_policy=NO_CACHE,
    retries=2,
    retry_condition_fn=_worth_retrying,
)(_run_in_a_worker)


@task(name="run_job", cache_policy=NO_CACHE, task_run_name="{job.label}")
def reuse_job(job: Job) -> Any:
    return Completed(name="Cached")


def run_jobs(jobs: list[Job], settings: ExecutionSettings, n_jobs: int = -1) -> list[Any]:
    """Each job's result or a `Failure`. Once a method fails on a table, its other jobs there are dropped."""
    results: list[Any] = [load_result(job.key, job.result_type) for job in jobs]
    waiting = deque(index for index, result in enumerate(results) if result is None)
    reused = [job for job, result in zip(jobs, results, strict=True) if result is not None]
    for job in reused:
        reuse_job(job)
    if reused and len(jobs) > 1:
        progress.say(f"Reusing {len(reused)} of {len(jobs)} tasks from the cache.")
    if not waiting:
        return results

    failed: dict[tuple[str, str], Failure] = {}
    finished: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
    running = 0
    files = {file for index in waiting for file in jobs[index].files}
    with _cluster(settings, n_jobs, files) as cluster, progress.counting(len(waiting)) as advance:
        while waiting or running:
            while waiting and running <= cluster.slots():  # One more than fits, so that no core idles.
                index = waiting.popleft()
                if failure := failed.get(_method_and_table(jobs[index])):
                    results[index] = failure
                    advance(jobs[index].label)
                    continue
                arguments = {"job": jobs[index], "find_folder": cluster.find_folder}
                future = cluster.runner.submit(run_job, arguments | {"time_limit": settings.time_limit})
                future.add_done_callback(lambda done, index=index: finished.put((index, done)))
                running += 1
            if running:
                index, future = _next_finished(finished, cluster)
                running -= 1
                results[index] = result = _outcome(future)
                if isinstance(result, Failure):
                    failed.setdefault(_method_and_table(jobs[index]), result)
                else:
                    save_result(jobs[index].key, result)
                advance(jobs[index].label)
    return results


def _method_and_table(job: Job) -> tuple[str, str]:
    return job.recipe.method, job.snapshot.digest


def _next_finished(finished: "queue.SimpleQueue[tuple[int, Any]]", cluster: Cluster) -> tuple[int, Any]:
    while True:
        try:
            return finished.get(timeout=5)
        except queue.Empty:
            cluster.slots()  # Raises if the cluster has gone for good.


def _outcome(future: Any) -> Any:
    try:
        return future.result()
    except (CallFailedError, WorkerDiedError) as error:
        return Failure(str(error))
    except Exception as error:
        if type(error).__name__ == "KilledWorker":
            return Failure("it took down several Dask workers, perhaps for lack of memory")
        raise RunError(f"A task could not be run: {type(error).__name__}: {error}") from error


def _cluster(settings: ExecutionSettings, n_jobs: int, files: set[str]) -> AbstractContextManager[Cluster]:
    if settings.dask is None:
        return _this_machine(count_cores(n_jobs))
    from .dask_cluster import dask_cluster

    return dask_cluster(settings, count_cores(n_jobs), files)


@contextmanager
def _this_machine(cores: int) -> Iterator[Cluster]:
    """Each thread only waits for a worker process, which uses one core."""
    folder = Workspace.current().snapshots
    _stopping.clear()
    with ThreadPoolTaskRunner(max_workers=cores) as runner:  # type: ignore[var-annotated]
        try:
            yield Cluster(runner, lambda: cores, lambda: folder)
        except BaseException:
            _stopping.set()
            POOL.stop_all()
            raise
