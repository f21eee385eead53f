"""Tables in memory: pandas and Polars frames, and Arrow tables."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from ...data.values import name_key, tidy, utc_times
from ...errors import InputError
from ..arrays import array_of_cells, as_text
from ..limits import check_width
from ..names import find_column
from ..notes import Notes
from ..request import Batch, ReadRequest
from ..sources.engines import is_engine_table
from .columnar import flat_batch


def is_frame(data: object) -> bool:
    """Return whether `data` is a table as an object: of pandas, Polars, Arrow, Ibis or Spark."""
    polars = sys.modules.get("polars")  # if it was never imported, nothing is a Polars frame
    is_polars = polars is not None and isinstance(data, polars.DataFrame)
    return is_polars or isinstance(data, pd.DataFrame | pa.Table | pa.RecordBatch) or is_engine_table(data)


def read_frame(request: ReadRequest, notes: Notes) -> Batch:
    """Return the request's frame as one batch with all of its rows. The frame is not changed."""
    frame = request.frame
    if not is_frame(frame):
        raise InputError(
            f"A {type(frame).__name__} is not a table. Give a pandas or Polars DataFrame, or an Arrow table."
        )
    request.check_fits(len(frame), len(frame.columns), "The frame")
    if isinstance(frame, pd.DataFrame):
        table = _from_pandas(frame, request, notes)
    elif isinstance(frame, pa.RecordBatch):
        table = pa.Table.from_batches([frame])
    else:
        table = frame if isinstance(frame, pa.Table) else frame.to_arrow()
    if not table.num_columns:
        raise InputError("The frame has no columns. Check the code that made it.")
    check_width(table.num_columns, "The frame")

    batch = flat_batch(table, "The frame", request.schema)
    names = batch.table.column_names
    if len(names) == table.num_columns:
        written = map(tidy, table.column_names)
        pairs = zip(names, written, strict=True)
        if renamed := [name for name, given in pairs if given and name.startswith(f"{given}_")]:
            notes.add("Numbered the repeated column names: {}.", *renamed)
    return batch


def _from_pandas(frame: pd.DataFrame, request: ReadRequest, notes: Notes) -> pa.Table:
    names = [_column_name(label) for label in frame.columns]
    # For a model that reads numbers there, the categories of a categorical must not become text.
    not_categories = {name_key(name) for name, to in request.schema.column_types.items() if to != "category"}
    categories = set(map(name_key, request.schema.column_types)) - not_categories
    columns = []
    for name, (_, column) in zip(names, frame.items(), strict=True):
        is_decoded = isinstance(column.dtype, pd.CategoricalDtype) and name_key(name) in not_categories
        cells = column.astype(object) if is_decoded else column
        if cells.dtype == object and name_key(name) not in categories and infer_dtype(cells) == "period":
            cells = cells.infer_objects()
        columns.append(_to_arrow(cells))
    asked_for = {name_key(name) for name in request.expected_columns}
    for level, label in enumerate(frame.index.names):
        name = _column_name(label)
        if not name or find_column(name, names):
            continue
        if name_key(name) in asked_for:
            names.append(name)
            columns.append(_to_arrow(pd.Series(frame.index.get_level_values(level))))
        elif request.needs(name):
            notes.add("Left out the index {}. To make it a feature, call reset_index() first.", name)
    return pa.Table.from_arrays(columns, names)


def _column_name(label: Any) -> str:
    """A label as text. The levels of a MultiIndex are joined by spaces."""
    if isinstance(label, tuple):
        return " ".join(filter(None, map(_column_name, label)))
    return "" if pd.isna(label) is True else str(label)


def _to_arrow(column: pd.Series) -> Any:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = dtype.categories
        categories = _to_arrow(pd.Series(utc_times(levels) if isinstance(levels, pd.PeriodIndex) else levels))
        if isinstance(categories, pa.ChunkedArray):
            categories = categories.combine_chunks()
        if pa.types.is_nested(categories.type):
            categories = pa.array(map(str, dtype.categories), pa.string())
        codes = column.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), as_text(categories))
    if isinstance(dtype, pd.SparseDtype):
        return _to_arrow(column.sparse.to_dense())
    if not pd.api.types.is_object_dtype(dtype) and not isinstance(dtype, pd.IntervalDtype):
        with suppress(pa.ArrowException):  # such as complex numbers, which are then read as text
            return pa.array(column, from_pandas=True)
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return array_of_cells([None if is_missing else _plain_cell(cell) for cell, is_missing in cells])


def _plain_cell(cell: Any) -> Any:
    """A cell of an object column as one of Python's own types, where it has one."""
    if isinstance(cell, np.datetime64):
        return pd.Timestamp(cell)
    if isinstance(cell, np.timedelta64):
        return pd.Timedelta(cell)
    if isinstance(cell, np.generic):
        return cell.item()
    return [] if isinstance(cell, tuple | set | frozenset | np.ndarray) else cell
