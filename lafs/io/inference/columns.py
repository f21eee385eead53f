"""From an Arrow table to a frame whose every column is a number, a boolean, a date or a category."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...config.data import ReadSettings
from ...data.cell_formats import NumberFormat
from ...data.column_types import ColumnType
from ...data.inference.converters import converter_for
from ...data.inference.schema import infer_schema
from ...data.inference.text_column import TextColumn
from ...data.missing import MissingTexts
from ...data.numbers import CLOCK_UNIT
from ...data.schema import TableSchema
from ...errors import InputError
from ..arrays import as_text, is_number, is_text
from ..notes import Notes
from ..request import SourceInfo


def convert_table(
    table: pa.Table,
    row_numbers: np.ndarray,
    known: TableSchema,
    settings: ReadSettings,
    source: SourceInfo,
    notes: Notes,
) -> tuple[pd.DataFrame, TableSchema]:
    """Infer what `known` leaves open, and convert the table with the result. Returns both.

    `row_numbers` (n,) serve messages. A boolean column with missing values gets pandas' nullable dtype.
    """
    known = replace(
        known, missing=tuple(settings.missing) or known.missing, decimal=known.decimal or source.decimal
    )
    missing = MissingTexts(known.missing, by_value=known.version > 1)
    typed: dict[str, Any] = {}
    text_columns: list[TextColumn] = []
    for name, stored in zip(table.column_names, table.columns, strict=True):
        declared_type = known.column_types.get(name)
        if declared_type is None and pa.types.is_dictionary(stored.type):
            declared_type = "category"
        if pa.types.is_dictionary(stored.type) and declared_type != "category":
            stored = stored.cast(stored.type.value_type)
        if pa.types.is_duration(stored.type) and declared_type in (None, "number", "category"):
            if declared_type != "category" and name not in known.ranges:
                known = replace(known, units={name: CLOCK_UNIT, **known.units})
            stored = _in_unit(stored, NumberFormat.of(name, known))
        cells = _simplified(stored, declared_type)
        if cells is None and declared_type:
            raise InputError(f"Column {name!r} holds lists or bytes. Give it one plain value in each row.")
        if cells is None:
            notes.add("Left out {}: lists and bytes cannot be features.", name)
        elif is_text(cells.type):
            is_trained = name in known.ranges
            text_columns.append(
                TextColumn(name, cells, declared_type, missing, row_numbers, source.header_rows, is_trained)
            )
        else:
            typed[name] = cells

    schema = infer_schema(
        text_columns,
        known,
        notes,
        separator=source.separator,
        date_format=settings.date_format,
        decimal=settings.decimal,
    )
    for column in text_columns:
        typed[column.name] = converter_for(column.name, schema).convert(column, notes)
    with_units = {
        column.name for column in text_columns if column.name in schema.units and not column.plain_numbers
    }
    bare_percentages = [name for name in typed if schema.units.get(name) == "%" and name not in with_units]
    del text_columns  # frees their cached views before the frame is built

    _blank_missing_codes(typed, missing.codes)
    frame = _to_frame({name: typed[name] for name in table.column_names if name in typed}, len(row_numbers))
    _refuse_infinity(frame, row_numbers)
    _refuse_bare_percentages(frame[bare_percentages], schema, row_numbers)
    return frame, schema


def note_case_variants(features: pd.DataFrame, notes: Notes) -> None:
    """Name categories that differ only in case. They stay apart, since case can matter, as in mW and MW."""
    for name, dtype in features.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            spellings = defaultdict(list)
            for text in dtype.categories.tolist():
                spellings[text.casefold()].append(text)
            if example := next((texts for texts in spellings.values() if len(texts) > 1), None):
                notes.add(
                    "Kept apart categories that differ only in case, in {}. If they mean the same, spell "
                    "them alike.",
                    f"{name} ({' / '.join(example[:2])})",
                )


def _to_frame(columns: dict[str, Any], n_rows: int) -> pd.DataFrame:
    if not columns:
        return pd.DataFrame(index=range(n_rows))
    nullable = [name for name, column in columns.items() if column.null_count and column.type == pa.bool_()]
    frame = pa.table(columns).to_pandas(use_threads=False)
    return frame.astype(dict.fromkeys(nullable, "boolean")) if nullable else frame


def _in_unit(durations: pa.ChunkedArray, number_format: NumberFormat) -> pa.ChunkedArray:
    microseconds = durations.cast(pa.duration("us"), safe=False).cast(pa.int64())
    seconds = pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
    return pc.divide(seconds, float(number_format.seconds_per_unit))


def _simplified(column: pa.ChunkedArray, declared_type: ColumnType | None) -> Any:
    """The column in its final type, or as text that is still to be read; None if it is neither."""
    stored = column.type
    if stored == pa.string() or (
        declared_type in (None, "number") and is_number(stored) and stored != pa.float16()
    ):
        return column
    if pa.types.is_nested(stored):
        return None
    if pa.types.is_decimal(stored):
        column = column.cast(pa.string())
        column = column if declared_type == "category" else column.cast(pa.float64())
    elif stored == pa.float16():
        column = column.cast(pa.float32())
    if declared_type in (None, "number") and is_number(column.type):
        return column
    if stored == pa.bool_() and declared_type in (None, "boolean"):
        return column
    if declared_type in (None, "date") and (pa.types.is_timestamp(stored) or pa.types.is_date(stored)):
        return column.cast(pa.timestamp("us"), safe=False)  # Arrow stores UTC, so this only drops the zone
    try:
        return as_text(column)
    except pa.ArrowException:
        return None


def _blank_missing_codes(typed: dict[str, Any], codes: list[float]) -> None:
    for name, column in typed.items():
        if codes and is_number(column.type):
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


def _refuse_bare_percentages(frame: pd.DataFrame, schema: TableSchema, row_numbers: np.ndarray) -> None:
    """Check columns of percentages that came as plain numbers."""
    for name in frame.columns:
        number_format = NumberFormat.of(name, schema)
        values = frame[name].to_numpy(float, na_value=np.nan)
        invalid = np.flatnonzero(number_format.lacks_percent_sign(values))
        if len(invalid):
            raise InputError(
                f"{values[invalid[0]]:g} in column {name!r}, data row {row_numbers[invalid[0]]:,}, does not "
                f"fit a column of {number_format.expected}. Add the sign, or divide by 100."
            )
