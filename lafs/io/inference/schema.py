"""Inferring what a `TableSchema` leaves open about a table's columns of text."""

from dataclasses import replace

from ...config.data import ReadSettings
from ...data.schema import TableSchema
from ..notes import Notes
from ..request import SourceInfo
from .column_types import infer_date_format, infer_type, infer_unit
from .decimal_mark import infer_decimals
from .text_column import TextColumn


def infer_schema(
    columns: list[TextColumn], known: TableSchema, settings: ReadSettings, source: SourceInfo, notes: Notes
) -> TableSchema:
    """Return a schema that converts all of these columns.

    The settings come first, then what is `known`, and only the rest is inferred from the values.
    """
    column_types = dict(known.column_types)
    units = dict(known.units)
    date_formats = dict(known.date_formats)
    number_columns = []
    for column in columns:
        name = column.name
        column_types[name] = column.declared_type or infer_type(column, settings.date_format, notes)
        if column_types[name] == "date":
            date_format = infer_date_format(column, settings.date_format or date_formats.get(name), notes)
            if date_format:
                date_formats[name] = date_format
        elif column_types[name] == "number" and column.plain_numbers:
            number_columns.append(column)
        elif column_types[name] == "number" and column.numbers:
            number_columns.append(column)
            unit = units.get(name) or infer_unit(column)
            if unit and not column.is_trained:
                units[name] = unit
            if unit:
                reading = "12% as 0.12" if unit == "%" else "numbers without their unit"
                notes.assume(f"{reading} in {{}} (--types)", name)

    schema = replace(
        known,
        column_types=column_types,
        units=units,
        date_formats=date_formats,
        decimal=known.decimal or source.decimal,
    )
    if not number_columns:
        return schema
    if settings.decimal:
        return replace(schema, decimal=settings.decimal, column_decimals={})
    return infer_decimals(number_columns, schema, source.separator, notes)
