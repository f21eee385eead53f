"""Monitoring a version: reading the rows, judging them, and telling MLflow and the webhook."""

from typing import Any

from ..config.data import ReadSettings
from ..health.assessment import Assessment, assess
from ..health.rows import MonitoredRows, MonitoredVersion, collect_rows
from ..progress import progress
from ..report.monitor import render_monitor_report
from ..results import MonitorResult, summarise_monitoring
from ..services.mlflow.runs import Run
from ..services.webhook import notify_status
from ..services.workspace.paths import Workspace
from .base import lafs_task


@lafs_task
def read_rows(version: MonitoredVersion, source: ReadSettings, frame: Any) -> MonitoredRows:
    rows = collect_rows(version, source, frame)
    for note in rows.notes:
        progress.say(note)
    return rows


@lafs_task
def assess_rows(version: MonitoredVersion, rows: MonitoredRows) -> Assessment:
    return assess(version, rows)


@lafs_task
def report_status(run: Run, version: MonitoredVersion, n_rows: int, assessment: Assessment) -> MonitorResult:
    """Write the report, call the webhook, and log the result."""
    page = render_monitor_report(version.name, version.model.version, n_rows, assessment)
    path = Workspace.current().write_report(f"monitor/{version.name}", version.model.version, page)
    result = summarise_monitoring(
        version.name, version.model.version, n_rows, assessment, run.id, str(path), page
    )
    notify_status(result.name, result.version, result.status, result.reason)
    figures = ("rows", "new_rows", "score", "recorded_score", "prediction_drift")
    by_period = result.periods.drop(columns=["start", "end"]).add_prefix("period_")
    run.log(
        params={"status": result.status, "metric": result.metric},
        metrics={name: getattr(result, name) for name in figures},
        steps=by_period.to_dict("list"),
    )
    run.log_text("report.html", page)
    run.log_csv("columns.csv", result.columns)
    run.log_csv("periods.csv", result.periods)
    run.log_json("monitor.json", result.to_dict())
    return result
