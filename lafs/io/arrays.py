"""Arrow tables: what every format is turned into before its columns are typed."""

from collections.abc import Sequence
from datetime import time
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def cell_text(cell: Any) -> str:
    """A typed cell as text that reads back as the same value under either decimal mark.

    >>> cell_text(3.0), cell_text(1.234), cell_text(None)
    ('3', '1.2340', '')
    """
    if not isinstance(cell, float | Decimal):
        return "" if cell is None else str(cell)
    text = str(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and 1 <= abs(float(cell)) < 1000 else text


def array_of_cells(cells: Sequence[Any]) -> pa.Array:
    """One type where the cells agree on one, else text."""
    types = set(map(type, cells)) - {type(None)}
    has_zones = types == {time} and any(cell and cell.tzinfo for cell in cells)  # Arrow would drop them.
    if (len(types) <= 1 and not types & {dict, list} and not has_zones) or types == {int, float}:
        try:
            array = pa.array(cells)
            if not isinstance(array.type, pa.BaseExtensionType):
                return array
        except (pa.ArrowException, OverflowError, TypeError):  # the last for an infinite decimal
            pass
    if types <= {dict, list}:
        return pa.nulls(len(cells), pa.list_(pa.null()))  # left out later, like any column of lists
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def table_of_rows(rows: Sequence[Sequence[Any]], names: list[str]) -> pa.Table:
    return pa.table([array_of_cells(cells) for cells in zip(*rows, strict=True)], names)


def is_text(arrow_type: pa.DataType) -> bool:
    return (
        pa.types.is_string(arrow_type)
        or pa.types.is_large_string(arrow_type)
        or pa.types.is_string_view(arrow_type)
    )


def is_number(arrow_type: pa.DataType) -> bool:
    return pa.types.is_floating(arrow_type) or pa.types.is_integer(arrow_type)


def as_text(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_duration(column.type):  # Arrow writes the count of its units
        cells = column.cast(pa.duration("us"), safe=False).to_pylist()
        texts = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
        return pa.chunked_array([texts]) if isinstance(column, pa.ChunkedArray) else texts
    if pa.types.is_floating(column.type):  # Arrow writes a long whole number as 1e+10
        try:
            column = column.cast(pa.int64())
        except pa.ArrowInvalid:
            column = pc.if_else(pc.is_nan(column), None, column)
    return column.cast(pa.string())


def has_data(table: pa.Table) -> np.ndarray:
    """(n,) True for each row with at least one cell."""
    found = np.zeros(len(table), bool)
    for column in table.itercolumns():
        found |= column.is_valid().to_numpy()
        if found.all():
            break
    return found


def blanks_as_nulls(column: Any) -> Any:
    return pc.if_else(pc.equal(column, ""), None, column)


def stack(tables: list[pa.Table]) -> pa.Table:
    """One below the other, by column name. Where a column's types disagree, its values stay the same."""
    if len(tables) == 1:
        return tables[0]
    types: dict[str, set[pa.DataType]] = {}
    for table in tables:
        for name, arrow_type in zip(table.column_names, table.schema.types, strict=True):
            if arrow_type != pa.null():
                types.setdefault(name, set()).add(arrow_type)
    mixed = [name for name, found in types.items() if len(found) > 1]
    if mixed:
        parts = [dict(zip(table.column_names, table.columns, strict=True)) for table in tables]
        for name in mixed:
            holders = [part for part in parts if name in part]
            for part, column in zip(holders, _of_one_type([part[name] for part in holders]), strict=True):
                part[name] = column
        tables = list(map(pa.table, parts))
    return pa.concat_tables(tables, promote_options="default")


def _of_one_type(parts: list[pa.ChunkedArray]) -> list[Any]:
    """Return the parts of a column in Arrow's common type, or as text if there is none that holds them."""
    # The type of a part with no values is its writer's guess.
    parts = [
        pa.chunked_array([pa.nulls(len(part))]) if part.null_count == len(part) else part for part in parts
    ]
    is_categorical = any(pa.types.is_dictionary(part.type) for part in parts)
    parts = [part.cast(part.type.value_type) if pa.types.is_dictionary(part.type) else part for part in parts]
    has_numbers = any(is_number(part.type) or pa.types.is_decimal(part.type) for part in parts)
    try:
        plain = [_promotable(part, has_numbers) for part in parts]
        schemas = [pa.schema({"column": part.type}) for part in plain]
        common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        parts = [_cast(part, common) for part in plain]
    except pa.ArrowException:
        parts = [as_text(part) if is_categorical else _as_readable_text(part) for part in parts]
    return [part.dictionary_encode() for part in parts] if is_categorical else parts


def _promotable(part: pa.ChunkedArray, has_numbers: bool) -> pa.ChunkedArray:
    """Arrow joins neither zones, nor dates with times, nor booleans with numbers."""
    if pa.types.is_timestamp(part.type) or pa.types.is_date(part.type):
        return part.cast(pa.timestamp("us"), safe=False)  # In nanoseconds, 9999 would overflow.
    if pa.types.is_duration(part.type):
        return part.cast(pa.duration("us"), safe=False)
    return part.cast(pa.int8()) if has_numbers and pa.types.is_boolean(part.type) else part


def _cast(part: pa.ChunkedArray, common: pa.DataType) -> pa.ChunkedArray:
    if pa.types.is_floating(common):
        if pa.types.is_decimal(part.type):  # Arrow's direct way misses the nearest float.
            return part.cast(pa.string()).cast(pa.float64())
        return part.cast(pa.float64())
    return part.cast(common)


def _as_readable_text(part: pa.ChunkedArray) -> Any:
    if pa.types.is_floating(part.type) or pa.types.is_decimal(part.type) or pa.types.is_nested(part.type):
        return pa.array([None if cell is None else cell_text(cell) for cell in part.to_pylist()], pa.string())
    return as_text(part)
