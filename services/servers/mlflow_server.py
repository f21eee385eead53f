"""MLflow's UI on the workspace's store."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..tracking.client import mlflow_client
from ..workspace.paths import Workspace
from . import children
from .children import LOOPBACK, Server, free_port, serving


@contextmanager
def mlflow_server(workspace: Workspace, port: int = 0) -> Iterator[Server]:
    """Start the server without waiting for it."""
    workspace.require_writable()
    port = free_port(port)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", LOOPBACK, "--port", str(port)]
    command += ["--backend-store-uri", mlflow_client(workspace).tracking_uri, "--workers", "1"]
    command += ["--default-artifact-root", workspace.artifacts.as_uri(), "--no-serve-artifacts"]
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    url, log = f"http://{LOOPBACK}:{port}", workspace.logs / "mlflow.log"
    with serving(children.__name__, *command, url=url, env=env, log=log) as server:
        yield server
