"""`lafs explain`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson
from .output import show, show_json, show_table
from .registry import Name, Version

if TYPE_CHECKING:
    from ..explanation.columns import ColumnTable, ExplainedColumn

MAX_ROWS_PER_STATUS = 30  # but for the features, which are all shown
Column = Annotated[
    str | None, typer.Argument(metavar="[COLUMN]", help="One column, instead of all.", show_default=False)
]


def explain(name: Name, column: Column = None, version: Version = None, as_json: AsJson = False) -> None:
    """Say why each column is in the champion's features, or out of them."""
    from ..services.mlflow.registry.explanations import load_explanation

    version, table = load_explanation(name, version)
    if column is not None:
        table = replace(table, columns=[table.find(column)])
    if as_json:
        show_json({"name": name, "version": version, **table.to_json()})
        return
    if column is None:
        show(f"{name} version {version}", "bold")
        _show_all(table)
    else:
        _show_one(table.columns[0], table.metric, f"{name} version {version}")
    for note in table.notes:
        show(note, "dim")


def _show_one(column: "ExplainedColumn", metric: str, origin: str) -> None:
    from ..explanation.columns import format_q
    from ..promotion.figures import metric_label

    show(f"{column.name} in {origin}: {column.status or 'not selected'}", "bold")
    show(column.reason)
    if column.drop_loss is not None:
        loss, interval = column.format_drop_loss(metric)
        show(f"Drop loss in {metric_label(metric)}: {loss} (95% interval {interval})")
    if column.q_value is not None:
        show(f"q-value: {format_q(column.q_value)}")


def _show_all(table: "ColumnTable") -> None:
    from ..explanation.columns import format_q
    from ..promotion.figures import metric_label

    for status, columns in table.by_status().items():
        show(f"\n{status or 'not selected'}: {len(columns):,}", "bold")
        shown = columns if status == "selected" else columns[:MAX_ROWS_PER_STATUS]
        cells = {"column": [each.name for each in shown]}
        if any(each.drop_loss is not None for each in shown):
            losses = [each.format_drop_loss(table.metric) for each in shown]
            cells[f"drop loss ({metric_label(table.metric)})"] = [loss for loss, _ in losses]
            cells["95% interval"] = [interval for _, interval in losses]
        if any(each.q_value is not None for each in shown):
            cells["q-value"] = [format_q(each.q_value) for each in shown]
        cells["reason"] = [each.reason for each in shown]
        show_table(list(cells), list(zip(*cells.values(), strict=True)), left=(0, len(cells) - 1))
        if len(shown) < len(columns):
            show(f"and {len(columns) - len(shown):,} more: name one, or use --json for all.", "dim")
