"""Arrow tables: what every format is turned into before its columns are typed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def cell_text(cell: Any) -> str:
    """A typed cell as text that reads back as the same value under either decimal mark.

    >>> cell_text(3.0), cell_text(1.234), cell_text(None)
    ('3', '1.2340', '')
    """
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    text = repr(cell).removesuffix(".0")
    return text + "0" if 1 <= abs(cell) < 1000 and text[-4:-3] == "." else text


def array_of_cells(cells: Sequence[Any]) -> pa.Array:
    """One type where the cells agree on one, else text."""
    types = set(map(type, cells)) - {type(None)}
    if (len(types) <= 1 and not types & {dict, list}) or types == {int, float}:
        try:
            array = pa.array(cells)
            if not isinstance(array.type, pa.BaseExtensionType):
                return array
        except (pa.ArrowException, OverflowError):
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
    """One below the other, by column name. A column whose types disagree becomes text."""
    if len(tables) == 1:
        return tables[0]
    types: dict[str, set[pa.DataType]] = {}
    for table in tables:
        for name, arrow_type in zip(table.column_names, table.schema.types, strict=True):
            if arrow_type != pa.null():
                types.setdefault(name, set()).add(arrow_type)
    # The columns whose types disagree, and whether those are all types of number.
    mixed = {name: all(map(is_number, found)) for name, found in types.items() if len(found) > 1}

    def aligned(name: str, column: pa.ChunkedArray) -> Any:
        if name not in mixed:
            return column
        if mixed[name]:
            return column.cast(pa.float64(), safe=False)
        if pa.types.is_floating(column.type) or pa.types.is_nested(column.type):
            return pa.array(map(cell_text, column.to_pylist()), pa.string())
        return as_text(column)

    if mixed:
        tables = [pa.table(list(map(aligned, t.column_names, t.columns)), t.column_names) for t in tables]
    return pa.concat_tables(tables, promote_options="default")
