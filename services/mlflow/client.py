"""Reaching MLflow: the workspace's SQLite store, or the server in `MLFLOW_TRACKING_URI`."""

import threading
from weakref import WeakSet

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from ...io.sources.drivers import with_installed_driver
from ...progress import progress
from ..workspace.paths import Workspace, sqlite_uri
from .addresses import (
    is_own_store,
    refuse_unsupported_registry,
    registry_uri,
    store_owner,
    tracking_uri,
)
from .artifact_locations import (
    check_location,
    is_out_of_reach,
    is_shared_database,
    location_of_new_experiment,
)
from .logins import set_login_aside
from .reachability import check_reachable
from .refusals import refusal_explained
from .relocation import relocate_store
from .schema import create_store, migrate_store
from .workspace_client import WorkspaceClient

EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # The UI then opens on the runs.
_engines: WeakSet[sqlalchemy.Engine] = WeakSet()
_engines_lock = threading.Lock()


def mlflow_client(workspace: Workspace | None = None) -> MlflowClient:
    """A client for tracking and the registry.

    The workspace's own store is created, migrated and relocated as needed. Any other is checked once.
    """
    workspace = workspace or Workspace.current()
    refuse_unsupported_registry(workspace)
    tracking = _open_store(tracking_uri(workspace), workspace, is_registry_only=False)
    registry = tracking
    if registry_uri(workspace) != tracking_uri(workspace):
        registry = _open_store(registry_uri(workspace), workspace, is_registry_only=True)
    return WorkspaceClient(workspace, tracking, registry)


def forget_reachable_stores() -> None:
    """Make the next client check its store again. In a notebook, the last check may be days old."""
    check_reachable.cache_clear()


def find_experiment(client: MlflowClient, name: str) -> Experiment | None:
    """The experiment of that name, even a deleted one, or None."""
    with refusal_explained(f"to show the experiment {name!r}"):
        return client.get_experiment_by_name(name)


def experiment_id(client: MlflowClient, name: str) -> str:
    """The experiment in which to log this name's runs. It is created, or restored with a warning."""
    workspace = Workspace.current()
    location = location_of_new_experiment(client.tracking_uri, name, workspace)
    experiment, is_new = _find_or_create_experiment(client, name, location)
    if is_shared_database(client.tracking_uri, workspace):
        if is_out_of_reach(client, experiment, workspace):
            successor = f"{name} in {workspace.home}"
            progress.say(
                f"The experiment {name!r} keeps its files in {experiment.artifact_location}, "
                f"which this workspace has left or cannot write to. Using {successor!r}."
            )
            experiment, is_new = _find_or_create_experiment(client, successor, location)
        check_location(client, experiment, workspace, is_new=is_new)
    if experiment.lifecycle_stage == "deleted":
        _restore(client, experiment)
    return experiment.experiment_id


def _find_or_create_experiment(
    client: MlflowClient, name: str, location: str | None
) -> tuple[Experiment, bool]:
    """The experiment, and whether it is new."""
    experiment = find_experiment(client, name)
    if experiment is not None:
        return experiment, False
    try:
        with refusal_explained(f"to create the experiment {name!r}"):
            client.create_experiment(name, location, EXPERIMENT_TAGS)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another run was quicker.
            raise
    experiment = find_experiment(client, name)
    assert experiment is not None
    return experiment, True


def _restore(client: MlflowClient, experiment: Experiment) -> None:
    """Restore a deleted experiment, since MLflow lets no new one take its name."""
    name = experiment.name
    remedy = "Ask someone with MANAGE on it to restore it, or use another name."
    try:
        with refusal_explained(f"to restore the deleted experiment {name!r}", remedy):
            client.restore_experiment(experiment.experiment_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":  # Another run was quicker.
            raise
    progress.warn(
        f"The MLflow experiment {name!r} had been deleted. It is restored with its runs, since no new "
        "experiment can take its name. To start with an empty one, rename it before you delete it."
    )


def _open_store(uri: str, workspace: Workspace, *, is_registry_only: bool) -> str:
    """Make a store ready for use, and return the address to give to MLflow."""
    if is_own_store(uri, workspace):
        if not workspace.mlflow_db.exists():
            create_store(workspace)
        migrate_store(workspace)
        relocate_store(workspace)
        _close_idle_connections(workspace)
        return sqlite_uri(workspace.mlflow_db)
    uri = with_installed_driver(set_login_aside(uri))
    check_reachable(uri, is_registry_only)
    if owner := store_owner(uri, workspace):
        relocate_store(owner)
    return uri


@sqlalchemy.event.listens_for(sqlalchemy.Engine, "engine_connect")
def _note_engine(connection: sqlalchemy.Connection) -> None:
    with _engines_lock:
        _engines.add(connection.engine)


def _close_idle_connections(workspace: Workspace) -> None:
    """MLflow keeps its connections open, and so would go on using a file that was moved or replaced."""
    with _engines_lock:
        engines = list(_engines)
    for engine in engines:
        if engine.url.database == str(workspace.mlflow_db):
            engine.dispose()
