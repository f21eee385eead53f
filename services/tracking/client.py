"""Reaching MLflow: the workspace's SQLite store, or the server in `MLFLOW_TRACKING_URI`."""

import os
from functools import cache
from urllib.parse import unquote, urlsplit

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType
from mlflow.exceptions import MlflowException

from ...config.data import without_credentials
from ...errors import RunError
from ..environment import environment
from ..progress import progress
from ..workspace.paths import Workspace
from .addresses import is_database, is_own_store, registry_uri, sqlite_uri, store_owner, tracking_uri
from .relocation import EXPERIMENT_TAGS, local_path, relocate_store
from .schema import check_shared_schema, create_store, migrate_store
from .workspace_client import WorkspaceClient

_PROBE_SECONDS = 5


def mlflow_client(workspace: Workspace | None = None) -> MlflowClient:
    """A client for tracking and the registry.

    The workspace's own store is created, migrated and relocated as needed. Any other is checked once.
    """
    workspace = workspace or Workspace.current()
    tracking = _open_store(tracking_uri(workspace), workspace, is_registry_only=False)
    registry = tracking
    if registry_uri(workspace) != tracking_uri(workspace):
        registry = _open_store(registry_uri(workspace), workspace, is_registry_only=True)
    return WorkspaceClient(workspace, tracking, registry)


def forget_reachable_stores() -> None:
    """Make the next client check its store again. In a notebook, the last check may be days old."""
    _check_reachable.cache_clear()


def experiment_id(client: MlflowClient, name: str) -> str:
    """The experiment of that name, created or restored if need be."""
    workspace = Workspace.current()
    if client.get_experiment_by_name(name) is None:
        # Left to itself, a database store puts artifacts under the working directory.
        location = workspace.artifacts.as_uri() if is_database(client.tracking_uri) else None
        try:
            client.create_experiment(name, location, EXPERIMENT_TAGS)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another run was quicker.
                raise
    experiment = client.get_experiment_by_name(name)
    assert experiment is not None
    if _stores_in_former_home(client, experiment, workspace):
        successor = f"{name} in {workspace.home}"
        progress.say(
            f"The experiment {name!r} keeps its files where this workspace was. Using {successor!r}."
        )
        return experiment_id(client, successor)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id


def _open_store(uri: str, workspace: Workspace, *, is_registry_only: bool) -> str:
    """Make a store ready for use, and return the address to give to MLflow."""
    if is_own_store(uri, workspace):
        if not workspace.mlflow_db.exists():
            create_store(workspace)
        migrate_store(workspace)
        relocate_store(workspace)
        _close_idle_connections(sqlite_uri(workspace.mlflow_db))
        return sqlite_uri(workspace.mlflow_db)
    if not is_registry_only:
        uri = _move_login_to_environment(uri)
    _check_reachable(uri, is_registry_only)
    if owner := store_owner(uri, workspace):
        relocate_store(owner)
    return uri


def _close_idle_connections(uri: str) -> None:
    """MLflow keeps its connections open, and so would go on using a file that was moved or replaced."""
    from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as RegistryStore
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore as TrackingStore

    for store in (TrackingStore, RegistryStore):
        if engine := getattr(store, "_engine_map", {}).get(uri):
            engine.dispose()


def _stores_in_former_home(client: MlflowClient, experiment: Experiment, workspace: Workspace) -> bool:
    """Whether a shared database would send new files to a folder that this workspace came from."""
    if not is_database(client.tracking_uri) or is_own_store(client.tracking_uri, workspace):
        return False
    if local_path(experiment.artifact_location) in (None, workspace.artifacts):
        return False
    oldest = client.search_runs([experiment.experiment_id], "", ViewType.ALL, order_by=["start_time ASC"])
    return any(workspace.run_artifacts(run.info.run_id).is_dir() for run in oldest)


def _move_login_to_environment(uri: str) -> str:
    """MLflow quotes a server's address in its errors, so a password must not be part of it."""
    parts = urlsplit(uri)
    if not (parts.scheme.startswith("http") and parts.password):
        return uri
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username or "")
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


@cache
def _check_reachable(uri: str, is_registry_only: bool) -> None:
    """Fail within seconds. MLflow's own retries, which carry a run over an outage, take minutes."""
    try:
        if uri.startswith(("postgres", "mysql")):
            options = {"connect_timeout": _PROBE_SECONDS}
            sqlalchemy.create_engine(
                uri, connect_args=options, poolclass=sqlalchemy.NullPool
            ).connect().close()
        if is_database(uri):
            check_shared_schema(uri, is_registry_only=is_registry_only)
        if is_registry_only:
            return
        with environment(
            MLFLOW_HTTP_REQUEST_MAX_RETRIES="0", MLFLOW_HTTP_REQUEST_TIMEOUT=str(_PROBE_SECONDS)
        ):
            MlflowClient(uri).search_experiments(max_results=1)
    except (MlflowException, sqlalchemy.exc.SQLAlchemyError) as error:
        refusal = next((code for code in ("401", "403") if f"error code {code}" in str(error)), None)
        cause = {
            "401": "it wants credentials (MLFLOW_TRACKING_USERNAME and _PASSWORD, or _TOKEN)",
            "403": "it refuses the request; is this host name in its MLFLOW_SERVER_ALLOWED_HOSTS?",
            None: "it does not answer as an MLflow store",
        }[refusal]
        variable = "MLFLOW_REGISTRY_URI" if is_registry_only else "MLFLOW_TRACKING_URI"
        raise RunError(
            f"Cannot use MLflow at {without_credentials(uri)}: {cause}. "
            f"Check the server, or unset {variable} to use the workspace's own store."
        ) from None
