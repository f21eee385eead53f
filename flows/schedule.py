"""Serving `retrain` as a Prefect deployment. Run as a module, this file is the process that serves it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from filelock import Timeout

from ..config.data import without_credentials
from ..config.loading import CONFIG_SUFFIXES, load_config
from ..errors import InputError, RunError
from ..services.environment import environment
from ..services.progress import progress
from ..services.servers.children import exit_with_parent, start_module
from ..services.servers.prefect_server import prefect_server
from ..services.workspace.paths import Workspace

_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_GRACE_SECONDS = 4


def serve_schedule(config: Path, cron: str | None, interval: str | None, timezone: str, port: int) -> None:
    """Serve until stopped. The server and every run end with this process, however it ends."""
    if config.suffix.lower() not in CONFIG_SUFFIXES:
        raise InputError(f"A schedule needs a YAML config, not {config}. `lafs init DATA` writes one.")
    name, workspace = load_config(config).model_name, Workspace.current()
    plan = {"cron": cron, "interval": _seconds(interval) if interval else None, "timezone": timezone}
    with ExitStack() as stack:
        shared = os.environ.get("PREFECT_API_URL")
        home = {} if shared else {"PREFECT_HOME": str(workspace.prefect_home)}
        stack.enter_context(environment(LAFS_HOME=str(workspace.home), **home))
        _schedule(**plan)
        try:
            stack.enter_context(workspace.lock(f"schedule:{name}").acquire(blocking=False))
        except Timeout:
            raise InputError(
                f"A schedule for {name!r} is running in this workspace. Stop it first."
            ) from None
        watched = []
        if shared:
            from ..services.servers.session import session

            with session():  # It names a server that does not answer.
                pass
        else:
            server = stack.enter_context(prefect_server(workspace, full=True, port=port))
            server.wait_until_ready()
            stack.enter_context(environment(PREFECT_API_URL=server.url))
            watched.append(server.process)
        arguments = name, str(config.expanduser().absolute()), json.dumps(plan), "shared" if shared else "own"
        runner = stack.enter_context(start_module(__name__, *arguments, env={}, stdout=2, stderr=None))
        stack.callback(_stop_gently, runner)
        address = without_credentials(os.environ["PREFECT_API_URL"]).removesuffix("/api")
        when = f"at {cron!r} ({timezone})" if cron else f"every {interval}"
        progress.say(f"Retraining {name} {when}. Prefect: {address}. Press Ctrl-C to stop.")
        while all(process.poll() is None for process in (runner, *watched)):
            time.sleep(0.5)
    raise RunError(f"The schedule has stopped. See the lines above, and the logs in {workspace.logs}.")


def _seconds(interval: str) -> float:
    """
    >>> _seconds("90"), _seconds("1.5h")
    (90.0, 5400.0)
    """
    match = re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?([smhd]?)", interval.strip().lower())
    if not match or not 1 <= (seconds := float(match[1]) * _UNIT_SECONDS[match[2]]) <= 366 * 86_400:
        raise InputError(f"Cannot use the interval {interval!r}. Give 1s to 366d, such as 30m, 6h or 1d.")
    return seconds


def _schedule(cron: Any, interval: Any, timezone: Any) -> Any:
    if (cron is None) == (interval is None):
        raise InputError('Give either --cron, such as "0 3 * * *", or --interval, such as 6h.')
    from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

    try:
        ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise InputError(f"Unknown time zone {timezone!r}. Give a name such as Europe/Paris.") from None
    if cron is None:
        return IntervalSchedule(interval=timedelta(seconds=interval), timezone=timezone)
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise InputError(
            f'Cannot read the cron line {cron!r}. Give five fields, such as "0 3 * * *".'
        ) from None


def _stop_gently(runner: "subprocess.Popen[bytes]") -> None:
    """Given a moment, Prefect pauses the schedule, so that no runs pile up while nothing serves it."""
    runner.terminate()
    with suppress(subprocess.TimeoutExpired):
        runner.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(runner.pid, signal.SIGKILL)  # A run in progress outlives the runner itself.


def _serve(name: str, config: str, plan: dict[str, Any], owns_server: bool) -> None:
    from prefect import serve
    from prefect.types.entrypoint import EntrypointType

    from ..services.servers.backlog import settle_backlog
    from .retrain import scheduled_retrain

    if owns_server:  # On a shared one, another machine may be serving the same deployment.
        settle_backlog(scheduled_retrain.name, name)
    deployment: Any = scheduled_retrain.to_deployment(
        name,
        schedules=[_schedule(**plan)],
        parameters={"config": config},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    # A limit in this process rather than on the server, where a killed run would keep its slot.
    serve(deployment, limit=1, print_starting_message=False)


if __name__ == "__main__":
    exit_with_parent()
    _serve(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), sys.argv[4] == "own")
