"""Rows to score, read batch by batch with the schema of training."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..config.data import ReadSettings
from ..data.missing import MissingTexts
from ..data.schema import TableSchema
from ..data.values import tidy
from ..errors import InputError
from . import limits
from .arrays import as_text, is_text
from .batches import read_batches
from .extra_rows import MAX_QUOTED_CHARACTERS, find_caption
from .formats.layout import is_value
from .inference.columns import convert_table
from .names import match_columns, require_columns
from .notes import Notes
from .request import Batch, ReadRequest, SourceInfo
from .sources.engines import is_engine_table


class ModelRows(NamedTuple):
    """Consecutive rows of a table."""

    features: pd.DataFrame
    table: pa.Table  # all columns that were asked for, as they are written
    row_numbers: np.ndarray
    source: SourceInfo


def read_for_prediction(
    settings: ReadSettings,
    schema: TableSchema,
    notes: Notes,
    frame: Any = None,
    *,
    id_column: str | None = None,
    categories: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield the rows in order, with just the columns of `schema.column_types`, under those names and types.

    `settings` override the schema. With `frame`, that table is read in place of `settings.data`.
    With `id_column`, the index holds that column's texts as they are written. `categories` are those that
    the model knows, which tell a last row such as "Average,3" from a row of totals.
    A column that no file has raises InputError, which with several files comes after the last row.
    """
    if is_engine_table(frame) and not id_column:
        raise InputError("An Ibis or Spark table has no order of rows. Give an id to match the scores by.")
    required = [id_column] if id_column else []
    for rows in read_model_rows(settings, schema, notes, frame, required=required, categories=categories):
        if id_column:
            rows.features.index = _as_written(rows.table[id_column], id_column)
        yield rows.features


def read_model_rows(
    settings: ReadSettings,
    schema: TableSchema,
    notes: Notes,
    frame: Any = None,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    categories: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[ModelRows]:
    """Like `read_for_prediction`, with other columns too. An `optional` one that is absent is all missing."""
    features = list(schema.column_types)
    required = list(dict.fromkeys([*features, *required]))
    names = tuple(dict.fromkeys([*required, *optional]))
    request = ReadRequest(
        settings,
        schema,
        frame,
        expected_columns=names,
        only_columns=names,
        batch_cells=limits.BATCH_CELLS,
        categories=categories or {},
    )
    seen_columns: dict[str, None] = {}
    n_rows = 0
    for batch in read_batches(request, notes):
        seen_columns |= dict.fromkeys([*batch.table.column_names, *batch.source.unread_columns])
        if batch.source.is_only_source:
            require_columns(required, seen_columns)
        table = _model_columns(batch, request, notes)
        step = request.batch_rows(len(table), len(names))
        for start in range(0, len(table), step):
            rows = table.slice(start, step)
            row_numbers = np.arange(len(rows)) + n_rows + 1
            # What training left open, such as the order of dates that it had as ISO, is settled once.
            converted, schema = convert_table(
                rows.select(features), row_numbers, schema, settings, batch.source, notes
            )
            yield ModelRows(converted, rows, row_numbers, batch.source)
            n_rows += len(rows)
    if seen_columns:
        require_columns(required, seen_columns)
    if not n_rows:
        notes.add("The table has no rows.")


def _as_written(ids: pa.ChunkedArray, name: str) -> pd.Index:
    try:
        return pd.Index(as_text(ids).to_pandas(), dtype="string")
    except pa.ArrowException:
        raise InputError(f"Column {name!r} holds lists or bytes. Choose another --id.") from None


def _model_columns(batch: Batch, request: ReadRequest, notes: Notes) -> pa.Table:
    """The expected columns under the model's names. One that this file lacks is all missing."""
    table = batch.table
    names = request.expected_columns
    found = match_columns(names, table.column_names)
    if batch.source.is_grid:
        column_types = request.schema.column_types
        typed = {column for name, column in found.items() if column_types.get(name, "category") != "category"}
        if table.column_names[0] in typed:
            table = _without_subtotals(table, MissingTexts(request.missing), notes)
    absent = pa.nulls(len(table), pa.string())
    return pa.table({name: table[found[name]] if name in found else absent for name in names})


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
