"""Which MLflow stores the environment names, and which of them belong to a workspace."""

import os
from pathlib import Path

import sqlalchemy

from ...config.data import without_credentials
from ..workspace.paths import Workspace


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(workspace.mlflow_db)


def registry_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri(workspace)


def describe_registry(workspace: Workspace) -> str:
    """A name for the registry that holds no credentials, and stays the same when the workspace moves."""
    uri = registry_uri(workspace)
    if is_own_store(uri, workspace):
        return "the workspace's own store"
    file = sqlite_file(uri)
    return sqlite_uri(file) if file else without_credentials(uri)


def is_database(uri: str) -> bool:
    return uri.startswith(("sqlite", "postgres", "mysql", "mssql"))


def sqlite_uri(file: Path) -> str:
    """The address of a SQLite file, escaped only if its path would be misread."""
    plain = f"sqlite:///{file}"
    if sqlalchemy.make_url(plain).database == str(file):
        return plain
    return sqlalchemy.URL.create("sqlite", database=str(file)).render_as_string()


def sqlite_file(uri: str) -> Path | None:
    """The file that a SQLite address names, or None for any other address."""
    database = sqlalchemy.make_url(uri).database if uri.startswith("sqlite") and "://" in uri else None
    return Path(database).resolve() if database else None


def is_own_store(uri: str, workspace: Workspace) -> bool:
    """Whether the address names the workspace's own store, however it is spelt."""
    return sqlite_file(uri) == workspace.mlflow_db.resolve()


def store_owner(uri: str, workspace: Workspace) -> Workspace | None:
    """The workspace, this or another, whose store the address names."""
    if is_own_store(uri, workspace):
        return workspace
    file = sqlite_file(uri)
    if file is None:
        return None
    other = Workspace(file.parent)
    return other if file == other.mlflow_db and file.exists() and other.marker.exists() else None
