"""Finds text columns that hold numbers, which a selector would take for categories."""

import warnings

import numpy as np
import pandas as pd

from ..errors import format_names
from .tables import Table

MIN_NUMERIC_SHARE = 0.9
MAX_NAMED_COLUMNS = 20


def warn_about_numeric_text(table: Table, categorical: np.ndarray) -> None:
    """Warn if any of the `categorical` (d,) columns holds numbers, unless its dtype is categorical."""
    if not isinstance(table, pd.DataFrame):
        return
    names = []
    for name, column in table.iloc[:, categorical].items():
        if not _is_declared_categorical(column) and _holds_numbers(column):
            names.append(name)
    if names:
        warnings.warn(
            f"The text column(s) {format_names(names, limit=MAX_NAMED_COLUMNS)} hold numbers, but are "
            "treated as categories, so the order of their values is lost. Convert them with pd.to_numeric, "
            "or read the file with read_csv's na_values, thousands or decimal. "
            "If they are codes, use astype('category').",
            stacklevel=4,  # the caller of `fit`
        )


def _is_declared_categorical(column: pd.Series) -> bool:
    # An Arrow dictionary has the same scalar type as pandas' own categorical dtype.
    return column.dtype.type is pd.CategoricalDtype.type


def _holds_numbers(column: pd.Series) -> bool:
    """Whether nearly all of the non-blank cells, or nearly all of the distinct values, are numbers."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.dropna().map(str).astype(str)
    counts = column.str.strip().value_counts().drop("", errors="ignore")
    if counts.empty:
        return False
    without_commas = counts.index.str.replace(",", "")  # a comma may mark thousands or decimals
    is_number = np.isfinite(pd.to_numeric(without_commas, errors="coerce").to_numpy(float))
    share_of_cells = np.average(is_number, weights=counts)
    # A marker such as "?" can fill many cells, but it is one distinct value.
    share_of_values = is_number.mean()
    return bool(max(share_of_cells, share_of_values) >= MIN_NUMERIC_SHARE)
