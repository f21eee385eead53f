"""Starting the pipeline from plain Python. Prefect is imported late, while its server starts."""

from typing import TYPE_CHECKING

from ..config.run import RunConfig
from ..services.servers.session import session
from ..services.workspace.snapshots import store_snapshot
from ..tasks.intake import read_and_plan

if TYPE_CHECKING:
    from ..tasks.steps import RunSummary


def run_pipeline(config: RunConfig) -> "RunSummary":
    config, dataset = read_and_plan(config)
    with session():
        from .run import run_flow

        snapshot = store_snapshot(dataset)
        del dataset  # From here on the snapshot is the one copy in memory.
        return run_flow(config, snapshot)
