"""Worker processes, which can be stopped at a time limit and whose crash harms nothing else.

They are loky's: it does not import the caller's main module again, so a script needs no main guard, and it
sends estimators that were defined in a script or a notebook.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
from loky import ProcessPoolExecutor
from loky.backend.context import LokyContext
from loky.process_executor import ShutdownExecutorError

from ...errors import InputError
from ...io.memory import return_unused_memory
from ..environment import collect_garbage_as_usual, collect_garbage_rarely, environment
from .capacity import count_affordable_workers

if TYPE_CHECKING:
    from ...pipeline.jobs import Job
    from ...pipeline.table import Snapshot, StoredTable

MAX_REASON_LENGTH = 300
_PARENT_POLL_SECONDS = 0.2
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own takes a whole table's room to read a few columns.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # A worker keeps its table and libraries, which is no leak.
}
_current_pool: ContextVar["WorkerPool"] = ContextVar("worker_pool")


class WorkerDiedError(RuntimeError):
    """The process ended in the middle of a job. Another try may work."""


class JobFailedError(RuntimeError):
    """The job raised or ran out of time. Another try would do the same."""


class JobInputError(JobFailedError):
    """The job raised an InputError."""


class WorkerPool:
    """Runs each calling thread's job in a process of its own, and keeps the processes for later jobs.

    Each process has an executor to itself, so that killing it at a time limit stops no other job.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder  # where the jobs' snapshots are
        self.is_stopped = False
        self._affordable: int | None = None
        self._lock = threading.Lock()
        self._all: set[ProcessPoolExecutor] = set()
        self._idle: list[ProcessPoolExecutor] = []
        self._last_method: dict[ProcessPoolExecutor, str] = {}

    def count_workers(self, jobs: list["Job"], cores: int) -> int:
        """How many of these jobs to run at once: `cores`, or fewer if memory is short.

        The first answer stands, since the workers that then start take memory themselves.
        """
        if self._affordable is None and cores > 1:
            n_cells = max(_open_table(each, self.folder).n_cells for each in {job.snapshot for job in jobs})
            self._affordable = count_affordable_workers(cores, n_cells)
        return min(cores, self._affordable or 1)

    def warm_up(self, jobs: list["Job"], n_workers: int) -> None:
        """Start workers, and let them prepare for these jobs without waiting. `run` reports any failure."""
        workers = [self._borrow() for _ in range(n_workers)]
        if _open_table(jobs[0].snapshot, self.folder).is_large:
            jobs = jobs[:1]  # See `_borrow_for`.
        for worker in workers:
            with suppress(BrokenExecutor):
                for job in jobs:
                    worker.submit(_prepare, job)
        self._idle.extend(workers)

    def run(self, job: "Job") -> Any:
        """The job's result. Raises JobFailedError or WorkerDiedError."""
        worker = self._borrow_for(job)
        try:
            worker.submit(_prepare, job).result()
            result = worker.submit(_run, job, self.folder).result(job.time_limit)
        except JobFailedError:
            self._idle.append(worker)
            raise
        except TimeoutError:
            self._discard(worker)
            raise JobFailedError(f"it exceeded the time limit of {job.time_limit:g} s") from None
        except (BrokenExecutor, ShutdownExecutorError):
            self._discard(worker)
            if self.is_stopped:
                raise JobFailedError("the run was stopped") from None
            raise WorkerDiedError("its worker process died, perhaps for lack of memory") from None
        self._idle.append(worker)
        return result

    def stop(self) -> None:
        """Kill every worker, busy or not, and refuse further jobs."""
        with self._lock:
            self.is_stopped = True
        for worker in list(self._all):
            self._discard(worker)

    def end_idle_workers(self) -> None:
        """Free their memory. A later job starts another."""
        while self._idle:
            self._discard(self._idle.pop())

    @contextmanager
    def stopped_on_error(self) -> Iterator[None]:
        """After an error or Ctrl-C, kill the jobs under way, so that nothing waits for them."""
        try:
            yield
        except BaseException:
            self.stop()
            raise

    def _borrow_for(self, job: "Job") -> ProcessPoolExecutor:
        """On a large table each method gets a new process, free of the memory of other methods' libraries."""
        method = job.recipe.method
        worker = self._borrow()
        is_large = _open_table(job.snapshot, self.folder).is_large
        if self._last_method.setdefault(worker, method) != method and is_large:
            self._discard(worker)
            return self._borrow_for(job)
        return worker

    def _borrow(self) -> ProcessPoolExecutor:
        with self._lock:
            if self.is_stopped:
                raise JobFailedError("the run was stopped")
            if self._idle:
                return self._idle.pop()
            worker = _start_worker()
            self._all.add(worker)
            return worker

    def _discard(self, worker: ProcessPoolExecutor) -> None:
        worker.shutdown(kill_workers=True)
        self._all.discard(worker)
        self._last_method.pop(worker, None)


@contextmanager
def worker_pool(folder: Path) -> Iterator[WorkerPool]:
    """A pool that `current_pool` returns, and whose processes end on leaving."""
    pool = WorkerPool(folder)
    token = _current_pool.set(pool)
    try:
        yield pool
    finally:
        _current_pool.reset(token)
        pool.stop()


def current_pool() -> WorkerPool:
    """The pool that `services.prefect.session` has opened around the running flow."""
    return _current_pool.get()


def _start_worker() -> ProcessPoolExecutor:
    # With a safe path, the user's files in the working directory do not shadow Python's modules.
    with environment(PYTHONSAFEPATH="1"), _children_allowed():
        worker = ProcessPoolExecutor(
            max_workers=1,
            context=LokyContext(),  # joblib's copy of loky makes itself the default if it is imported later.
            initializer=_set_up_worker,
            initargs=(os.getpid(),),
            env=_WORKER_ENVIRONMENT,
        )
        worker.submit(int)  # The first call starts the process.
    return worker


@contextmanager
def _children_allowed() -> Iterator[None]:
    """Python denies children to a daemonic process, such as a Dask worker under its nanny.

    It fears orphans, and these workers end with their parent. `environment` makes threads take turns here.
    """
    process = multiprocessing.current_process()
    was_daemonic = process.daemon
    process.daemon = False
    try:
        yield
    finally:
        process.daemon = was_daemonic


def _set_up_worker(parent: int) -> None:
    if hasattr(os, "setpgrp"):
        os.setpgrp()  # Ctrl-C then reaches only the parent.
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # What a method prints must not mix with the command's results.
    collect_garbage_rarely()
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    if not hasattr(os, "killpg"):  # Windows has no process groups, and a dead parent stays the parent.
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)
    while os.getppid() == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    os.killpg(0, signal.SIGKILL)


@lru_cache(maxsize=1)
def _open_table(snapshot: "Snapshot", folder: Path) -> "StoredTable":
    from ...pipeline.table import StoredTable  # late, so that the servers start before pandas loads

    return StoredTable(snapshot, folder)


def _prepare(job: "Job") -> None:
    collect_garbage_rarely()
    _call(job.prepare)
    collect_garbage_as_usual()


def _run(job: "Job", folder: Path) -> Any:
    table = _call(lambda: _open_table(job.snapshot, folder))
    try:
        return _call(lambda: job.run(table))
    finally:
        gc.collect()  # before the next `_prepare` exempts this job's garbage from collection
        if table.is_large:  # Otherwise the next job would only have to ask for the same pages again.
            return_unused_memory()


def _call(function: Callable[[], Any]) -> Any:
    """Runs in the worker. A method's own exception may not survive pickling, so ours replaces it."""
    try:
        return function()
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".partition("\n")[0][:MAX_REASON_LENGTH]
        if isinstance(error, InputError):
            raise JobInputError(reason) from error
        raise JobFailedError(reason) from error
