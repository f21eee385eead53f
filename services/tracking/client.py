"""Reaching MLflow: the workspace's SQLite store, or the server in `MLFLOW_TRACKING_URI`."""

import os
from functools import cache
from urllib.parse import unquote, urlsplit

import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ...config.data import without_credentials
from ...errors import RunError
from ...io.atomic import PARTIAL_SUFFIX
from ..environment import environment
from ..workspace.paths import Workspace
from .retrying_client import RetryingClient

_PROBE_SECONDS = 5
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # The UI then opens on the runs.


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _embedded_uri(workspace)


def mlflow_client(workspace: Workspace | None = None) -> MlflowClient:
    """A client for tracking and the registry. The store is created, or checked once, as needed."""
    workspace = workspace or Workspace.current()
    uri = _with_login_set_aside(tracking_uri(workspace))
    if uri != _embedded_uri(workspace):
        _check_reachable(uri)
    elif not workspace.mlflow_db.exists():
        _create_store(workspace)
    try:
        return RetryingClient(uri, registry_uri=os.environ.get("MLFLOW_REGISTRY_URI") or uri)
    except MlflowException as error:
        if "mlflow db upgrade" not in error.message:
            raise
        raise RunError(
            f"The MLflow store at {without_credentials(uri)} belongs to another version of MLflow. "
            "Back it up, then run `mlflow db upgrade` on it, or install the version that wrote it."
        ) from None


def experiment_id(client: MlflowClient, name: str) -> str:
    """The experiment of that name, created or restored if need be."""
    workspace = Workspace.current()
    if client.get_experiment_by_name(name) is None:
        # Left to itself, a database store puts artifacts under the working directory.
        is_database = urlsplit(client.tracking_uri).scheme.startswith(
            ("sqlite", "postgres", "mysql", "mssql")
        )
        try:
            client.create_experiment(
                name, workspace.artifacts.as_uri() if is_database else None, _EXPERIMENT_TAGS
            )
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another run was quicker.
                raise
    experiment = client.get_experiment_by_name(name)
    assert experiment is not None
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id


def _embedded_uri(workspace: Workspace) -> str:
    return f"sqlite:///{workspace.mlflow_db}"


def _with_login_set_aside(uri: str) -> str:
    """MLflow quotes a server's address in its errors, so a password must not be part of it."""
    parts = urlsplit(uri)
    if not (parts.scheme.startswith("http") and parts.password):
        return uri
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username or "")
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _create_store(workspace: Workspace) -> None:
    """Build the store under another name, since one that is half made never opens again."""
    from mlflow.store.db.utils import _initialize_tables

    scratch = workspace.home / f"mlflow.db{PARTIAL_SUFFIX}"
    with workspace.lock("mlflow-database"):
        if workspace.mlflow_db.exists():
            return
        for leftover in workspace.home.glob(f"{scratch.name}*"):
            leftover.unlink()
        engine = sqlalchemy.create_engine(f"sqlite:///{scratch}", poolclass=sqlalchemy.NullPool)
        _initialize_tables(engine)
        scratch.replace(workspace.mlflow_db)


@cache
def _check_reachable(uri: str) -> None:
    """Fail within seconds. MLflow's own retries, which carry a run over an outage, take minutes."""
    try:
        if uri.startswith(("postgres", "mysql")):
            options = {"connect_timeout": _PROBE_SECONDS}
            sqlalchemy.create_engine(
                uri, connect_args=options, poolclass=sqlalchemy.NullPool
            ).connect().close()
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
        raise RunError(
            f"Cannot use MLflow at {without_credentials(uri)}: {cause}. "
            "Check the server, or unset MLFLOW_TRACKING_URI to use the workspace's own store."
        ) from None
