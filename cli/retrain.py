"""`lafs retrain` and `lafs schedule`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..config.promotion import PromotionSettings
from ..promotion.decision import Decision
from .options import AsJson, Source, with_flags
from .output import show, show_json, stdout_reserved
from .registry import show_decision
from .run import RUN_SECTIONS, show_summary


@with_flags(PromotionSettings, *RUN_SECTIONS)
def retrain(source: Source, flags: dict[str, Any], as_json: AsJson = False) -> None:
    """Run the pipeline, then let the gate decide whether the new version becomes the champion."""
    with stdout_reserved():
        from ..flows.launch_retrain import retrain_pipeline

        summary = retrain_pipeline(source, flags)
    if as_json:
        show_json(summary)
        return
    if summary["decision"] != "unchanged":
        show_summary(summary)
        show()
    keys = ("decision", "reason", "version", "previous", "added", "removed", "churn")
    show_decision(summary["name"], Decision(**{key: summary[key] for key in keys}))


def schedule(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config.", show_default=False)],
    cron: Annotated[str | None, typer.Option(help='When to retrain, such as "0 3 * * *".')] = None,
    interval: Annotated[str | None, typer.Option(help="How often instead, such as 30m, 6h or 1d.")] = None,
    timezone: Annotated[str, typer.Option(help="The time zone of --cron.")] = "UTC",
    port: Annotated[int, typer.Option(help="The port of the workspace's Prefect server; 0 for any.")] = 0,
) -> None:
    """Retrain on a schedule, as a Prefect deployment, until Ctrl-C."""
    from ..flows.schedule import serve_schedule

    serve_schedule(config, cron, interval, timezone, port)
