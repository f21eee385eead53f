"""The kinds of table that a selector accepts, brought down to three."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError, name_some

Table = np.ndarray | sparse.csc_array | pd.DataFrame


def is_frame(X: Any) -> bool:
    """Whether X is a pandas or Polars frame, or an Arrow table."""
    return isinstance(X, pd.DataFrame) or (hasattr(X, "to_pandas") and hasattr(X, "columns"))


def as_table(X: Any) -> Table:
    """A numeric array, a sparse matrix or a pandas frame, sharing X's memory where it can."""
    if is_frame(X):
        table = X if isinstance(X, pd.DataFrame) else X.to_pandas()
    elif sparse.issparse(X):
        table = X
    elif isinstance(X, np.ma.MaskedArray):
        table = pd.DataFrame(X)
    else:
        table = np.asarray(X)
        if table.dtype.kind == "U" and not isinstance(X, np.ndarray):  # a list's numbers must stay numbers
            table = np.asarray(X, dtype=object)
    _check_shape(table.shape)
    if sparse.issparse(table):
        return sparse.csc_array(table)
    if isinstance(table, np.ndarray) and table.dtype.kind not in "biuf":
        return pd.DataFrame(table)
    return table


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(f"X has shape {shape}. Reshape your data into a table of rows and columns.")
    for size, what in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise InputError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")


def column_names(X: Any) -> np.ndarray | None:
    """The names of a frame whose columns all have text names, as scikit-learn counts them."""
    if not is_frame(X):
        return None
    names = np.asarray(X.column_names if hasattr(type(X), "column_names") else X.columns, dtype=object)
    is_text = {isinstance(name, str) for name in names}
    if len(is_text) > 1:
        raise InputError("Only some column names are text. Use X.columns = X.columns.astype(str).")
    if True not in is_text:
        return None
    if len(set(names)) < len(names):
        repeated = pd.unique(names[pd.Index(names).duplicated()])
        raise InputError(f"Column names occur more than once: {name_some(repeated)}. Rename them.")
    return names


def take_rows(table: Table, rows: np.ndarray) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def take_columns(X: Any, columns: np.ndarray) -> Any:
    """Those columns of X, in X's own kind of container and with their dtypes."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, columns]
    if is_frame(X):
        return X.select(columns.tolist()) if hasattr(X, "column_names") else X[:, columns.tolist()]
    if sparse.issparse(X):
        return (X if X.format == "csc" else X.tocsr())[:, columns]
    return (X if isinstance(X, np.ndarray) else np.asarray(as_table(X)))[:, columns]


def infinity_error(columns: Sequence[Any] | np.ndarray) -> InputError:
    return InputError(
        f"X holds infinity in column(s) {name_some(columns)}. "
        "Replace it with NaN, which counts as missing, or with a finite number."
    )


def refuse_infinity(table: Table) -> None:
    if isinstance(table, pd.DataFrame):
        kinds = np.array([dtype.kind for dtype in table.dtypes])
        floats = table.iloc[:, kinds == "f"]
        found = list(floats.columns[np.isinf(floats.to_numpy(na_value=np.nan).astype(float)).any(axis=0)])
        objects = table.iloc[:, [dtype == np.dtype(object) for dtype in table.dtypes]]
        found += list(objects.columns[objects.isin([np.inf, -np.inf]).any()])
    elif isinstance(table, np.ndarray):
        found = list(np.flatnonzero(np.isinf(table).any(axis=0)))
    else:
        found = list(
            np.unique(np.searchsorted(table.indptr, np.flatnonzero(np.isinf(table.data)), "right") - 1)
        )
    if found:
        raise infinity_error(found)
