"""CSV that a spreadsheet opens without running anything."""

import re
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ..data.column_types import column_type_of_dtype

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    >>> escape_formula("=1+1"), escape_formula("-1.5"), escape_formula("yes")
    ("'=1+1", '-1.5', 'yes')
    """
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def write_csv(frame: pd.DataFrame, path_or_buffer: str | Path | IO[str], header: bool = True) -> None:
    """Write UTF-8 with no index. To append chunks, pass an open file and `header=False`."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if column_type_of_dtype(dtype) == "category":
            cells = frame.iloc[:, position].astype(object)
            safe.isetitem(position, pd.Series([escape_formula(cell) for cell in cells], frame.index, object))
    safe.columns = pd.Index([escape_formula(name) for name in frame.columns])
    safe.to_csv(path_or_buffer, header=header, index=False, lineterminator="\n")
