"""From an Arrow table to a frame whose every column is a number, a truth value, a date or a category."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..data.column_types import ColumnType
from ..errors import InputError
from .arrays import as_text, is_number, is_text
from .context import Context
from .inference.spelling import TextColumns


def to_frame(
    table: pa.Table, kinds: dict[str, ColumnType], context: Context, row_numbers: np.ndarray
) -> pd.DataFrame:
    """Columns in `kinds` are read as told, the others as they look. `row_numbers` (n,) serve messages."""
    typed: dict[str, Any] = {}
    texts: dict[str, Any] = {}
    kinds = dict(kinds)
    for name, column in zip(table.column_names, table.columns, strict=True):
        kind = kinds.get(name)
        if kind is None and pa.types.is_dictionary(column.type):
            kind = kinds[name] = "category"
        if (column := _simplified(column, kind)) is not None:
            (texts if is_text(column.type) else typed)[name] = column
        elif kind:
            raise InputError(f"Column {name!r} holds lists or bytes. Give it one plain value in each row.")
        else:
            context.note("Left out {}: lists and bytes cannot be features.", name)
    reader = TextColumns(context, row_numbers)
    typed |= reader.convert(texts, kinds)
    names = [name for name in table.column_names if name in typed]
    del table, texts
    if not names:
        return pd.DataFrame(index=range(len(row_numbers)))

    gappy = [name for name in names if typed[name].null_count and typed[name].type == pa.bool_()]
    typed |= {name: typed[name].cast(pa.float64()) for name in gappy}
    _blank_codes(typed, reader.told)
    frame = pa.table([typed[name] for name in names], names).to_pandas(use_threads=False)
    _refuse_infinity(frame, row_numbers)
    return frame.astype(dict.fromkeys(gappy, "boolean")) if context.streaming and gappy else frame


def _simplified(column: pa.ChunkedArray, kind: ColumnType | None) -> Any:
    """The column in its final type, or as text that is still to be read; None if it is neither."""
    stored = column.type
    if stored == pa.string() or (kind in (None, "number") and is_number(stored) and stored != pa.float16()):
        return column
    if pa.types.is_nested(stored):
        return None
    if pa.types.is_duration(stored):
        column = pc.divide(
            column.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64()), 1e6
        )
    elif pa.types.is_decimal(stored):
        column = column.cast(pa.string())
        column = column if kind == "category" else column.cast(pa.float64())
    elif stored == pa.float16():
        column = column.cast(pa.float32())
    if kind in (None, "number") and is_number(column.type):
        return column
    if stored == pa.bool_() and kind in (None, "boolean"):
        return column
    if kind in (None, "date") and (pa.types.is_timestamp(stored) or pa.types.is_date(stored)):
        return column.cast(pa.timestamp("us"), safe=False)  # Arrow stores UTC, so this only drops the zone
    try:
        return as_text(column)
    except pa.ArrowException:
        return None


def _blank_codes(typed: dict[str, Any], missing: list[str]) -> None:
    """A code such as -999 is missing however it is written or stored."""
    codes = []
    for text in missing:
        with suppress(ValueError):
            codes.append(float(text))
    for name, column in typed.items() if codes else ():
        if is_number(column.type):
            is_code = pc.is_in(column.cast(pa.float64(), safe=False), pa.array(codes))
            typed[name] = pc.if_else(is_code, None, column)


def _refuse_infinity(frame: pd.DataFrame, row_numbers: np.ndarray) -> None:
    infinite = np.isinf(frame.select_dtypes("floating"))
    if (columns := infinite.any()).any():
        name = columns.idxmax()
        raise InputError(
            f"Column {name!r} holds infinity in data row {row_numbers[infinite[name].argmax()]:,}. "
            "Correct the value, or read it as missing with --missing inf,-inf."
        )
