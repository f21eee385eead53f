"""Monitoring a version between retrainings."""

from typing import Any

from prefect import flow
from prefect.runtime import flow_run

from ..config.data import ReadSettings
from ..progress import progress
from ..results import MonitorResult
from ..services.mlflow.registry.monitored import load_monitored
from ..services.mlflow.registry.production import open_registry
from ..services.mlflow.runs import parent_run
from ..services.webhook import failure_reason
from ..tasks.monitor import assess_rows, read_rows, report_status
from .base import lafs_flow
from .launch import launch_monitor, scheduled_workspace


@lafs_flow("lafs-monitor", hidden=("source", "frame"))
def monitor_flow(name: str, version: int, source: ReadSettings, frame: Any) -> MonitorResult:
    registry = open_registry(name)
    settings = {"name": name, "version": version, **source.redacted()}
    # An experiment of its own keeps the training runs comparable. No model's name has a space.
    with parent_run(registry.client, f"{registry.name} monitoring", settings, flow_run.id) as run:
        monitored = load_monitored(registry, version)
        rows = read_rows(monitored, source, frame)
        return report_status(run, monitored, rows.n_rows, assess_rows(monitored, rows))


@flow(name="lafs-scheduled-monitor")
def scheduled_monitor(config: str) -> str:
    """Monitor the champion of a config's `name` on its `data`. A deployment runs this flow.

    Parameters
    ----------
    config : str
        The absolute path of a YAML config, as for `scheduled_retrain`.

    Returns
    -------
    str
        The status: "ok", "drifted", "degraded" or "broken".
    """
    try:
        with scheduled_workspace(config), launch_monitor(None, config, None, {}, owns_caller=True) as inputs:
            result = monitor_flow(*inputs)
    except Exception as error:  # Prefect keeps the traceback, and `lafs schedule` shows this line.
        progress.warn(f"Monitoring failed: {failure_reason(error)}")
        raise
    progress.say(f"{result.name} version {result.version}: {result.status}. {result.reason}")
    return result.status
