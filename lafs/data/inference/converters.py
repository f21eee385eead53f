"""One converter for each column type. Its attributes are what was inferred, and `convert` replays them."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..cell_formats import BOOLEAN_TEXTS, NumberFormat
from ..dates import ORDERS, describe_format, parse_dates
from ..schema import TableSchema
from .assumptions import Assumptions
from .text_column import TextColumn, iso_dates


@dataclass(frozen=True)
class NumberConverter:
    number_format: NumberFormat

    def convert(self, column: TextColumn, notes: Assumptions) -> Any:
        plain = column.plain_numbers
        if plain and (plain.decimal == self.number_format.decimal or column.ambiguous_number is None):
            notes.assume_missing(plain.missing_texts, column.missing)
            return plain.values
        values = self._values(column)
        if invalid := [text for text, value in values.items() if value is None]:
            raise column.invalid_values_error(invalid, self.number_format.expected)
        notes.assume_missing([text for text in column.texts if text not in values], column.missing)
        return column.to_rows(list(map(values.get, column.texts)), pa.float64())

    def find_invalid(self, column: TextColumn) -> list[str]:
        """Return the distinct texts that are neither numbers of this format nor missing."""
        return [text for text, value in self._values(column).items() if value is None]

    def _values(self, column: TextColumn) -> dict[str, float | None]:
        return {text: self.number_format.value(text, number) for text, number in column.numbers.items()}


@dataclass(frozen=True)
class BooleanConverter:
    def convert(self, column: TextColumn, notes: Assumptions) -> Any:
        present = column.missing.without(column.texts)
        if invalid := [text for text in present if text.lower() not in BOOLEAN_TEXTS]:
            raise column.invalid_values_error(invalid, "true or false")
        return column.to_rows([BOOLEAN_TEXTS.get(text.lower()) for text in column.texts], pa.bool_())


@dataclass(frozen=True)
class DateConverter:
    date_format: str | None = None  # an order or a strptime pattern; None if no date needs one

    def convert(self, column: TextColumn, notes: Assumptions) -> Any:
        if self.date_format in (None, *ORDERS):
            quick = iso_dates(column.distinct)
            if quick is not None:
                return quick.take(column.codes)
        dates = parse_dates(column.texts, self.date_format)
        unread = [text for text, is_unread in zip(column.texts, dates.isna(), strict=True) if is_unread]
        if invalid := column.missing.without(unread):
            expected = "dates"
            if self.date_format:
                expected += f" ({describe_format(self.date_format)}; see --date-format)"
            raise column.invalid_values_error(invalid, expected)
        return column.to_rows(dates, pa.timestamp("us"))


@dataclass(frozen=True)
class CategoryConverter:
    def convert(self, column: TextColumn, notes: Assumptions) -> Any:
        missing = column.missing.in_any_column
        if not column.declared_type:
            notes.assume_missing([text for text in column.sample if text in missing], column.missing)
        if column.missing.codes:
            missing = missing.union(filter(column.missing.is_code, column.texts))
        is_missing = pc.is_in(column.distinct, pa.array(missing, pa.large_string()))
        categories = column.distinct.filter(pc.invert(is_missing)).unique().sort()
        codes = pc.index_in(column.distinct, categories).take(column.codes)
        return pa.DictionaryArray.from_arrays(codes, categories)


Converter = NumberConverter | BooleanConverter | DateConverter | CategoryConverter


def converter_for(name: str, schema: TableSchema) -> Converter:
    """Return the converter that a schema prescribes for one column of text."""
    match schema.column_types[name]:
        case "number":
            return NumberConverter(NumberFormat.of(name, schema))
        case "boolean":
            return BooleanConverter()
        case "date":
            return DateConverter(schema.date_formats.get(name))
        case "category":
            return CategoryConverter()
