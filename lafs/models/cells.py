"""From the cells of a table to values. A registered model carries a copy of this file."""

import numpy as np
import pandas as pd

from ..data.column_types import ColumnType
from ..data.values import as_number, as_text, epoch_seconds
from .errors import ModelInputError


def read_cells(
    frame: pd.DataFrame, column_types: dict[str, ColumnType], categories: dict[str, list[str]]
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
        codes, distinct = pd.factorize(frame.iloc[:, position])
        if column_types[name] == "category":
            converted = _category_codes(distinct, categories[name])
        else:
            converted = _numbers(distinct, name, column_types[name])
        values[:, position] = np.append(converted, np.nan)[codes]
    return values


def _numbers(distinct: pd.Index, name: str, column_type: ColumnType) -> np.ndarray:
    if column_type == "date" and distinct.dtype.kind == "M":
        return epoch_seconds(distinct)
    texts = pd.Series([as_text(value) for value in distinct], dtype=object)
    values = epoch_seconds(texts) if column_type == "date" else texts.map(as_number).to_numpy(float)
    invalid = texts[np.isnan(values) & ~texts.str.lower().isin(["", "nan"])]
    if len(invalid):
        wanted = "dates such as 2025-01-31" if column_type == "date" else f"{column_type}s"
        raise ModelInputError(f"Column {name!r} holds {invalid.iloc[0]!r}. Give {wanted} or nulls there.")
    return values


def _category_codes(distinct: pd.Index, categories: list[str]) -> np.ndarray:
    """A reader may have made 7 of "007", or True of "true": those still find their category."""
    exact = {text: code for code, text in enumerate(categories)}
    parsed = {as_number(text): code for text, code in exact.items()}
    return np.array(
        [exact.get(as_text(v), np.nan if isinstance(v, str) else parsed.get(v, np.nan)) for v in distinct],
        dtype=float,
    )
