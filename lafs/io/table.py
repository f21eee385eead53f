"""A whole table in memory, before its columns are typed."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, format_names
from .arrays import is_number, is_text, stack
from .context import Context
from .formats.detection import read_tables
from .limits import check_memory, check_width
from .names import fold

_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|average|mean")


def read_table(context: Context) -> pa.Table:
    """All rows, without the totals, footers and unnamed empty columns that exports add."""
    tables: list[pa.Table] = []
    names: dict[str, str] = {}  # by folded name, as files may differ in case
    size = 0
    for table in read_tables(context):
        if tables:
            size += table.get_total_buffer_size()
            check_memory(2 * size, "The part of the table that is read so far")
            if table.column_names != tables[-1].column_names:
                names = names or {fold(name): name for name in tables[0].column_names}
                table = _aligned(table, tables[0].column_names, names, context)
        tables.append(table)
    table = stack(tables)
    check_width(table.num_columns, "The table")
    if context.separator or "sheet" in context.reading:  # what people type, or spreadsheets save
        table = _without_footer(_without_repeated_header(table, context), context)
    empty = [name for name in table.column_names if name in context.unnamed and _is_empty(table[name])]
    if empty and len(empty) < table.num_columns:
        context.note(f"Left out {len(empty):,} empty column{'s' * (len(empty) > 1)} with no name.")
        table = table.drop_columns(empty)
    return table


def _aligned(table: pa.Table, first: list[str], by_folded: dict[str, str], context: Context) -> pa.Table:
    own = set(table.column_names)
    matches = ((name, by_folded.setdefault(fold(name), name)) for name in table.column_names)
    renamed = [name if match in own or name in first else match for name, match in matches]
    differing = sorted(set(first).symmetric_difference(renamed) - context.unnamed)
    if len(differing) > len(set(first).intersection(renamed)):
        raise InputError(
            f"The files are not parts of one table: only some have {format_names(differing)}. "
            "Name one file, or use a pattern such as sales-*.csv."
        )
    if differing:
        context.note("Only some of the files have {}; in the others the values are missing.", *differing)
    return table.rename_columns(renamed)


def _is_empty(column: pa.ChunkedArray) -> bool:
    if is_text(column.type):
        return not pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py()
    return bool(column.null_count == len(column))


def has_data(table: pa.Table) -> np.ndarray:
    """(n,) True for each row with at least one cell."""
    found = np.zeros(len(table), bool)
    for column in table.itercolumns():
        found |= column.is_valid().to_numpy()
        if found.all():
            break
    return found


def _without_repeated_header(table: pa.Table, context: Context) -> pa.Table:
    """Files that were joined end to end keep their headers."""
    named = [name for name in table.column_names if name not in context.unnamed][:5]
    if context.headerless or not named or not all(is_text(table[name].type) for name in named):
        return table
    repeats = np.ones(len(table), bool)
    for name in named:
        if repeats.any():
            repeats &= pc.equal(pc.utf8_trim_whitespace(table[name]), name).fill_null(False).to_numpy()
    if not repeats.any() or not any(map(str.isalpha, "".join(named))):
        return table
    context.note(f"Left out the header where it repeats ({repeats.sum():,} of the rows).")
    return table.filter(~repeats)


def _without_footer(table: pa.Table, context: Context) -> pa.Table:
    for _ in range(5):
        table = table.slice(0, len(np.trim_zeros(has_data(table), "b")))
        if len(table) < 3 or table.num_columns < 2:
            break
        row = ((column, column[-1].as_py()) for column in table.itercolumns())
        (column, text), *others = [(column, cell) for column, cell in row if cell is not None]
        if (
            not isinstance(text, str)
            or not any(map(str.isalpha, text))
            or pc.sum(pc.equal(column, text)).as_py() > 1
        ):
            break
        remark = not others and table.num_columns > 2 and table[0][-1].is_valid and " " in text.strip()
        if not (remark or (_TOTAL.fullmatch(fold(text).rstrip(":")) and _is_summary(others))):
            break
        context.note("Left out the row {} below the table.", text[:60])
        table = table.slice(0, len(table) - 1)
    return table


def _is_summary(cells: list[tuple[pa.ChunkedArray, object]]) -> bool:
    """A row of totals has numbers only, so it is no record that happens to be called Total."""
    return all(is_number(column.type) or not any(map(str.isalpha, str(cell))) for column, cell in cells)
