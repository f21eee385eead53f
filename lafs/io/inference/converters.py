"""One converter for each column type. Its attributes are what was inferred, and `convert` replays them."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...data.schema import TableSchema
from ...data.values import TRUE_FALSE, YES_NO
from ..arrays import is_text
from ..notes import Notes
from .dates import ORDERS, iso_dates, parse_dates
from .missing import MISSING_AMONG_VALUES
from .numbers import Number
from .text_column import SAMPLE_SIZE, TextColumn

# Only true and false make a column boolean. One that is declared so may use these too.
_BOOLEAN_TEXTS = TRUE_FALSE | YES_NO | {"1": True, "0": False, "1.0": True, "0.0": False}


@dataclass(frozen=True)
class NumberConverter:
    decimal: str = "."
    unit: str = ""

    def convert(self, column: TextColumn, notes: Notes) -> Any:
        plain = column.plain_numbers
        if plain and (plain.decimal == self.decimal or column.ambiguous_number is None):
            column.missing.note_assumed(plain.missing_texts, notes)
            return plain.values
        if invalid := self.invalid_values(column):
            raise column.invalid_values_error(invalid, f"numbers in {self.unit}" if self.unit else "numbers")
        column.missing.note_assumed([text for text in column.texts if text not in column.numbers], notes)
        numbers = map(column.numbers.get, column.texts)
        return column.to_rows([number and number.value(self.decimal) for number in numbers], pa.float64())

    def invalid_values(self, column: TextColumn) -> list[str]:
        has_percentages = column.unit_counts["%"] > 0
        return [text for text, number in column.numbers.items() if not self._fits(number, has_percentages)]

    def _fits(self, number: Number | None, has_percentages: bool) -> bool:
        if number is None or number.unit not in (self.unit, ""):
            return False
        # Among percentages a bare 12 could mean 12% or 1200%.
        return not (has_percentages and not number.unit and abs(number.value(".") or 0) > 1)


@dataclass(frozen=True)
class BooleanConverter:
    def convert(self, column: TextColumn, notes: Notes) -> Any:
        present = column.missing.without(column.texts)
        if invalid := [text for text in present if text.lower() not in _BOOLEAN_TEXTS]:
            raise column.invalid_values_error(invalid, "true or false")
        return column.to_rows([_BOOLEAN_TEXTS.get(text.lower()) for text in column.texts], pa.bool_())


@dataclass(frozen=True)
class DateConverter:
    date_format: str | None = None  # an order or a strptime pattern; None if no date needs one

    def convert(self, column: TextColumn, notes: Notes) -> Any:
        if self.date_format in (None, *ORDERS):
            quick = iso_dates(column.distinct)
            if quick is not None:
                return quick.take(column.codes)
        dates = parse_dates(column.texts, self.date_format)
        unread = [text for text, is_unread in zip(column.texts, dates.isna(), strict=True) if is_unread]
        if invalid := column.missing.without(unread):
            expected = "dates"
            if self.date_format:
                expected += f" ({ORDERS.get(self.date_format, self.date_format)}; see --date-format)"
            raise column.invalid_values_error(invalid, expected)
        return column.to_rows(dates, pa.timestamp("us"))


@dataclass(frozen=True)
class CategoryConverter:
    def convert(self, column: TextColumn, notes: Notes) -> Any:
        missing = column.missing.in_any_column
        if not column.declared_type:
            column.missing.note_assumed([text for text in column.sample if text in missing], notes)
        is_missing = pc.is_in(column.distinct, pa.array(missing, pa.large_string()))
        categories = column.distinct.filter(pc.invert(is_missing)).unique().sort()
        codes = pc.index_in(column.distinct, categories).take(column.codes)
        return pa.DictionaryArray.from_arrays(codes, categories)


Converter = NumberConverter | BooleanConverter | DateConverter | CategoryConverter


def converter_for(name: str, schema: TableSchema) -> Converter:
    """Return the converter that a schema prescribes for one column of text."""
    match schema.column_types[name]:
        case "number":
            return NumberConverter(schema.decimal_of(name) or ".", schema.units.get(name, ""))
        case "boolean":
            return BooleanConverter()
        case "date":
            return DateConverter(schema.date_formats.get(name))
        case "category":
            return CategoryConverter()


def holds_yes_and_no(cells: pa.ChunkedArray) -> bool:
    """Return whether a column starts with boolean texts only, and has yes or no among them."""
    if not is_text(cells.type):
        return False
    texts = {text.strip().lower() for text in cells.unique()[:SAMPLE_SIZE].to_pylist() if text}
    return not texts.isdisjoint(YES_NO) and texts - MISSING_AMONG_VALUES <= _BOOLEAN_TEXTS.keys()
