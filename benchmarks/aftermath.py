"""What a command left behind in a workspace. The kill benchmark and the tests both look here."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil


def survivors(home: Path, patience: float = 20) -> list[str]:
    """The command lines of processes that were started for this workspace and are still there."""
    deadline = time.monotonic() + patience
    while True:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("LAFS_HOME") == str(home):
                    found.append(" ".join(process.cmdline()))
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.1)


def prefect_states(home: Path, table: str) -> dict[str, int]:
    """How many rows of `flow_run` or `task_run` are in each state."""
    return _counts(home / "prefect" / "prefect.db", f"SELECT state_type, count(*) FROM {table} GROUP BY 1")


def mlflow_states(home: Path) -> dict[str, int]:
    return _counts(home / "mlflow.db", "SELECT status, count(*) FROM runs GROUP BY 1")


def unfinished_runs(home: Path) -> list[str]:
    states = {
        "MLflow run": mlflow_states(home),
        "flow run": prefect_states(home, "flow_run"),
        "task run": prefect_states(home, "task_run"),
    }
    return [kind for kind, counts in states.items() if {"RUNNING", "PENDING"} & set(counts)]


def _counts(database: Path, query: str) -> dict[str, int]:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return dict(connection.execute(query).fetchall())
