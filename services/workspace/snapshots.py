"""The tables that the workspace keeps."""

from contextlib import suppress

from ...data.dataset import Dataset
from ...data.digest import table_digest
from ...pipeline.table import Snapshot, StoredTable
from .paths import Workspace
from .table_uses import start_record


def store_table(dataset: Dataset) -> StoredTable:
    workspace = Workspace.current()
    workspace.prepare()
    digest = table_digest(dataset)
    start_record(workspace, digest)
    return StoredTable.write(dataset, workspace.snapshots, digest)


def open_table(snapshot: Snapshot) -> StoredTable:
    return StoredTable(snapshot, Workspace.current().snapshots)


def find_table(digest: str) -> Dataset | None:
    """The table with this digest, if the workspace still has it."""
    for path in Workspace.current().snapshots.glob(f"{digest}-*.arrow"):
        with suppress(OSError, ValueError):  # It is damaged, or `lafs clean` has just removed it.
            return open_table(Snapshot(digest=digest, file=path.name)).read()
    return None
