"""Inferring the type of a column of text, with its unit or its date format."""

import re

from ...errors import InputError
from ..cell_formats import NumberFormat
from ..column_types import ColumnType
from ..dates import ORDERS, infer_order, looks_like_date, parse_dates
from ..numbers import is_word, parse_number
from ..values import ID_WORD, TRUE_FALSE
from .assumptions import Assumptions
from .converters import NumberConverter
from .text_column import TextColumn, iso_dates

MIN_DATE_SHARE = 0.8  # of a column's distinct texts
# A few invalid values among many numbers are an error. More make the column a category.
MAX_INVALID_VALUES = 2
MAX_INVALID_SHARE = 0.1
MIN_DISTINCT_INTEGERS = 13  # fewer may be levels such as 0, 1, 2 and 3+
# A column of numbers in several units is an error too.
MIN_NUMBERS_IN_MIXED_UNITS = 21
MIN_NUMBERS_IN_MAIN_UNIT = 11


def infer_type(column: TextColumn, date_format: str | None, notes: Assumptions) -> ColumnType:
    """Return the type that a column's texts show. `date_format` is the configured one."""
    if column.plain_numbers or _holds_numbers(column, notes):
        return "number"
    if column.missing.in_any_column.issuperset(column.sample):
        return "number"
    present = column.missing.without(column.sample)
    if present and all(text.lower() in TRUE_FALSE for text in present):
        return "boolean"
    return "date" if _mostly_dates(present, date_format) else "category"


def _holds_numbers(column: TextColumn, notes: Assumptions) -> bool:
    """Whether the column is meant as numbers, even if a few invalid values will make it an error."""
    if not any(map(parse_number, column.sample)):
        return False
    n_invalid = NumberConverter(NumberFormat(unit=infer_unit(column))).count_invalid(column)
    if not n_invalid:
        return True
    if ID_WORD.search(column.name):
        return False

    n_valid = len(column.numbers) - n_invalid
    has_fractions = any((number.value(".") or 0) % 1 for number in column.numbers.values() if number)
    is_measurement = n_valid >= MIN_DISTINCT_INTEGERS or (has_fractions and n_valid > n_invalid)
    has_few_invalid = n_invalid <= max(MAX_INVALID_VALUES, MAX_INVALID_SHARE * n_valid)
    has_mixed_units = (
        column.unit_counts.total() == len(column.numbers) >= MIN_NUMBERS_IN_MIXED_UNITS
        and n_valid >= MIN_NUMBERS_IN_MAIN_UNIT
        and max(column.unit_counts.values()) > n_valid / 2
    )
    if (is_measurement and has_few_invalid) or has_mixed_units:
        return True
    if n_valid > n_invalid:
        notes.assume("categories in {}, where numbers mix with other text (--types)", column.name)
    return False


def infer_unit(column: TextColumn) -> str:
    """Return the commonest unit of a column's numbers, or "" for none."""
    counts = column.unit_counts
    unit = max(filter(None, counts), key=counts.__getitem__, default="")
    is_rare_word = is_word(unit) and counts[unit] < max(2, counts[""])
    is_only_unit = column.declared_type is not None and len(counts) == 1
    return "" if is_rare_word and not is_only_unit else unit


def _mostly_dates(texts: list[str], date_format: str | None) -> bool:
    is_pattern = date_format is not None and date_format not in ORDERS
    if is_pattern and any(re.search(r"\d", text) for text in texts):
        n_dates = int(parse_dates(texts, date_format).notna().sum())
    else:
        n_dates = sum(map(looks_like_date, texts))
    return n_dates > MIN_DATE_SHARE * len(texts)


def infer_date_format(column: TextColumn, known: str | None, notes: Assumptions) -> str | None:
    """Return the known format, or the order that the dates prove. None if the dates need neither."""
    if known in (None, *ORDERS) and iso_dates(column.distinct) is not None:
        return None
    if known:
        return known
    order, ambiguous = infer_order(column.texts)
    if order:
        notes.assume(f"dates with the {ORDERS[order]} in {{}} (--date-format)", column.name)
    elif ambiguous:
        raise InputError(
            f"{column.locate(ambiguous)} could have the day or the month first. "
            "Set --date-format to dmy or mdy."
        )
    return order
