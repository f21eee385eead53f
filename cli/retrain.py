"""`lafs retrain` and `lafs schedule`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..config.promotion import PromotionSettings
from ..flows import api
from .options import AsJson, Source, with_flags
from .output import show, show_json, stdout_reserved
from .registry import show_decision
from .run import RUN_SECTIONS, show_result


@with_flags(PromotionSettings, *RUN_SECTIONS)
def retrain(source: Source, flags: dict[str, Any], as_json: AsJson = False) -> None:
    """Run the pipeline, then let the gate decide whether the new version becomes the champion."""
    from ..results import decision_of

    with stdout_reserved():
        result = api.retrain(source, **flags)
    if as_json:
        show_json(result.to_dict())
        return
    if result.decision != "unchanged":
        show_result(result)
        show()
    show_decision(result.name, decision_of(result))


def schedule(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config.", show_default=False)],
    cron: Annotated[str | None, typer.Option(help='When to run, such as "0 3 * * *".')] = None,
    interval: Annotated[str | None, typer.Option(help="How often instead, such as 30m, 6h or 1d.")] = None,
    timezone: Annotated[str, typer.Option(help="The time zone of --cron.")] = "UTC",
    port: Annotated[int, typer.Option(help="The port of the workspace's Prefect server; 0 for any.")] = 0,
    monitor: Annotated[
        bool, typer.Option("--monitor", help="Monitor the champion on the config's data instead.")
    ] = False,
) -> None:
    """Retrain or monitor on a schedule, as a Prefect deployment, until Ctrl-C."""
    from ..flows import serve
    from ..services.prefect.schedule import Schedule
    from ..services.prefect.scheduler import serve_schedule

    serve_schedule(config, Schedule.checked(cron, interval, timezone), port, serve.__name__, monitor)
