"""Writing frames as Parquet, and as CSV that a spreadsheet opens without running anything."""

import re
from collections.abc import Iterator
from itertools import chain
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


def write_csv(frame: pd.DataFrame, path_or_buffer: str | Path | IO[str], header: bool = True) -> list[str]:
    """Write UTF-8 with no index, and return the names of the columns in which text gained an apostrophe.

    To append chunks, pass an open file and `header=False`.
    """
    escaped = [name for name in frame.columns if escape_formula(name) != name]
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if column_type_of_dtype(dtype) == "category":
            cells = frame.iloc[:, position].astype(object)
            written = [escape_formula(cell) for cell in cells]
            safe.isetitem(position, pd.Series(written, frame.index, object))
            if any(new is not old for new, old in zip(written, cells, strict=True) if isinstance(old, str)):
                escaped.append(frame.columns[position])
    safe.columns = pd.Index([escape_formula(name) for name in frame.columns])
    safe.to_csv(path_or_buffer, header=header, index=False, lineterminator="\n")
    return escaped


def write_csv_batches(batches: Iterator[pd.DataFrame], path: Path) -> tuple[int, list[str]]:
    """Return the number of rows, and the columns in which text was escaped."""
    rows = 0
    escaped: dict[str, None] = {}
    with path.open("w", encoding="utf-8", newline="") as file:
        for index, batch in enumerate(batches):
            escaped |= dict.fromkeys(write_csv(batch, file, header=index == 0))
            rows += len(batch)
    return rows, list(escaped)


def write_parquet_batches(batches: Iterator[pd.DataFrame], path: Path) -> int:
    """Return the number of rows. There must be at least one batch, which may be empty."""
    import pyarrow.parquet

    tables = (pyarrow.Table.from_pandas(batch, preserve_index=False) for batch in batches)
    first = next(tables)
    rows = 0
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            rows += len(table)
    return rows
