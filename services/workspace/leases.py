"""Knowing which commands are alive.

A command holds a lock on a file of its own, and tags all that it starts in MLflow and Prefect with that
file's name. The system frees the lock when the command dies, however it dies.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from .paths import Workspace

MLFLOW_TAG = "lafs.lease"
_SUFFIX = ".lease"
_current: ContextVar[str | None] = ContextVar("lease", default=None)


def current_lease() -> str | None:
    return _current.get()


@contextmanager
def holding_lease(workspace: Workspace) -> Iterator[str]:
    """The lease's file stays behind until `end_lease` is called."""
    name = f"lafs-{uuid4().hex[:12]}"
    lock = _lock_of(workspace.leases / name)
    # Under this lock, so that nobody takes a lease for dead before it is held, or cleans while it starts.
    with workspace.lock("leases"):
        workspace.leases.mkdir(exist_ok=True)
        file = (workspace.leases / name).with_suffix(_SUFFIX)
        file.touch()
        file.write_text(str(file.stat().st_ino))  # By this, `is_copied` tells the file from a copy of it.
        lock.acquire()
    token = _current.set(name)
    try:
        yield name
    finally:
        _current.reset(token)
        lock.release()


def leases_by_state(workspace: Workspace) -> tuple[list[str], list[str]]:
    """The live leases and the dead ones. Call it under the workspace's lock "leases"."""
    live = []
    dead = []
    for file in workspace.leases.glob(f"*{_SUFFIX}"):
        try:
            with _lock_of(file).acquire(blocking=False):
                dead.append(file.stem)
        except Timeout:
            live.append(file.stem)
    return live, dead


def is_copied(workspace: Workspace, name: str) -> bool:
    """Whether the lease came with a copy of the workspace. Its command may be at work in the original."""
    file = (workspace.leases / name).with_suffix(_SUFFIX)
    try:
        return file.read_text() not in ("", str(file.stat().st_ino))
    except FileNotFoundError:
        return False  # Another command has just ended it.


def started_at(workspace: Workspace, name: str) -> float:
    try:
        return (workspace.leases / name).with_suffix(_SUFFIX).stat().st_mtime
    except FileNotFoundError:
        return time.time()  # It has just ended.


def end_lease(workspace: Workspace, name: str) -> None:
    for file in workspace.leases.glob(f"{name}.*"):
        file.unlink(missing_ok=True)


def _lock_of(file: Path) -> FileLock:
    return FileLock(file.with_suffix(".lock"), thread_local=False)
