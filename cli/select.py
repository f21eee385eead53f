"""`lafs select`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..config.data import DataSettings, ReadSettings
from ..config.run import SelectionSettings
from ..selectors.registry import check_method
from .options import AsJson, Source, with_flags
from .output import show, show_json, show_table, stdout_reserved

if TYPE_CHECKING:
    from ..evaluation.single import SingleSelection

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
        from ..evaluation.pricing import format_cost
        from ..evaluation.single import select_once, warnings_about
        from ..io.dataset import read_for_selection
        from ..progress import progress

        table = read_for_selection(config)
        for note in table.dataset.notes:
            progress.say(note)
        for warning in warnings_about(table, config):
            progress.warn(warning)
        selection = select_once(table, config, method)
    importances = selection.importances
    for warning in filter(None, [*selection.warnings, selection.caveat]):
        progress.warn(warning)
    if as_json:
        if selection.beats_chance is False:
            progress.warn(selection.no_discovery or _NO_SIGNAL)
        evidence = {"fdr": config.fdr, "q_values": selection.q_values, "caveat": selection.caveat}
        show_json(
            {
                "beats_chance": selection.beats_chance,
                "features": list(importances),
                "importances": list(importances.values()),
                "method": method,
                "task": table.dataset.target.task,
                "rows": table.dataset.table_rows,
                "k": len(importances),
                "cost": selection.cost,
                **({} if config.fdr is None else evidence),
            }
        )
    elif config.fdr is not None:
        _show_related(selection, config.fdr, len(table.names))
    elif selection.beats_chance is False:
        show(_NO_SIGNAL, "bold")
        show("Check that the target is the right column and is joined to the right rows, or add rows.")
    else:
        rows = [[rank, name, f"{share:.4f}"] for rank, (name, share) in enumerate(importances.items(), 1)]
        show_table(["rank", "feature", "importance"], rows, left=[1])
    if selection.cost is not None and importances and not as_json:
        limit = "" if config.budget is None else f", of a budget of {format_cost(config.budget)}"
        show(f"These columns cost {format_cost(selection.cost)}{limit}.")


def _show_related(selection: "SingleSelection", fdr: float, n_columns: int) -> None:
    columns = zip(selection.importances.items(), selection.q_values, strict=True)
    rows = [[rank, name, f"{share:.4f}", _format_q(q)] for rank, ((name, share), q) in enumerate(columns, 1)]
    if rows:
        show_table(["rank", "feature", "importance", "q-value"], rows, left=[1])
    if selection.no_discovery:
        show(selection.no_discovery, "bold")
        return
    count = f"{selection.n_related:,} of {n_columns:,} columns"
    show(f"Related to the target at a false discovery rate of {fdr:g}: {count}.")
    n_listed = sum(q <= fdr for q in selection.q_values)
    if n_listed < selection.n_related:
        show(f"k caps the list, which holds {n_listed:,} of them.")
    show("Related is not the same as needed, or as causal.")


def _format_q(q_value: float) -> str:
    return "< 0.0001" if q_value < 0.0001 else f"{q_value:.4f}"
