"""Pointing the absolute paths in a workspace's MLflow store at the folder where the workspace is now.

The workspace's marker records the folder that the paths last led to. Where it is missing or out of date,
the runs show it: a run whose files lie in this workspace was stored while the workspace had that run's path.
"""

import shutil
import sqlite3
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ...io.atomic import PARTIAL_SUFFIX
from ...progress import progress
from ..workspace.paths import Workspace
from .schema import STORE_LOCK, connect

# The table, the column and the rows in which MLflow says where artifacts are.
_LOCATIONS = (
    ("experiments", "artifact_location", "true"),
    ("runs", "artifact_uri", "true"),
    ("logged_models", "artifact_location", "true"),
    ("model_versions", "source", "true"),
    ("model_versions", "storage_location", "true"),
    ("trace_tags", "value", "key LIKE 'mlflow.%Location'"),
    ("workspaces", "default_artifact_root", "true"),
)
# A run's lineage names its snapshot inside JSON.
_REWRITE_DATASETS = """
    UPDATE datasets
    SET dataset_source = json_object('uri', new_location(json_extract(dataset_source, '$.uri')))
    WHERE dataset_source_type = 'local' AND dataset_source LIKE ?
"""


def relocate_store(workspace: Workspace) -> None:
    """Rewrite, in one transaction, the paths that lead into a former folder of the workspace.

    A read-only store stays as it is, and `WorkspaceClient` finds its files.
    """
    if not workspace.is_writable():
        return
    if workspace.recorded_home() == workspace.home and not find_former_homes(workspace):
        return
    with workspace.lock(STORE_LOCK):
        former_homes = find_former_homes(workspace)
        if former_homes:
            with connect(workspace) as store:
                _fetch_stray_runs(store, workspace, former_homes)
                _rewrite(store, workspace, former_homes)
            origins = " and ".join(sorted(map(str, former_homes)))
            progress.say(f"The workspace was moved or copied from {origins}. It now uses {workspace.home}.")
        workspace.record_home()


def find_former_homes(workspace: Workspace) -> set[Path]:
    """The other folders that the workspace had, and that its store may still name."""
    with connect(workspace) as store:
        homes = _homes_of_runs(store, workspace)
    return {*homes, workspace.recorded_home() or workspace.home} - {workspace.home}


def local_path(uri: str | None) -> Path | None:
    """The path that an artifact location names, or None if it is not on this machine's disk."""
    if not uri or not uri.startswith(("file:", "/")):
        return None
    # MLflow decodes the escapes of a bare path too.
    return Path(url2pathname(urlsplit(uri).path if uri.startswith("file:") else uri))


def relocated(uri: str | None, workspace: Workspace, former_homes: set[Path]) -> Path | None:
    """Where an artifact location is now, or None if it is in none of the former folders."""
    path = local_path(uri)
    if path is None:
        return None
    for folder in (path, *path.parents):  # The nearest counts, since one home may lie inside another.
        if folder == workspace.home:
            return None
        if folder in former_homes:
            return workspace.home / path.relative_to(folder)
    return None


def _runs_stored_elsewhere(store: sqlite3.Connection, workspace: Workspace) -> list[tuple[str, str]]:
    query = "SELECT run_uuid, artifact_uri FROM runs WHERE instr(artifact_uri, ?) != 1"
    return store.execute(query, [f"{workspace.artifacts.as_uri()}/"]).fetchall()


def _homes_of_runs(store: sqlite3.Connection, workspace: Workspace) -> set[Path]:
    homes = set()
    for run_id, uri in _runs_stored_elsewhere(store, workspace):
        path = local_path(uri)
        if path is None:
            continue
        for folder in path.parents:
            inner = path.relative_to(folder)
            is_artifact_root = folder.name == workspace.artifacts.name and run_id in inner.parts
            if is_artifact_root and (workspace.artifacts / inner).is_dir():
                homes.add(folder.parent)
    return homes


def _fetch_stray_runs(store: sqlite3.Connection, workspace: Workspace, former_homes: set[Path]) -> None:
    """Copy in the runs whose files are only in a former folder, where a client wrote them after the move."""
    scratch = workspace.home / f"run{PARTIAL_SUFFIX}"
    for run_id, uri in _runs_stored_elsewhere(store, workspace):
        source = local_path(uri)
        target = relocated(uri, workspace, former_homes)
        if source is None or target is None or target.exists() or not source.is_dir():
            continue
        shutil.rmtree(scratch, ignore_errors=True)
        shutil.copytree(source, scratch)
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(target)
        progress.say(f"Copied the files of run {run_id} into the workspace, from {source}.")


def _rewrite(store: sqlite3.Connection, workspace: Workspace, former_homes: set[Path]) -> None:
    def new_location(uri: str | None) -> str | None:
        path = relocated(uri, workspace, former_homes)
        return uri if path is None else path.as_uri()

    store.create_function("new_location", 1, new_location)
    store.execute("BEGIN IMMEDIATE")
    for table, column, rows in _LOCATIONS:
        # A store that is not this workspace's own may be at another revision.
        if store.execute("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", [table, column]).fetchall():
            store.execute(f"UPDATE {table} SET {column} = new_location({column}) WHERE {rows}")
    store.execute(_REWRITE_DATASETS, [f'{{"uri":%"file:%/{workspace.snapshots.name}/%"}}'])
    # Whoever claimed a model is at work on the original, or on this same folder and behind its file lock.
    store.execute("DELETE FROM registered_model_tags WHERE key LIKE 'lafs.lock.%'")
    store.execute("COMMIT")
