"""Converts any accepted table to a NumPy array, a sparse matrix or a pandas frame, and slices it."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError, format_names

Table: TypeAlias = np.ndarray | sparse.csc_array | pd.DataFrame

EXACT_IN_FLOAT64 = set(map(np.dtype, ("i1", "i2", "i4", "u1", "u2", "u4", "f4", "f8")))
MAX_WIDENED_CELLS = 2**20  # a float64 copy of a larger frame could set the fit's peak memory


def is_frame(X: Any) -> bool:
    """Whether X is a pandas or Polars frame, or an Arrow table."""
    return isinstance(X, pd.DataFrame) or (hasattr(X, "to_pandas") and hasattr(X, "columns"))


def as_table(X: Any) -> Table:
    """Return X as a numeric array, a sparse matrix or a pandas frame, sharing X's memory where it can."""
    if is_frame(X):
        frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
        all_sparse = frame.size and all(_is_sparse_with_zeros(dtype) for dtype in frame.dtypes)
        return sparse.csc_array(frame.sparse.to_coo()) if all_sparse else frame
    table = X if sparse.issparse(X) or isinstance(X, np.ma.MaskedArray) else _as_array(X)
    if table.ndim != 2:
        raise InputError(f"X has shape {table.shape}. Reshape your data into a table of rows and columns.")
    if sparse.issparse(table):
        return sparse.csc_array(table)
    return table if table.dtype.kind in "biuf" and not np.ma.isMaskedArray(table) else pd.DataFrame(table)


def _is_sparse_with_zeros(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0


def _as_array(X: Any) -> np.ndarray:
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("X is ragged. Give rows of the same length, with one value in each cell.") from None
    # Text in a list of rows must not turn its numbers into text.
    return np.asarray(X, dtype=object) if array.dtype.kind == "U" and array is not X else array


def consolidate(table: Table) -> Table:
    """Return a frame of plain numbers as one block, if that is cheap. Many blocks slow all of pandas."""
    if not isinstance(table, pd.DataFrame):
        return table
    dtypes = set(table.dtypes.tolist())
    if not dtypes <= EXACT_IN_FLOAT64:
        return table
    if np.result_type(*dtypes).itemsize > 4 and table.size > MAX_WIDENED_CELLS:
        return table
    return pd.DataFrame(table.to_numpy(), table.index, table.columns, copy=False)


def column_labels(X: Any) -> np.ndarray | None:
    """Return a frame's column labels, or None for an array. Refuse repeated or partly textual labels."""
    if hasattr(type(X), "collect"):
        raise InputError("X is a lazy frame. Give X.collect().")
    if not is_frame(X):
        return None
    labels = np.asarray(X.column_names if hasattr(type(X), "column_names") else X.columns, dtype=object)
    if len({issubclass(kind, str) for kind in set(map(type, labels))}) > 1:
        raise InputError("Only some column names are text. Use X.columns = X.columns.astype(str).")
    if len(set(labels)) < len(labels):
        repeated = pd.unique(labels[pd.Index(labels).duplicated()])
        raise InputError(f"Column names occur more than once: {format_names(repeated)}. Rename them.")
    return labels


def take_rows(table: Table, rows: np.ndarray) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def take_columns(X: Any, columns: np.ndarray) -> Any:
    """Return those columns of X, in X's own kind of container and with their dtypes."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, columns]
    if is_frame(X):
        return X.select(columns.tolist()) if hasattr(X, "column_names") else X[:, columns.tolist()]
    if sparse.issparse(X):
        matrix = X if X.format == "csc" else X.tocsr()
        return matrix[:, columns]
    array = X if isinstance(X, np.ndarray) else np.asarray(as_table(X))
    return array[:, columns]


def infinity_error(columns: Iterable[Any]) -> InputError:
    return InputError(
        f"X holds infinity in column(s) {format_names(columns)}. "
        "Replace it with NaN, which counts as missing, or with a finite number."
    )


def check_no_infinity(table: Table) -> None:
    if isinstance(table, pd.DataFrame):
        kinds = np.array([dtype.kind for dtype in table.dtypes])
        floats = table.iloc[:, kinds == "f"]
        found = list(floats.columns[np.isinf(floats).any().to_numpy(bool)])
        objects = table.iloc[:, [dtype == np.dtype(object) for dtype in table.dtypes]]
        found += list(objects.columns[objects.isin([np.inf, -np.inf]).any()])
    elif isinstance(table, np.ndarray):
        found = list(np.flatnonzero(np.isinf(table).any(axis=0)))
    else:
        stored_at = np.flatnonzero(np.isinf(table.data))
        found = list(np.unique(np.searchsorted(table.indptr, stored_at, "right") - 1))
    if found:
        raise infinity_error(found)
