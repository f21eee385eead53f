"""The tables that the workspace keeps."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from ...data.dataset import Dataset
from ...data.digest import table_digest
from ...io.tall.whole import WholeTable
from ...pipeline.table import Snapshot, StoredTable
from .paths import Workspace
from .table_uses import start_record

# A flow's parameters are stored, so the way to a sample's source, with its frame or login, goes beside them.
_whole_table: ContextVar[WholeTable | None] = ContextVar("whole_table", default=None)


@contextmanager
def sampled_from(whole: WholeTable | None) -> Iterator[None]:
    """Within this, the table that is opened knows the whole of which it is a sample."""
    token = _whole_table.set(whole)
    try:
        yield
    finally:
        _whole_table.reset(token)


def store_table(dataset: Dataset) -> StoredTable:
    workspace = Workspace.current()
    workspace.prepare()
    digest = table_digest(dataset)
    start_record(workspace, digest)
    return StoredTable.write(dataset, workspace.snapshots, digest)


def open_table(snapshot: Snapshot) -> StoredTable:
    return StoredTable(snapshot, Workspace.current().snapshots, _whole_table.get())


def find_table(digest: str) -> Dataset | None:
    """The table with this digest, if the workspace still has it."""
    for path in Workspace.current().snapshots.glob(f"{digest}-*.arrow"):
        with suppress(OSError, ValueError):  # It is damaged, or `lafs clean` has just removed it.
            return open_table(Snapshot(digest=digest, file=path.name)).read()
    return None
