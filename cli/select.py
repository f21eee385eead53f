"""`lafs select`."""

from typing import Annotated, Any

import typer

from ..config.data import DataSettings, ReadSettings
from ..config.run import SelectionSettings
from ..selectors.registry import check_method
from .options import AsJson, Source, with_flags
from .output import show, show_json, show_table, stdout_reserved

_NO_SIGNAL = "No signal: nothing beats chance on held-out rows, so no columns are recommended."


@with_flags(DataSettings, SelectionSettings, ReadSettings)
def select(
    source: Source,
    flags: dict[str, Any],
    method: Annotated[str, typer.Option(help="The selection method.")] = "lafs",
    as_json: AsJson = False,
) -> None:
    """Fit one selector, and print the ranked features if they beat chance. `-k auto` finds the size."""
    from ..config.loading import load_config

    check_method(method)
    config = load_config(source, flags)
    with stdout_reserved():
        from ..evaluation.single import select_once, warnings_about
        from ..io.dataset import read_for_selection
        from ..services.progress import progress

        table = read_for_selection(config)
        for note in table.dataset.notes:
            progress.say(note)
        for warning in warnings_about(table):
            progress.warn(warning)
        selection = select_once(table, config, method)
    importances = selection.importances
    if as_json:
        if selection.beats_chance is False:
            progress.warn(_NO_SIGNAL)
        show_json(
            {
                "beats_chance": selection.beats_chance,
                "features": list(importances),
                "importances": list(importances.values()),
                "method": method,
                "task": table.dataset.target.task,
                "rows": len(table.dataset),
                "k": len(importances),
            }
        )
    elif selection.beats_chance is False:
        show(_NO_SIGNAL, "bold")
        show("Check that the target is the right column and is joined to the right rows, or add rows.")
    else:
        rows = [[rank, name, f"{share:.4f}"] for rank, (name, share) in enumerate(importances.items(), 1)]
        show_table(["rank", "feature", "importance"], rows, left=[1])
