"""From settings to a labelled table with its columns sorted by role."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..config.data import DataSettings
from ..data.column_types import ColumnType, column_type_of
from ..data.dataset import Dataset
from ..data.schema import TableSchema
from ..data.target import Target
from ..errors import InputError, format_names
from .arrays import as_text
from .columns import to_frame
from .context import READING_VERSION, Context
from .inference.identifiers import find_row_ids, prefixes
from .labels import has_leading_zeros, is_labelled, make_target, with_labels
from .names import find_column, resolve_column
from .table import has_data, read_table


@dataclass(frozen=True)
class SelectionInput:
    """What one fit of a selector needs. `X` is a frame, or a CSR matrix if the file was sparse."""

    X: Any
    names: list[str]
    target: Target
    weights: np.ndarray | None
    notes: list[str]
    target_name: str


def read_dataset(settings: DataSettings) -> Dataset:
    """Read the table that `settings` name. What was guessed or left out is in the result's notes."""
    return _read(settings, _context(settings))[0]


def read_for_selection(settings: DataSettings) -> SelectionInput:
    """Like `read_dataset`, but sparse data stays sparse."""
    roles = (
        settings.group,
        settings.order_by,
        settings.id,
        settings.weight,
        settings.types,
        settings.missing,
    )
    context = _context(settings, keep_sparse=not any(roles) and settings.target in (None, "target"))
    dataset, rows = _read(settings, context)
    if (matrix := context.sparse) is None:
        return SelectionInput(
            dataset.features,
            dataset.names,
            dataset.target,
            dataset.weights,
            dataset.notes,
            dataset.target_name,
        )
    dropped = {resolve_column(name, matrix.names, "--drop") for name in settings.drop}
    columns = [at for at, name in enumerate(matrix.names) if name not in dropped]
    values, names = matrix.values[rows][:, columns], [matrix.names[at] for at in columns]
    if len(infinite := np.flatnonzero(np.isinf(values.data))):
        row = rows[np.searchsorted(values.indptr, infinite[0], side="right") - 1] + 1
        name = names[values.indices[infinite[0]]]
        raise InputError(f"Column {name!r} holds infinity in data row {row:,}. Correct the value.")
    return SelectionInput(values, names, dataset.target, dataset.weights, dataset.notes, dataset.target_name)


def _context(settings: DataSettings, keep_sparse: bool = False) -> Context:
    named = [settings.target, settings.time, settings.event, settings.id, settings.group, settings.order_by]
    wanted = [name for name in named if name] + ([] if settings.target else ["target", "label", "class"])
    return Context(settings, wanted, keep_sparse=keep_sparse)


def _read(settings: DataSettings, context: Context) -> tuple[Dataset, np.ndarray]:
    """The dataset, and the positions of its rows in the source."""
    table = read_table(context)
    written = table.column_names
    table, targets = with_labels(table, settings, context)
    names = table.column_names
    roles, by_prefix = _roles(names, targets, settings)
    kept = [resolve_column(name, names, "--keep") for name in settings.keep if context.sparse is None]
    dropped = {resolve_column(name, names, "--drop") for name in settings.drop if context.sparse is None}
    if clash := [name for name in kept if name in dropped or name in targets]:
        raise InputError(
            f"{format_names(clash)} cannot be kept as a feature and also be dropped or the target."
        )
    told = {resolve_column(name, names, "--types"): kind for name, kind in settings.types.items()}

    rows = _labelled_rows(table, targets, settings, context)
    table = table if len(rows) == len(table) else table.take(rows)
    numbers = rows + 1
    texts = {
        role: _names_of(table, roles[role], role, context, numbers)
        for role in ("group", "id")
        if role in roles
    }
    # A column with a role is no feature unless it is kept. Dropped ones are never typed, so cannot fail.
    apart = dropped | set(targets) | (set(roles.values()) - set(kept))
    needed = {*targets, roles.get("order_by"), roles.get("weight")}
    table = table.select([at for at, name in enumerate(names) if name not in apart or name in needed])
    kinds: dict[str, ColumnType] = dict(told)
    for name in filter(None, needed):
        column = table[name]
        if targets != [name] and pa.types.is_dictionary(column.type):  # such as ARFF's {0,1}
            table = table.set_column(table.column_names.index(name), name, as_text(column))
        elif targets == [name] and settings.task == "regression":
            kinds.setdefault(name, "number")
        elif targets == [name] and has_leading_zeros(column):
            kinds.setdefault(name, "category")
    frame = to_frame(table, kinds, context, numbers)
    del table

    target = make_target(frame[targets], settings.task, told.get(targets[0]) == "category", context)
    order = _order(frame[roles["order_by"]], numbers) if "order_by" in roles else None
    weights = _weights(frame[roles["weight"]], numbers) if "weight" in roles else None
    features = frame.drop(columns=[name for name in needed if name in apart])
    if len(features.columns):
        features = features.drop(columns=find_row_ids(features, rows, kept, context))
    if not len(features.columns) and context.sparse is None:
        raise InputError(
            " ".join(["No column is left to select from. Check the file and --drop.", *context.notes])
        )

    reading = {"version": READING_VERSION, **context.reading}
    if context.headerless:
        reading["headerless"] = {
            "width": len(written),
            "labels": [name for name in targets if name in written],
        }
    if context.separator or "sheet" in reading:
        reading["header"] = not context.headerless
    if by_prefix:
        texts["group"] = prefixes(texts["group"])
    groups, ids = (texts[role].to_numpy(str) if role in texts else None for role in ("group", "id"))
    return Dataset(
        features,
        target,
        targets[0],
        groups,
        order,
        ids,
        weights,
        context.notes,
        TableSchema.from_json(reading),
    ), rows


def _roles(names: list[str], targets: list[str], settings: DataSettings) -> tuple[dict[str, str], bool]:
    """The column for each role that was given, and whether groups are that column's prefixes."""
    given = {role: getattr(settings, role) for role in ("group", "order_by", "id", "weight")}
    group = settings.group or ""
    if by_prefix := group.endswith(":prefix") and not find_column(group, names):
        given["group"] = group.removesuffix(":prefix")
    flags = {role: f"--{role.replace('_', '-')}" for role, name in given.items() if name}
    roles = {role: resolve_column(given[role], names, flag) for role, flag in flags.items()}
    for role, name in roles.items():
        if name in targets:
            raise InputError(
                f"{name!r} is the target, so it cannot also be {flags[role]}. Name another column."
            )
    if len(set(targets)) < len(targets):
        raise InputError(f"{targets[0]!r} cannot be both the time and the event. Set --time and --event.")
    return roles, by_prefix


def _labelled_rows(
    table: pa.Table, targets: list[str], settings: DataSettings, context: Context
) -> np.ndarray:
    labelled = np.logical_and.reduce([is_labelled(table[name], settings) for name in targets])
    if not labelled.any():
        raise InputError(f"No row has a value in {format_names(targets)}. Check the target and the file.")
    if not labelled.all() and (count := has_data(table.filter(~labelled)).sum()):
        context.note(f"Dropped {count:,} row{'s' * int(count > 1)} with no value in {{}}.", *targets)
    return np.flatnonzero(labelled)


def _require_all(present: pd.Series, name: str, need: str, row_numbers: np.ndarray) -> None:
    if not present.all():
        raise InputError(
            f"Column {name!r} needs {need} in every row, but has none in {(~present).sum():,}, "
            f"first in data row {row_numbers[present.argmin()]:,}. Fill in or remove those rows."
        )


def _names_of(table: pa.Table, name: str, role: str, context: Context, row_numbers: np.ndarray) -> pd.Series:
    """Ids or groups as text: 007 stays 007, but an int that became a float is the same id."""
    column = to_frame(table.select([name]), {name: "category"}, context, row_numbers)[name]
    _require_all(column.notna(), name, f"a value for --{role}", row_numbers)
    texts = column.astype("str")
    return texts.str.removesuffix(".0") if texts.str.fullmatch(r"-?\d+\.0").all() else texts


def _order(column: pd.Series, row_numbers: np.ndarray) -> np.ndarray:
    if column_type_of(column) == "category":
        raise InputError(
            f"--order-by needs dates or numbers, but {column.name!r} holds "
            f"{format_names(column.cat.categories, 3)}. If those are dates, set --date-format."
        )
    _require_all(column.notna(), str(column.name), "a date or number for --order-by", row_numbers)
    return column.to_numpy("int64") / 1e6 if column_type_of(column) == "date" else column.to_numpy(float)


def _weights(column: pd.Series, row_numbers: np.ndarray) -> np.ndarray:
    if column_type_of(column) != "number" or not (column > 0).any():
        raise InputError(
            f"--weight needs numbers, some above 0, but {column.name!r} has none. Name another column."
        )
    _require_all(column >= 0, str(column.name), "a weight of 0 or more", row_numbers)
    return column.to_numpy(float)
