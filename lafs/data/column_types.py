"""The four types of column."""

from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

ColumnType = Literal["number", "boolean", "date", "category"]

_BY_DTYPE_KIND: dict[str, ColumnType] = {
    "b": "boolean",
    "i": "number",
    "u": "number",
    "f": "number",
    "M": "date",
}


def column_type_of_dtype(dtype: Any) -> ColumnType:
    """The column type that a pandas or NumPy dtype stands for."""
    return _BY_DTYPE_KIND.get(dtype.kind, "category")


def column_type_of(column: "pd.Series") -> ColumnType:
    """The column type that a column's dtype stands for.

    >>> import pandas as pd
    >>> column_type_of(pd.Series([1.5, None])), column_type_of(pd.Series(["a"]))
    ('number', 'category')
    """
    return column_type_of_dtype(column.dtype)
