"""Where an experiment keeps its files when MLflow is a database, with no server to choose a place."""

import os
from functools import partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType

from ...config.data import is_url, without_credentials
from ...errors import InputError
from ...progress import progress
from ..workspace.paths import Workspace
from .addresses import is_database, is_own_store, sqlite_file
from .paging import every_page
from .relocation import local_path

ROOT_VARIABLE = "MLFLOW_DEFAULT_ARTIFACT_ROOT"  # the one that `mlflow server` reads
_SERVED_SCHEME = "mlflow-artifacts:"


def is_shared_database(uri: str, workspace: Workspace) -> bool:
    """Whether the address names a database other than the workspace's own."""
    return is_database(uri) and not is_own_store(uri, workspace)


def location_of_new_experiment(uri: str, name: str, workspace: Workspace) -> str | None:
    """The artifact location to give a new experiment, or None to let the server choose."""
    if not is_database(uri):
        return None
    root = _configured_root()
    if root is not None and is_shared_database(uri, workspace):
        return f"{root}/{name}"
    return workspace.artifacts.as_uri()  # Left to itself, MLflow would use the working directory.


def is_out_of_reach(client: MlflowClient, experiment: Experiment, workspace: Workspace) -> bool:
    """Whether the experiment's folder cannot be written here, or is one that this workspace has left."""
    folder = local_path(experiment.artifact_location)
    if folder is None or folder == workspace.artifacts:
        return False
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return not _is_under_configured_root(experiment)
    if not workspace.artifacts.exists():
        return False
    search = partial(
        client.search_runs, [experiment.experiment_id], "", ViewType.ALL, order_by=["start_time ASC"]
    )
    return any(workspace.run_artifacts(run.info.run_id).is_dir() for run in every_page(search))


def check_location(
    client: MlflowClient, experiment: Experiment, workspace: Workspace, *, is_new: bool
) -> None:
    """Refuse a location that needs a server, and warn of one that other machines cannot reach."""
    name = experiment.name
    location = experiment.artifact_location
    if location.startswith(_SERVED_SCHEME):
        raise InputError(
            f"The experiment {name!r} keeps its files behind an MLflow server, and MLFLOW_TRACKING_URI names "
            "that server's database. Set it to the server's http or https address."
        )
    folder = local_path(location)
    if folder is None or _is_under_configured_root(experiment):
        return
    if sqlite_file(client.tracking_uri) is not None and not is_new:
        return  # Such a database is itself on one machine, so once is enough.
    is_in_workspace = Workspace(folder.parent).marker.exists() or folder == workspace.artifacts
    if is_in_workspace or _was_used_elsewhere(client, experiment, folder):
        progress.warn(
            f"The experiment {name!r} in {without_credentials(client.tracking_uri)} keeps its models in "
            f"{folder}, on this machine, so other machines cannot load them. Set {ROOT_VARIABLE} to a bucket "
            "or a folder that all can reach, and rename the experiment in MLflow so that it is created anew."
        )


def _configured_root() -> str | None:
    """The configured root as a URI, or None if there is none that works without a server."""
    root = os.environ.get(ROOT_VARIABLE)
    if not root or root.startswith(_SERVED_SCHEME):
        return None
    if is_url(root) or root.startswith("file:"):
        return root.rstrip("/")
    return Path(root).expanduser().resolve().as_uri()


def _is_under_configured_root(experiment: Experiment) -> bool:
    root = _configured_root()
    return root is not None and f"{experiment.artifact_location}/".startswith(f"{root}/")


def _was_used_elsewhere(client: MlflowClient, experiment: Experiment, folder: Path) -> bool:
    """Whether the files of the experiment's first run are missing on this machine."""
    first = client.search_runs([experiment.experiment_id], max_results=1, order_by=["start_time ASC"])
    return bool(first) and not (folder / first[0].info.run_id).exists()
