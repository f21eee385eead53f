"""`lafs select`."""

from typing import Annotated, Any

import typer

from ..config.data import DataSettings, ReadSettings
from ..config.run import SelectionSettings
from ..selectors.registry import check_method
from .options import AsJson, Source, with_flags
from .output import show, show_json, show_table, stdout_reserved


@with_flags(DataSettings, SelectionSettings, ReadSettings)
def select(
    source: Source,
    flags: dict[str, Any],
    method: Annotated[str, typer.Option(help="The selection method.")] = "lafs",
    as_json: AsJson = False,
) -> None:
    """Fit one selector and print the ranked features. `-k auto` finds the size."""
    from ..config.loading import load_config

    check_method(method)
    config = load_config(source, flags)
    with stdout_reserved():
        from ..evaluation.single import select_once, warnings_about
        from ..io.dataset import read_for_selection
        from ..services.progress import progress

        table = read_for_selection(config)
        for note in table.notes:
            progress.say(note)
        for warning in warnings_about(table):
            progress.warn(warning)
        importances = select_once(table, config, method)
    if as_json:
        about = {
            "method": method,
            "task": table.target.task,
            "rows": len(table.target),
            "k": len(importances),
        }
        show_json({"features": list(importances), "importances": list(importances.values()), **about})
    elif importances:
        rows = [[rank, name, f"{share:.4f}"] for rank, (name, share) in enumerate(importances.items(), 1)]
        show_table(["rank", "feature", "importance"], rows, left=[1])
    else:
        show("No signal: no column predicts the target better than chance.")
