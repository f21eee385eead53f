"""Starting a retraining from plain Python. Prefect is imported late, while its server starts."""

from pathlib import Path
from typing import Any

from ..config.loading import load_config
from ..services.servers.session import session
from ..services.webhook import notify_failure
from ..services.workspace.snapshots import store_snapshot
from ..tasks.intake import read_and_plan


def retrain_pipeline(source: str | Path, flags: dict[str, Any] | None = None) -> dict[str, Any]:
    """Return what `lafs retrain --json` prints. Any failure, a broken config too, reaches the webhook."""
    name = "LAFS"
    try:
        config = load_config(source, flags)
        name = config.model_name
        config, dataset = read_and_plan(config)
        with session():
            from .retrain import retrain_flow

            snapshot = store_snapshot(dataset)
            del dataset
            return retrain_flow(config, snapshot)
    except Exception as error:
        notify_failure(name, error)
        raise
