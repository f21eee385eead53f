"""Keeping a schedule running: the Prefect server, and the process that serves the deployment."""

import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from filelock import Timeout
from pydantic import BaseModel

from ...config.data import without_credentials
from ...config.loading import CONFIG_SUFFIXES, load_config
from ...errors import InputError, RunError
from ..progress import progress
from ..workspace.paths import Workspace
from .children import start_module
from .prefect_client import configured_api_url
from .prefect_server import prefect_server
from .session import session

MIN_INTERVAL_SECONDS = 1
MAX_INTERVAL_SECONDS = 366 * 86_400
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_GRACE_SECONDS = 4
_POLL_SECONDS = 0.5
_STANDARD_ERROR = 2  # the file descriptor


class Schedule(BaseModel, frozen=True):
    """When to retrain: by a cron line or at an interval."""

    cron: str | None
    interval: str | None
    timezone: str

    @classmethod
    def checked(cls, cron: str | None, interval: str | None, timezone: str) -> Self:
        """The schedule, or an InputError that names what is wrong with it."""
        if (cron is None) == (interval is None):
            raise InputError('Give either --cron, such as "0 3 * * *", or --interval, such as 6h.')
        try:
            ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(f"Unknown time zone {timezone!r}. Give a name such as Europe/Paris.") from None
        schedule = cls(cron=cron, interval=interval, timezone=timezone)
        schedule.to_prefect()
        return schedule

    def to_prefect(self) -> Any:
        from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

        if self.cron is None:
            interval = timedelta(seconds=_parse_seconds(self.interval or ""))
            return IntervalSchedule(interval=interval, timezone=self.timezone)
        try:
            return CronSchedule(cron=self.cron, timezone=self.timezone)
        except ValueError:
            raise InputError(
                f'Cannot read the cron line {self.cron!r}. Give five fields, such as "0 3 * * *".'
            ) from None

    def describe(self) -> str:
        return f"at {self.cron!r} ({self.timezone})" if self.cron else f"every {self.interval}"


class Deployment(BaseModel, frozen=True):
    """What the serving process is told, as JSON on its command line."""

    name: str
    config: str  # an absolute path
    schedule: Schedule
    owns_server: bool


def serve_schedule(config_path: Path, schedule: Schedule, port: int, serving_module: str) -> None:
    """Serve until stopped. The server and every run end with this process, however it ends."""
    if config_path.suffix.lower() not in CONFIG_SUFFIXES:
        raise InputError(f"A schedule needs a YAML config, not {config_path}. `lafs init DATA` writes one.")
    name = load_config(config_path).model_name
    workspace = Workspace.current()
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.lock(f"schedule:{name}").acquire(blocking=False))
        except Timeout:
            raise InputError(
                f"A schedule for {name!r} is running in this workspace. Stop it first."
            ) from None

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
        deployment = Deployment(name=name, config=path, schedule=schedule, owns_server=owns_server)
        runner = start_module(
            serving_module, deployment.model_dump_json(), env=env, stdout=_STANDARD_ERROR, stderr=None
        )
        stack.enter_context(runner)
        stack.callback(_stop_gently, runner)
        processes.append(runner)
        address = without_credentials(url).removesuffix("/api")
        progress.say(f"Retraining {name} {schedule.describe()}. Prefect: {address}. Press Ctrl-C to stop.")
        while all(process.poll() is None for process in processes):
            time.sleep(_POLL_SECONDS)
    raise RunError(f"The schedule has stopped. See the lines above, and the logs in {workspace.logs}.")


def _parse_seconds(interval: str) -> float:
    """
    >>> _parse_seconds("90"), _parse_seconds("1.5h")
    (90.0, 5400.0)
    """
    match = re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?([smhd]?)", interval.strip().lower())
    seconds = float(match[1]) * _UNIT_SECONDS[match[2]] if match else 0
    if not MIN_INTERVAL_SECONDS <= seconds <= MAX_INTERVAL_SECONDS:
        raise InputError(f"Cannot use the interval {interval!r}. Give 1s to 366d, such as 30m, 6h or 1d.")
    return seconds


def _stop_gently(runner: "subprocess.Popen[bytes]") -> None:
    """Given a moment, Prefect pauses the schedule, so that no runs pile up while nothing serves it."""
    runner.terminate()
    with suppress(subprocess.TimeoutExpired):
        runner.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(runner.pid, signal.SIGKILL)  # A run in progress outlives the runner itself.
