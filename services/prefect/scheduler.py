"""Keeping a schedule running: the Prefect server, and the process that serves the deployment."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import Timeout
from pydantic import BaseModel

from ...config.data import without_credentials
from ...config.loading import CONFIG_SUFFIXES, load_config
from ...errors import InputError, RunError
from ...progress import progress
from ..mlflow.addresses import is_own_store, registry_uri, tracking_uri
from ..mlflow.refusals import RefusalError
from ..workers.children import start_module
from ..workspace.paths import Workspace
from .client import configured_api_url
from .schedule import Schedule
from .server import prefect_server
from .session import session

_GRACE_SECONDS = 4
_POLL_SECONDS = 0.5
_STANDARD_ERROR = 2  # the file descriptor


class Deployment(BaseModel, frozen=True):
    """What the serving process is told, as JSON on its command line."""

    name: str
    config: str  # an absolute path
    schedule: Schedule
    owns_server: bool
    monitors: bool = False  # in place of retraining


def serve_schedule(
    config_path: Path, schedule: Schedule, port: int, serving_module: str, monitors: bool = False
) -> None:
    """Serve until stopped. The server and every run end with this process, however it ends."""
    if config_path.suffix.lower() not in CONFIG_SUFFIXES:
        raise InputError(f"A schedule needs a YAML config, not {config_path}. `lafs init DATA` writes one.")
    name = load_config(config_path).model_name
    workspace = Workspace.current()
    with ExitStack() as stack:
        try:
            stack.enter_context(
                workspace.lock(f"{'monitor' if monitors else 'schedule'}:{name}").acquire(blocking=False)
            )
        except Timeout:
            raise InputError(
                f"A schedule for {name!r} is running in this workspace. Stop it first."
            ) from None

        if not monitors:
            _check_shared_mlflow(workspace, name)

        processes = []
        env = {"LAFS_HOME": str(workspace.home)}
        url = configured_api_url()
        owns_server = url is None
        if url is None:
            server = stack.enter_context(prefect_server(workspace, full=True, port=port))
            server.wait_until_ready()
            processes.append(server.process)
            url = server.url
            env |= {"PREFECT_API_URL": url, "PREFECT_HOME": str(workspace.prefect_home)}
        else:
            with session():  # Fail now if the shared server is unreachable.
                pass

        path = str(config_path.expanduser().absolute())
        deployment = Deployment(
            name=name, config=path, schedule=schedule, owns_server=owns_server, monitors=monitors
        )
        runner = start_module(
            serving_module, deployment.model_dump_json(), env=env, stdout=_STANDARD_ERROR, stderr=None
        )
        stack.enter_context(runner)
        stack.callback(_stop_gently, runner)
        processes.append(runner)
        address = without_credentials(url).removesuffix("/api")
        job = "Monitoring" if monitors else "Retraining"
        progress.say(f"{job} {name} {schedule.describe()}. Prefect: {address}. Press Ctrl-C to stop.")
        while all(process.poll() is None for process in processes):
            time.sleep(_POLL_SECONDS)
    raise RunError(f"The schedule has stopped. See the lines above, and the logs in {workspace.logs}.")


def _check_shared_mlflow(workspace: Workspace, name: str) -> None:
    """Raise now what every run would raise. An outage is only a warning, since it may be over by then."""
    if all(is_own_store(uri, workspace) for uri in (tracking_uri(workspace), registry_uri(workspace))):
        return

    from ..mlflow.client import mlflow_client
    from ..mlflow.registry.versions import Registry

    try:
        Registry(mlflow_client(workspace), name).check_writable()
    except RefusalError:
        raise
    except RunError as outage:
        progress.warn(str(outage))


def _stop_gently(runner: "subprocess.Popen[bytes]") -> None:
    """Given a moment, Prefect pauses the schedule, so that no runs pile up while nothing serves it."""
    runner.terminate()
    with suppress(subprocess.TimeoutExpired):
        runner.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(runner.pid, signal.SIGKILL)  # A run in progress outlives the runner itself.
