"""Rows to score, read batch by batch with the schema of training."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..config.data import ReadSettings
from ..data.column_types import ColumnType
from ..data.schema import TableSchema
from . import limits
from .arrays import is_text
from .batches import read_batches
from .extra_rows import MAX_QUOTED_CHARACTERS, find_caption
from .formats.layout import is_value
from .inference.columns import convert_table
from .inference.converters import holds_yes_and_no
from .inference.missing import MissingTexts
from .names import match_columns, require_columns, tidy
from .notes import Notes
from .request import Batch, ReadRequest


def read_for_prediction(
    settings: ReadSettings, schema: TableSchema, notes: Notes, frame: Any = None
) -> Iterator[pd.DataFrame]:
    """Yield the rows in order, with just the columns of `schema.column_types`, under those names and types.

    `settings` override the schema. With `frame`, that table is read in place of `settings.data`.
    A column that no file has raises InputError, which with several files comes after the last row.
    """
    column_types = schema.column_types
    names = tuple(column_types)
    request = ReadRequest(
        settings, schema, frame, expected_columns=names, only_columns=names, batch_cells=limits.BATCH_CELLS
    )
    seen_columns: dict[str, None] = {}
    n_rows = 0
    for batch in read_batches(request, notes):
        seen_columns |= dict.fromkeys([*batch.table.column_names, *batch.source.unread_columns])
        if batch.source.is_only_source:
            require_columns(names, seen_columns)
        table = _model_columns(batch, request, notes)
        step = request.batch_rows(len(table), len(names))
        for start in range(0, len(table), step):
            rows = table.slice(start, step)
            row_numbers = np.arange(len(rows)) + n_rows + 1
            known = replace(schema, column_types=_types_as_written(rows, column_types))
            # What training left open, such as the order of dates that it had as ISO, is settled once.
            converted, schema = convert_table(rows, row_numbers, known, settings, batch.source, notes)
            yield converted
            n_rows += len(rows)
    if seen_columns:
        require_columns(names, seen_columns)
    if not n_rows:
        notes.add("The table has no rows.")


def _model_columns(batch: Batch, request: ReadRequest, notes: Notes) -> pa.Table:
    """The model's columns under the model's names. One that this file lacks is all missing."""
    table = batch.table
    column_types = request.schema.column_types
    found = match_columns(column_types, table.column_names)
    if batch.source.is_grid:
        typed = {column for name, column in found.items() if column_types[name] != "category"}
        if table.column_names[0] in typed:
            table = _without_subtotals(table, MissingTexts(request.missing), notes)
    absent = pa.nulls(len(table), pa.string())
    return pa.table({name: table[found[name]] if name in found else absent for name in column_types})


def _without_subtotals(table: pa.Table, missing: MissingTexts, notes: Notes) -> pa.Table:
    """Leave out totals and remarks within the table, whose caption stands among numbers or dates.

    Training drops such a row for its missing label, but rows to score need no label.
    """
    if not is_text(table[0].type):
        return table
    has_word = pc.match_substring_regex(table[0], r"\pL{3}")
    keep = np.ones(len(table), bool)
    for row in np.flatnonzero(has_word.fill_null(False).to_numpy()).tolist():
        text = tidy(table[0][row].as_py())
        is_cell = is_value(text) or text.lower() in missing.among_values
        if not is_cell and find_caption(table, row):
            notes.add("Left out the row {} within the table.", text[:MAX_QUOTED_CHARACTERS])
            keep[row] = False
    return table if keep.all() else table.filter(keep)


def _types_as_written(table: pa.Table, column_types: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
    """A boolean column with missing values was trained on as numbers, but is still written in words."""
    return {
        name: "boolean" if column_type == "number" and holds_yes_and_no(table[name]) else column_type
        for name, column_type in column_types.items()
    }
