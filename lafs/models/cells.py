"""From the cells of a frame to values. A registered model carries a copy of this file.

The table reader does the same for Arrow's columns. Both leave a cell's meaning to `data/cell_formats.py`.
"""

from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..data.cell_formats import BOOLEAN_TEXTS, CategoryFormat, NumberFormat
from ..data.column_types import ColumnType
from ..data.dates import describe_format, infer_order, parse_dates
from ..data.missing import MissingTexts
from ..data.schema import TableSchema
from ..data.values import as_text, epoch_seconds, tidy, utc_times
from .errors import ModelInputError

MAX_QUOTED_CHARACTERS = 60


def convert_rows(rows: pd.DataFrame, schema: TableSchema) -> pd.DataFrame:
    """Return the schema's columns of raw rows, read as the table for training was."""
    converted = {name: _convert_column(rows[name], name, schema) for name in schema.column_types}
    return pd.DataFrame(converted, index=rows.index)


def read_cells(
    frame: pd.DataFrame, column_types: dict[str, ColumnType], categories: Mapping[str, list[str]]
) -> np.ndarray:
    """Return the frame as float64: numbers, epoch seconds and category codes, with NaN where missing."""
    values = np.empty(frame.shape)
    is_plain = np.array(
        [
            dtype.kind in "fiub" and column_types[name] in ("number", "boolean")
            for name, dtype in frame.dtypes.items()
        ],
        dtype=bool,
    )
    values[:, is_plain] = frame.loc[:, is_plain].astype(float).to_numpy()
    for position in np.flatnonzero(~is_plain):
        name = frame.columns[position]
        column = frame.iloc[:, position]
        if column_types[name] == "category":
            values[:, position] = _category_codes(column, categories[name])
        else:
            converted = _convert_column(column, name, TableSchema(column_types))
            values[:, position] = epoch_seconds(converted) if column_types[name] == "date" else converted
    return values


def _convert_column(column: pd.Series, name: str, schema: TableSchema) -> Any:
    missing = MissingTexts(schema.missing, by_value=schema.version > 1)
    match schema.column_types[name]:
        case "number":
            return _numbers(column, name, NumberFormat.of(name, schema), missing)
        case "boolean":
            return _booleans(column, name, missing)
        case "date":
            return _dates(column, name, schema.date_formats.get(name), missing)
        case "category":
            codes, texts = _distinct_texts(column)
            present = [
                None if text in missing.in_any_column or missing.is_code(text) else text for text in texts
            ]
            return np.array([*present, None], dtype=object)[codes]


def _distinct_cells(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return each row's position among some cells, which is -1 for a null, and those cells."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        # Factorizing would take True for 1, and fail on a list.
        is_present = column.notna().to_numpy()
        codes = np.where(is_present, is_present.cumsum() - 1, -1)
        return codes, column[is_present].tolist()
    codes, distinct = pd.factorize(column)
    # As a Python float, a float32's 0.1 would be spelt 0.10000000149.
    return codes, list(distinct.to_numpy() if distinct.dtype.kind == "f" else distinct)


def _distinct_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, cells = _distinct_cells(column)
    return codes, list(map(_cell_text, cells))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, pd.Period):
        return str(pd.Timestamp(utc_times(pd.PeriodIndex([cell]))[0]))
    if isinstance(cell, bytes):
        return tidy(cell.decode())
    return tidy(cell) if isinstance(cell, str) else as_text(cell)


def _category_codes(column: pd.Series, categories: list[str]) -> np.ndarray:
    codes, texts = _distinct_texts(column)
    return np.array([*map(CategoryFormat(categories).code, texts), None], dtype=float)[codes]


def _numbers(column: pd.Series, name: str, number_format: NumberFormat, missing: MissingTexts) -> np.ndarray:
    if column.dtype.kind in "fiu":
        values = column.to_numpy(float, na_value=np.nan)
        is_invalid = number_format.lacks_percent_sign(values)
        if np.any(is_invalid):
            raise _invalid_cell(name, values[is_invalid][0], number_format.expected)
    else:
        codes, cells = _distinct_cells(column)
        distinct = [_number(cell, name, number_format, missing) for cell in cells]
        values = np.array([*distinct, np.nan])[codes]
    values = np.where(np.isin(values, missing.codes), np.nan, values)
    if np.isinf(values).any():
        raise _invalid_cell(name, "infinity", "finite numbers")
    return values


def _number(cell: Any, name: str, number_format: NumberFormat, missing: MissingTexts) -> float:
    if isinstance(cell, timedelta | np.timedelta64):
        return pd.Timedelta(cell).total_seconds() / number_format.seconds_per_unit
    text = _cell_text(cell)
    if text.lower() in missing.among_values:
        return np.nan
    value: float | None
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):  # It has no decimal mark to read.
        value = None if number_format.lacks_percent_sign(float(cell)) else float(cell)
    else:
        value = number_format.read(text)
    if value is None:
        raise _invalid_cell(name, cell, number_format.expected)
    return value


def _booleans(column: pd.Series, name: str, missing: MissingTexts) -> np.ndarray:
    codes, texts = _distinct_texts(column)
    for text in missing.without(texts):
        if text.lower() not in BOOLEAN_TEXTS:
            raise _invalid_cell(name, text, "true or false")
    return np.array([*(BOOLEAN_TEXTS.get(text.lower()) for text in texts), None], dtype=float)[codes]


def _dates(column: pd.Series, name: str, date_format: str | None, missing: MissingTexts) -> np.ndarray:
    if column.dtype.kind == "M":
        return utc_times(column)
    codes, texts = _distinct_texts(column)
    dates = np.full(len(texts) + 1, np.datetime64("NaT", "us"))
    # Where training needed no order of day and month, each text must prove its own.
    formats = [date_format or infer_order([text])[0] for text in texts]
    for own_format in set(formats):
        positions = [at for at, found in enumerate(formats) if found == own_format]
        dates[positions] = parse_dates([texts[at] for at in positions], own_format).to_numpy()
    unread = [texts[at] for at in np.flatnonzero(np.isnat(dates[:-1]))]
    if invalid := missing.without(unread):
        raise _invalid_cell(name, invalid[0], f"dates ({describe_format(date_format)})")
    return dates[codes]


def _invalid_cell(name: str, cell: Any, expected: str) -> ModelInputError:
    quoted = _cell_text(cell)[:MAX_QUOTED_CHARACTERS]
    return ModelInputError(f"Column {name!r} holds {quoted!r}. Give nulls or {expected}.")
