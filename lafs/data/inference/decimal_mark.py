"""Inferring the decimal mark. A table's columns share it, so one column can settle another's 1,234."""

from collections import Counter
from dataclasses import replace

import pyarrow.compute as pc

from ...errors import InputError
from ..schema import TableSchema
from .assumptions import Assumptions
from .text_column import TextColumn

_ASSUMED_POINT = "a decimal point, so that 1,234 is over a thousand (--decimal)"
_PROVES_POINT = r"\.(\d\d?|\d{4,})\s*$|(^|-|\d{4})0?\.\d"


def infer_decimals(
    columns: list[TextColumn], known: TableSchema, separator: str | None, notes: Assumptions
) -> TableSchema:
    """Return `known` with the decimal marks of these number columns.

    Raises InputError where a number's value depends on a mark that is not settled, or is contradicted.
    """
    with_points = [column for column in columns if _is_plain_with_points(column)]
    formatted = [column for column in columns if not _is_plain_with_points(column)]
    # A column that is known to have a mark of its own says nothing about the others.
    voters = [column for column in formatted if column.name not in known.column_decimals]
    votes = Counter(column.proven_decimal for column in voters if column.proven_decimal)

    if votes[","] or known.decimal == ",":  # here 1.234 may mean 1234
        formatted += [column for column in with_points if column.ambiguous_number]
    elif not votes and (formatted or separator == ";"):
        if any(map(_proves_point, with_points)):
            votes["."] = 1
        elif separator == ";" and not known.decimal:
            _refuse_ambiguous_points(with_points)
    table_mark = max(votes, key=votes.__getitem__, default=None)
    if table_mark == ",":
        notes.assume("decimal commas (--decimal)")

    if known.decimal:
        for column in formatted:
            _refuse_contradiction(column, known, table_mark)
        return known
    if known.ranges and separator in (None, ","):
        # A model's rows get the point, as in the served model. One row's 0,5 must not change another's 1.234.
        for column in formatted:
            _refuse_contradiction(column, replace(known, decimal="."), table_mark)
            if column.ambiguous_number:
                notes.assume(_ASSUMED_POINT)
        return known
    column_decimals = {}
    for column in formatted:
        if column.proven_decimal and column.proven_decimal != table_mark:
            column_decimals[column.name] = column.proven_decimal
        elif table_mark is None and column.ambiguous_number:
            if "," in column.ambiguous_number and separator != ",":
                raise _ambiguity_error(column)
            notes.assume(_ASSUMED_POINT)
    return replace(known, decimal=table_mark or ".", column_decimals=column_decimals)


def _is_plain_with_points(column: TextColumn) -> bool:
    return column.plain_numbers is not None and column.plain_numbers.decimal == "."


def _proves_point(column: TextColumn) -> bool:
    return bool(pc.any(pc.match_substring_regex(column.cells, _PROVES_POINT)).as_py())


def _refuse_ambiguous_points(columns: list[TextColumn]) -> None:
    """Semicolons come from places that write 1.234 for 1234."""
    for column in columns:
        if column.ambiguous_number:
            raise InputError(
                f"Column {column.name!r} has numbers like 1.234, and nothing in the table shows whether "
                "the point is a decimal mark or separates thousands. Set --decimal to point or comma."
            )


def _refuse_contradiction(column: TextColumn, known: TableSchema, table_mark: str | None) -> None:
    found = column.proven_decimal
    if found is None and column.name not in known.column_decimals:
        found = table_mark
    if found not in (None, known.decimal_of(column.name)) and column.ambiguous_number:
        raise _ambiguity_error(column, ", as other numbers are not written like the earlier ones")


def _ambiguity_error(column: TextColumn, reason: str = "") -> InputError:
    return InputError(
        f"{column.locate(column.ambiguous_number or '')} could have a decimal mark or a thousands "
        f"separator{reason}. Set --decimal to point or comma."
    )
