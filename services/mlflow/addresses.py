"""Which MLflow stores the environment names, and which of them belong to a workspace."""

import os
from pathlib import Path

from ...config.data import without_credentials
from ...errors import InputError
from ..workspace.paths import Workspace, sqlite_uri

_NO_ALIASES = "MLflow cannot set aliases there, such as @champion"
_UNSUPPORTED_REGISTRIES = {
    "databricks-uc": (
        "Databricks' Unity Catalog",
        "a model's history is in the tags of its versions, and a search there returns no tags",
    ),
    "databricks": ("Databricks' workspace registry", _NO_ALIASES),
    "uc": ("the open-source Unity Catalog", _NO_ALIASES),
}


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(workspace.mlflow_db)


def registry_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri(workspace)


def refuse_unsupported_registry(workspace: Workspace) -> None:
    """Raise InputError for a registry whose MLflow client lacks a call that LAFS needs."""
    scheme = registry_uri(workspace).partition(":")[0]
    if scheme == "databricks" and not os.environ.get("MLFLOW_REGISTRY_URI"):
        scheme = "databricks-uc"  # MLflow's default for a Databricks tracking server
    if scheme in _UNSUPPORTED_REGISTRIES:
        registry, reason = _UNSUPPORTED_REGISTRIES[scheme]
        raise InputError(
            f"LAFS cannot register models in {registry}: {reason}. Point MLFLOW_TRACKING_URI and "
            "MLFLOW_REGISTRY_URI at an MLflow server or database, or unset both."
        )


def describe_registry(workspace: Workspace) -> str:
    """A name for the registry that holds no credentials, and stays the same when the workspace moves."""
    uri = registry_uri(workspace)
    if is_own_store(uri, workspace):
        return "the workspace's own store"
    file = sqlite_file(uri)
    return sqlite_uri(file) if file else without_credentials(uri)


def is_database(uri: str) -> bool:
    return uri.startswith(("sqlite", "postgres", "mysql", "mssql"))


def sqlite_file(uri: str) -> Path | None:
    """The file that a SQLite address names, or None for any other address."""
    import sqlalchemy

    database = sqlalchemy.make_url(uri).database if uri.startswith("sqlite") and "://" in uri else None
    return Path(database).resolve() if database else None


def is_own_store(uri: str, workspace: Workspace) -> bool:
    """Whether the address names the workspace's own store, however it is spelt."""
    is_unescaped = uri == f"sqlite:///{workspace.mlflow_db}"  # as a shell writes it from $PWD
    return is_unescaped or sqlite_file(uri) == workspace.mlflow_db.resolve()


def store_owner(uri: str, workspace: Workspace) -> Workspace | None:
    """The workspace, this or another, whose store the address names."""
    if is_own_store(uri, workspace):
        return workspace
    file = sqlite_file(uri)
    if file is None:
        return None
    other = Workspace(file.parent)
    return other if file == other.mlflow_db and file.exists() and other.marker.exists() else None
