"""`lafs ui`."""

import os
import time
from contextlib import ExitStack
from typing import Annotated

import typer

from ..errors import InputError, RunError
from .output import show


def ui(
    mlflow_port: Annotated[int, typer.Option(help="MLflow's port; 0 for any free one.")] = 5000,
    prefect_port: Annotated[int, typer.Option(help="Prefect's port; 0 for any free one.")] = 4200,
) -> None:
    """Serve the MLflow and Prefect UIs of this workspace on 127.0.0.1, until Ctrl-C."""
    from ..config.data import without_credentials
    from ..services.prefect.client import configured_api_url
    from ..services.prefect.server import prefect_server
    from ..services.workspace.paths import Workspace

    workspace = Workspace.current()
    if not workspace.home.exists():
        raise InputError(
            f"There is no workspace at {workspace.home}. Run `lafs demo` first, or set LAFS_HOME."
        )
    prefect_url = configured_api_url()
    mlflow_url = os.environ.get("MLFLOW_TRACKING_URI", "")
    servers = []
    with ExitStack() as stack:
        if prefect_url is None:
            servers.append(stack.enter_context(prefect_server(workspace, full=True, port=prefect_port)))
            prefect_url = servers[-1].url
        if not mlflow_url.startswith("http"):
            from ..services.mlflow.ui import mlflow_server

            servers.append(stack.enter_context(mlflow_server(workspace, mlflow_port)))
            mlflow_url = servers[-1].url
        for server in servers:
            server.wait_until_ready()
        show(f"MLflow:  {without_credentials(mlflow_url)}")
        show(f"Prefect: {without_credentials(prefect_url).removesuffix('/api')}")
        _show_links_to_runs(mlflow_url)
        if servers:
            show("Press Ctrl-C to stop.")
        while servers:
            time.sleep(1)
            for server in servers:
                if server.process.poll() is not None:
                    raise RunError(f"The server at {server.url} has stopped. Its log is {server.log}.")


def _show_links_to_runs(mlflow_url: str) -> None:
    from ..config.data import without_credentials
    from ..progress import progress
    from ..services.mlflow.client import mlflow_client
    from ..services.mlflow.ui import links_to_runs

    # A browser would take the mask for a user's name.
    address = without_credentials(mlflow_url).replace("://***@", "://")
    try:
        links = links_to_runs(mlflow_client(), address)
    except RunError as error:  # Prefect's UI is still of use.
        progress.warn(str(error))
        return
    for name, link in links.items():
        show(f"Runs of {name}: {link}")
