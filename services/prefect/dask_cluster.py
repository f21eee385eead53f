"""A Dask cluster for the fold tasks. Its workers need not share this machine's disk."""

import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
import fsspec
from distributed import LocalCluster, WorkerPlugin, get_worker
from prefect import Task
from prefect_dask import DaskTaskRunner

from ...config.run import ExecutionSettings
from ...errors import RunError
from ...pipeline.jobs import Job
from ..code_version import source_version
from ..workers.children import LOOPBACK
from ..workers.dispatch import Executor
from ..workers.pool import WorkerPool
from ..workspace.paths import Workspace

_CONNECT_SECONDS = 5
_SECONDS_WITHOUT_WORKERS = 600
_PREFIX = "lafs-"


class SnapshotPlugin(WorkerPlugin):
    """Gives each Dask worker the run's files and a pool, also one that joins or restarts later."""

    def __init__(self, name: str, files: dict[str, bytes | str]) -> None:
        self.name = name
        self.files = files  # each file's content, or its URL
        self.source_version = source_version()

    def setup(self, worker: Any) -> None:
        if source_version() != self.source_version:
            raise RunError("A Dask worker has another version of LAFS. Install the same one everywhere.")
        folder = Path(worker.local_directory) / self.name
        folder.mkdir(exist_ok=True)
        for file, content in self.files.items():
            if isinstance(content, bytes):
                (folder / file).write_bytes(content)
            else:
                filesystem, path = fsspec.url_to_fs(content)
                filesystem.get_file(path, str(folder / file))
        self.files = {}
        self.pool = WorkerPool(folder)

    def teardown(self, worker: Any) -> None:
        self.pool.stop()
        shutil.rmtree(self.pool.folder, ignore_errors=True)


class PoolOnDaskWorker:
    """Stands for the pool of whichever Dask worker gets the task."""

    def __init__(self, plugin_name: str) -> None:
        self.plugin_name = plugin_name

    def run(self, job: Job) -> Any:
        plugin: Any = get_worker().plugins[self.plugin_name]
        return plugin.pool.run(job)


@contextmanager
def dask_executor(task: Task, settings: ExecutionSettings, cores: int, files: set[str]) -> Iterator[Executor]:
    """Runs `task` on the cluster, whose workers get the `files` of the workspace's snapshots."""
    with ExitStack() as stack:
        address = settings.dask
        if address == "local":
            address = stack.enter_context(_local_cluster(cores)).scheduler_address
        runner = stack.enter_context(
            DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_SECONDS})
        )
        try:
            client = runner.client
        except (OSError, ValueError):
            raise RunError(f"Cannot reach the Dask scheduler at {address}.") from None
        for left_by_a_killed_run in client.run_on_scheduler(_abandoned_plugins):
            client.unregister_worker_plugin(left_by_a_killed_run)
        name = _PREFIX + client.id
        contents = {file: _share(file, name, settings.storage, stack) for file in files}

        @stack.callback
        def unregister() -> None:
            if client.status == "running":
                client.unregister_worker_plugin(name)

        client.register_plugin(SnapshotPlugin(name, contents))
        last_seen = time.monotonic()

        def count_slots() -> int:
            nonlocal last_seen
            if client.status != "running":
                raise RunError("Lost the Dask scheduler. Run again: finished folds are kept.")
            threads = sum(client.nthreads().values())
            if threads:
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                raise RunError(f"The Dask cluster has had no workers for {_SECONDS_WITHOUT_WORKERS} s.")
            return threads

        def submit(job: Job) -> Any:
            return runner.submit(task, {"job": job, "pool": PoolOnDaskWorker(name)})

        yield Executor(submit, count_slots)


def _local_cluster(cores: int) -> LocalCluster:
    # Threads are enough, as each hands its job to a worker process. They also cannot be orphaned.
    with dask.config.set({"temporary-directory": os.fspath(Workspace.current().home)}):
        return LocalCluster(
            n_workers=cores,
            threads_per_worker=1,
            processes=False,
            protocol="tcp",
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            memory_limit=None,
            silence_logs=logging.ERROR,
        )


def _share(file: str, run: str, storage: str | None, stack: ExitStack) -> bytes | str:
    """The file's content, or its URL in the shared storage, where it stays until the run ends."""
    local = Workspace.current().snapshots / file
    if storage is None:
        return local.read_bytes()
    url = f"{storage.rstrip('/')}/{run}-{file}"
    try:
        with local.open("rb") as source, fsspec.open(url, "wb") as copy:
            shutil.copyfileobj(source, copy)
    except (OSError, ValueError, ImportError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise RunError(f"Cannot write to the storage {storage}: {cause}.") from None
    filesystem, path = fsspec.url_to_fs(url)
    stack.callback(filesystem.rm_file, path)
    return url


def _abandoned_plugins(dask_scheduler: Any) -> list[str]:
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith(_PREFIX)]
    return [name for name in ours if name.removeprefix(_PREFIX) not in dask_scheduler.clients]
