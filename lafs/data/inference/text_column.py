"""A column of text, with the views of it that type inference and conversion share."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ..column_types import ColumnType
from ..missing import MissingTexts
from ..numbers import Number, parse_number
from ..values import TRUE_FALSE, tidy

SAMPLE_SIZE = 200  # values that are tried before a whole column is
MIN_ROWS_TO_TRY_FIRST = 2000  # Arrow is slow to fail on a long column of words
MIN_TEXTS_TO_CHECK_TIDY = 1000  # with fewer, tidying them is quicker than checking the need

_AMBIGUOUS_NUMBER = r"^\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*$"


class UnclearColumnError(InputError):
    """Text that cannot be typed as it stands. The remedy names flags, which a selector does not have."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(self.args)


class PlainNumbers(NamedTuple):
    """A column that Arrow could convert at once, as its numbers have no units or grouping."""

    values: Any
    decimal: str  # the mark that it was read with
    missing_texts: list[str]


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Each view is computed at most once, so a column is not parsed again after its type is inferred."""

    name: str
    cells: Any  # (n,) Arrow text
    declared_type: ColumnType | None  # configured, or known from training
    missing: MissingTexts
    row_numbers: np.ndarray  # (n,) for messages
    header_rows: int | None = None  # of a CSV file or a sheet
    is_trained: bool = False  # whether a model has learnt the column's values

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        encoded = pc.dictionary_encode(self.cells.cast(pa.large_string()))
        return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded

    @property
    def codes(self) -> pa.Array:
        """(n,) positions in `distinct`, null where the cell is."""
        return self._encoded.indices

    @cached_property
    def distinct(self) -> pa.Array:
        """The tidied texts in order of appearance. Tidying may have made some equal."""
        texts = self._encoded.dictionary
        if len(texts) >= MIN_TEXTS_TO_CHECK_TIDY:
            is_tidy = pc.match_substring_regex(texts, r"^[!-~]+( [!-~]+)*$")
            if pc.all(is_tidy).as_py():
                return texts
        return pa.array(map(tidy, texts.to_pylist()), pa.large_string())

    @cached_property
    def texts(self) -> list[str]:
        return self.distinct.to_pylist()

    @cached_property
    def sample(self) -> list[str]:
        """Enough distinct texts to judge the column by."""
        return self.distinct[:SAMPLE_SIZE].to_pylist()

    @cached_property
    def plain_numbers(self) -> PlainNumbers | None:
        if len(self.cells) > MIN_ROWS_TO_TRY_FIRST:
            first = [(text or "").strip() for text in self.cells[:5].to_pylist()]
            if not all(map(parse_number, self.missing.without_placeholders(first))):
                return None
        values = _as_floats(self.cells)
        if values is not None:
            return PlainNumbers(values, ".", [])

        trimmed = pc.utf8_trim_whitespace(self.cells)
        is_missing = pc.is_in(trimmed, _as_array(self.missing))
        present = pc.if_else(is_missing, None, trimmed)
        decimal = "."
        values = _as_floats(present)
        if values is None and _has_only_decimal_commas(present):
            decimal = ","
            values = _as_floats(pc.replace_substring(present, ",", "."))
        if values is None or values.null_count == len(values):
            return None
        return PlainNumbers(values, decimal, pc.unique(trimmed.filter(is_missing)).to_pylist())

    @cached_property
    def numbers(self) -> dict[str, Number | None]:
        """What each text that is not missing means as a number."""
        numbers = {text: parse_number(text) for text in self.missing.without_placeholders(self.texts)}
        if self.declared_type and not self.is_trained:  # --types may ask for true and false as numbers
            for text in numbers:
                if text.lower() in TRUE_FALSE:
                    value = float(TRUE_FALSE[text.lower()])
                    numbers[text] = Number(value, value)
        return numbers

    @cached_property
    def unit_counts(self) -> Counter[str]:
        """How many distinct numbers carry each unit, with "" for none."""
        return Counter(number.unit for number in self.numbers.values() if number)

    @cached_property
    def proven_decimal(self) -> str | None:
        """The decimal mark of the first number that reads one way only."""
        if self.plain_numbers and self.plain_numbers.decimal == ",":
            return ","
        return next((number.mark for number in self.numbers.values() if number and number.mark), None)

    @cached_property
    def ambiguous_number(self) -> str | None:
        """The first text, such as 1,234, whose value depends on the decimal mark."""
        if self.plain_numbers:
            found = self.cells.filter(pc.match_substring_regex(self.cells, _AMBIGUOUS_NUMBER))
            return found[0].as_py().strip() if len(found) else None
        return next((text for text, number in self.numbers.items() if number and number.ambiguous), None)

    def to_rows(self, values: Any, arrow_type: pa.DataType) -> pa.Array:
        """From one value for each distinct text to one for each row."""
        return pa.array(values, arrow_type, from_pandas=True).take(self.codes)

    def locate(self, text: str) -> str:
        """Return the start of a message that names a text, its column and its first row."""
        return f"{text[:60]!r} in column {self.name!r}, data row {self.row_numbers[self._first_row(text)]:,},"

    def invalid_values_error(self, invalid: list[str], expected: str) -> InputError:
        others = f", nor do {len(invalid) - 1:,} other values" if len(invalid) > 1 else ""
        remedy = "Correct it, or name it with --missing if it stands for no value"
        if not self.declared_type:
            remedy += f", or read the column as text with --types {f'{self.name}=category'!r}"
        if self.row_numbers[self._first_row(invalid[0])] == 1 and self.header_rows is not None:
            remedy += f". If that row belongs to the header, set --header-rows {self.header_rows + 1}"
        cause = f"{self.locate(invalid[0])} does not fit a column of {expected}{others}."
        return UnclearColumnError(cause, f"{remedy}.")

    def _first_row(self, text: str) -> int:
        return int(np.argmax(self.codes.fill_null(-1).to_numpy() == self.texts.index(text)))


def iso_dates(texts: pa.Array) -> pa.Array | None:
    """The quick way to times in UTC, if all texts are ISO 8601 and all or none have a zone."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            texts[:10].cast(pa.timestamp("us", zone))  # Arrow is slow to fail on a long array
            return texts.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us"))
    return None


@lru_cache(maxsize=1)  # The columns of a table share it.
def _as_array(missing: MissingTexts) -> pa.Array:
    return pa.array(missing.usual_among_values, pa.string())


def _as_floats(cells: Any) -> Any:
    try:
        return pc.cast(cells, pa.float64())
    except pa.ArrowInvalid:
        return None


def _has_only_decimal_commas(cells: Any) -> bool:
    numbers = map(parse_number, filter(None, set(cells[:SAMPLE_SIZE].to_pylist())))
    proves_comma = any(number and number.mark == "," for number in numbers)
    return proves_comma and not pc.any(pc.match_substring(cells, ".")).as_py()
