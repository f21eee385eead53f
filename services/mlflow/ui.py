"""MLflow's UI on the workspace's store, and links into it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient

from ...io.sources.drivers import with_installed_driver
from ..workers import children
from ..workers.children import LOOPBACK, Server, free_port, serving
from ..workspace.leases import MLFLOW_TAG
from ..workspace.paths import Workspace
from .addresses import is_database, registry_uri, tracking_uri
from .client import mlflow_client
from .paging import every_page

MAX_LINKS = 5
# Without the query, the UI opens in its mode for language models, which has no entry for these runs.
_RUNS_PAGE = "/#/experiments/{}/runs?workflowType=machine_learning"


@contextmanager
def mlflow_server(workspace: Workspace, port: int = 0) -> Iterator[Server]:
    """Start the server without waiting for it."""
    workspace.require_writable()
    port = free_port(port)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", LOOPBACK, "--port", str(port)]
    command += ["--default-artifact-root", workspace.artifacts.as_uri(), "--no-serve-artifacts"]
    command += ["--workers", "1"]
    tracking = mlflow_client(workspace).tracking_uri
    registry = registry_uri(workspace)
    has_registry_database = registry != tracking_uri(workspace) and is_database(registry)
    # A database's address may hold a password, and every user of the machine can read a command line.
    env = {
        "MLFLOW_BACKEND_STORE_URI": tracking,
        "MLFLOW_REGISTRY_STORE_URI": with_installed_driver(registry) if has_registry_database else tracking,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    url = f"http://{LOOPBACK}:{port}"
    log = workspace.logs / "mlflow.log"
    with serving(children.__name__, *command, url=url, env=env, log=log) as server:
        yield server


def links_to_runs(client: MlflowClient, server_url: str) -> dict[str, str]:
    """The address of the table of runs, by name, for the experiments in which LAFS ran most recently."""
    names = {each.experiment_id: each.name for each in every_page(client.search_experiments)}
    links: dict[str, str] = {}
    while names and len(links) < MAX_LINKS:
        latest = client.search_runs(list(names), f"tags.`{MLFLOW_TAG}` != ''", max_results=1)
        if not latest:
            break
        experiment_id = latest[0].info.experiment_id
        links[names.pop(experiment_id)] = server_url.rstrip("/") + _RUNS_PAGE.format(experiment_id)
    return links
