"""The four kinds of column."""

from typing import Any

import pandas as pd

from ..config.data import Kind

__all__ = ["Kind", "kind_of", "kind_of_dtype"]

_BY_CODE: dict[str, Kind] = {"b": "boolean", "i": "number", "u": "number", "f": "number", "M": "date"}


def kind_of_dtype(dtype: Any) -> Kind:
    return _BY_CODE.get(dtype.kind, "category")


def kind_of(column: pd.Series) -> Kind:
    """The kind that a column's dtype stands for.

    >>> kind_of(pd.Series([1.5, None])), kind_of(pd.Series(["a"]))
    ('number', 'category')
    """
    return kind_of_dtype(column.dtype)
