"""How a table was read in training, so that prediction reads it in the same way.

A registered model carries a copy of this file.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from .column_types import ColumnType

SCHEMA_VERSION = 2


@dataclass(frozen=True)
class PositionalColumns:
    """The columns c1, c2, ... of a table with no header."""

    width: int
    labels: tuple[str, ...]  # the target's columns, which rows to score may lack


@dataclass(frozen=True)
class NumberRange:
    """The values that a column of numbers had in training."""

    low: float
    high: float
    is_binary: bool = False  # no values but 0 and 1

    @property
    def largest(self) -> float:
        """The largest absolute value."""
        return max(abs(self.low), abs(self.high))


@dataclass(frozen=True)
class TableSchema:
    """What the reader inferred about a table. None, or an absent column, means that it is still open.

    Attributes
    ----------
    column_types : mapping of str to {"number", "boolean", "date", "category"}
        Each column's type. A model stores the types of its features, so they are not in the JSON,
        and they take no part in comparing two schemas.
    missing : tuple of str
        The configured texts for a missing value, in place of the default ones.
    decimal : {".", ","} or None
        The table's decimal mark.
    column_decimals : mapping of str to str
        The decimal mark of each column that differs from the table.
    units : mapping of str to str
        The unit, currency or "%" that a column's numbers carry. Times of day and durations have "h:mm:ss".
    date_formats : mapping of str to str
        Each date column's order ("dmy", "mdy" or "ymd"), strptime pattern or fiscal year ("Y-MAR").
    encoding : str or None
        The text encoding, unless it is a Unicode one.
    sheet : str or None
        The workbook's sheet.
    has_header : bool or None
        Whether the CSV file or the sheet has a header.
    positional_columns : PositionalColumns or None
        The columns of a table with no header.
    header_rows : int or None
        The number of header rows. Training records it only if there are several.
    ranges : mapping of str to NumberRange
        The values of a model's number columns in training. Like `column_types`, the model stores them.
    version : int
        The rules that the table was read by. In version 1, a missing code matched a category only as it was
        written, and a file's periods were pandas' counts since 1970.
    """

    column_types: Mapping[str, ColumnType] = field(default_factory=dict, compare=False)
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    column_decimals: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    date_formats: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    sheet: str | None = None
    has_header: bool | None = None
    positional_columns: PositionalColumns | None = None
    header_rows: int | None = None
    ranges: Mapping[str, NumberRange] = field(default_factory=dict, compare=False)
    version: int = SCHEMA_VERSION

    def decimal_of(self, column: str) -> str | None:
        """Return the decimal mark of one column."""
        return self.column_decimals.get(column, self.decimal)

    def to_json(self) -> dict[str, Any]:
        """Return the form that snapshots and registered versions store as `reading`."""
        headerless = None
        if self.positional_columns:
            headerless = {
                "width": self.positional_columns.width,
                "labels": list(self.positional_columns.labels),
            }
        stored = {
            "version": self.version,
            "encoding": self.encoding,
            "sheet": self.sheet,
            "missing": list(self.missing),
            "units": dict(self.units),
            "dates": dict(self.date_formats),
            "decimals": dict(self.column_decimals),
            "decimal": self.decimal,
            "headerless": headerless,
            "header": self.has_header,
            "header_rows": self.header_rows,
        }
        return {key: value for key, value in stored.items() if value not in (None, [], {})}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "TableSchema":
        """Rebuild a schema from `to_json`'s result. One from a newer LAFS raises InputError."""
        if stored.get("version", SCHEMA_VERSION) > SCHEMA_VERSION:
            raise InputError(
                "This model was trained by a newer version of LAFS. Upgrade to read tables for it."
            )
        positional_columns = None
        if headerless := stored.get("headerless"):
            positional_columns = PositionalColumns(headerless["width"], tuple(headerless["labels"]))
        return cls(
            missing=tuple(stored.get("missing", ())),
            decimal=stored.get("decimal"),
            column_decimals=dict(stored.get("decimals", {})),
            units=dict(stored.get("units", {})),
            date_formats=dict(stored.get("dates", {})),
            encoding=stored.get("encoding"),
            sheet=stored.get("sheet"),
            has_header=stored.get("header"),
            positional_columns=positional_columns,
            header_rows=stored.get("header_rows"),
            version=stored.get("version", 1),
        )
