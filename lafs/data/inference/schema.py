"""Inferring what a `TableSchema` leaves open about a table's columns of text."""

from dataclasses import replace

from ..numbers import CLOCK_UNIT
from ..schema import TableSchema
from .assumptions import Assumptions
from .column_types import infer_date_format, infer_type, infer_unit
from .decimal_mark import infer_decimals
from .text_column import TextColumn

_READINGS = {"%": "12% as 0.12", CLOCK_UNIT: "times as seconds"}


def infer_schema(
    columns: list[TextColumn],
    known: TableSchema,
    notes: Assumptions,
    *,
    separator: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> TableSchema:
    """Return a schema that converts all of these columns.

    A configured `date_format` or `decimal` comes first, then what is `known`. Only the rest is inferred.
    """
    column_types = dict(known.column_types)
    units = dict(known.units)
    date_formats = dict(known.date_formats)
    number_columns = []
    for column in columns:
        name = column.name
        column_types[name] = column.declared_type or infer_type(column, date_format, notes)
        if column_types[name] == "date":
            if found := infer_date_format(column, date_format or date_formats.get(name), notes):
                date_formats[name] = found
        elif column_types[name] == "number" and column.plain_numbers:
            number_columns.append(column)
        elif column_types[name] == "number" and column.numbers:
            number_columns.append(column)
            unit = units.get(name) or infer_unit(column)
            if unit and not column.is_trained:
                units[name] = unit
            if unit:
                reading = _READINGS.get(unit, "numbers without their unit")
                notes.assume(f"{reading} in {{}} (--types)", name)

    schema = replace(known, column_types=column_types, units=units, date_formats=date_formats)
    if not number_columns:
        return schema
    if decimal:
        return replace(schema, decimal=decimal, column_decimals={})
    return infer_decimals(number_columns, schema, separator, notes)
