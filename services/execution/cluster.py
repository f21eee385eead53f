"""What running jobs needs to know about the place where they run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect.task_runners import TaskRunner


@dataclass(frozen=True)
class Cluster:
    runner: TaskRunner[Any]
    slots: Callable[[], int]  # how many tasks it can run at once
    find_folder: Callable[[], Path]  # called where a task runs: the folder with the snapshots
