"""`lafs monitor`."""

from typing import Annotated, Any

import typer

from ..config.data import ReadSettings
from ..flows import api
from .options import AsJson, with_flags
from .output import show, show_json, show_table, stdout_reserved
from .registry import Name, Version

EXIT_STATUSES = {"ok": 0, "drifted": 3, "degraded": 4, "broken": 5}  # 1 and 2 are failures of the command.
MAX_SHOWN_COLUMNS = 10


@with_flags(ReadSettings)
def monitor(
    name: Name,
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="Rows, with or without labels.", show_default=False)
    ],
    flags: dict[str, Any],
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Check the champion on new rows. Exits with 0 if ok, 3 if drifted, 4 if degraded and 5 if broken."""
    from ..evaluation.verdict import format_score
    from ..promotion.figures import metric_label

    with stdout_reserved():
        result = api.monitor(name, data, version=version, **flags)
    if as_json:
        show_json(result.to_dict())
        raise typer.Exit(EXIT_STATUSES[result.status])
    moved = result.columns.query("shift > 0 or more_missing > 0")[:MAX_SHOWN_COLUMNS].to_dict("records")
    if moved:
        cells = [
            (row["column"], f"{row['effect']:.2f}", f"{row['shift']:.0%}", f"{row['more_missing']:.0%}")
            for row in moved
        ]
        show_table(["Feature", "Effect", "Shift", "More missing"], cells)
        show()
    if len(result.periods) > 1:
        periods = [
            (
                row["start"],
                f"{row['rows']:,}",
                format_score(row["score"], result.metric),
                f"{row['prediction_drift']:.2f}",
            )
            for row in result.periods.to_dict("records")
        ]
        show_table(["From", "Rows", metric_label(result.metric), "Drift of the predictions"], periods)
        show()
    show(f"{result.name} version {result.version}: {result.status}.", "bold")
    show(result.reason)
    show(f"Report: {result.report}")
    raise typer.Exit(EXIT_STATUSES[result.status])
