"""Inferring the type of a column of text, with its unit or its date format."""

import re

from ..cell_formats import BOOLEAN_TEXTS, NumberFormat
from ..column_types import ColumnType
from ..dates import ORDERS, infer_order, is_dotted_month, is_pattern, looks_like_date, parse_dates
from ..numbers import CLOCK_UNIT, is_word, parse_number
from ..row_ids import ID_WORD
from ..values import YES_NO
from .assumptions import Assumptions
from .converters import NumberConverter
from .text_column import TextColumn, UnclearColumnError, iso_dates

MIN_DATE_SHARE = 0.8  # of a column's distinct texts
# A few invalid values among many numbers are an error. More make the column a category.
MAX_INVALID_VALUES = 2
MAX_INVALID_SHARE = 0.1
MIN_DISTINCT_INTEGERS = 13  # fewer may be levels such as 0, 1, 2 and 3+
# A column of numbers in several units is an error too.
MIN_NUMBERS_IN_MIXED_UNITS = 21
MIN_NUMBERS_IN_MAIN_UNIT = 11
FIRST_CELLS = 3

_TRUTH_VALUES = BOOLEAN_TEXTS.keys() - YES_NO.keys()
# V57, E909.1 or 0042T. K, M and B scale a number, and O is a mistyped zero.
_CODE = re.compile(r"(?![OIl]\d)[A-Za-z]{1,3}-?\d[A-Za-z\d.-]*|\d+(?![KMBO]$)[A-Z]\d*")
_PADDED_CODE = re.compile(r"0\d{2,}")
_UNLIKE_CLOCK = re.compile(r"(?![01]\d:|2[0-3]:)\d+:\d\d")


def infer_type(column: TextColumn, date_format: str | None, notes: Assumptions) -> ColumnType:
    """Return the type that a column's texts show. `date_format` is the configured one."""
    if _holds_dotted_months(column):
        notes.assume("months, written like 01.2021, in {} (--types)", column.name)
        return "date"
    if column.plain_numbers or _holds_numbers(column, notes):
        return "number"
    if column.missing.in_any_column.issuperset(column.sample):
        return "number"
    present = column.missing.without(column.sample)
    if present and all(text.lower() in _TRUTH_VALUES for text in present):
        return "boolean"
    return "date" if _mostly_dates(present, date_format) else "category"


def _holds_dotted_months(column: TextColumn) -> bool:
    """A leading zero tells 01.2021 from a number, and so do several months in several years."""
    first = [(text or "").strip() for text in column.cells[:FIRST_CELLS].to_pylist()]
    if not all(map(is_dotted_month, column.missing.without(first))):  # quicker than the distinct texts
        return False
    texts = column.missing.without(column.texts)
    if not texts or not all(map(is_dotted_month, texts)):
        return False
    months, years = map(set, zip(*(text.split(".") for text in texts), strict=True))
    return any(text.startswith("0") for text in texts) or min(len(months), len(years)) > 1


def _holds_numbers(column: TextColumn, notes: Assumptions) -> bool:
    """Whether the column is meant as numbers, even if a few invalid values will make it an error."""
    if not any(map(parse_number, column.sample)):
        return False
    unit = infer_unit(column)
    if unit == CLOCK_UNIT and _mixes_hours_with_minutes(column):
        notes.assume(
            "categories in {}, where a time like 4:13 may be hours or minutes (--types)", column.name
        )
        return False
    number_format = NumberFormat(unit=unit, missing_codes=column.missing.codes)
    invalid = NumberConverter(number_format).find_invalid(column)
    if not invalid:
        return True
    if ID_WORD.search(column.name):
        return False

    n_invalid = len(invalid)
    n_valid = len(column.numbers) - n_invalid
    n_fractions = sum(bool((number.value(".") or 0) % 1) for number in column.numbers.values() if number)
    is_measurement = n_valid >= MIN_DISTINCT_INTEGERS or (n_fractions and n_valid > n_invalid)
    has_few_invalid = n_invalid <= max(MAX_INVALID_VALUES, MAX_INVALID_SHARE * n_valid)
    has_mixed_units = (
        column.unit_counts.total() == len(column.numbers) >= MIN_NUMBERS_IN_MIXED_UNITS
        and n_valid >= MIN_NUMBERS_IN_MAIN_UNIT
        and max(column.unit_counts.values()) > n_valid / 2
    )
    are_codes = not unit and _holds_codes(column, invalid, mostly_fractions=2 * n_fractions > n_valid)
    if ((is_measurement and has_few_invalid) or has_mixed_units) and not are_codes:
        return True
    if n_valid > n_invalid:
        notes.assume("categories in {}, where numbers mix with other text (--types)", column.name)
    return False


def _holds_codes(column: TextColumn, invalid: list[str], mostly_fractions: bool) -> bool:
    """Whether the texts that are no numbers are written like the numbers, as V57 is like 428.

    E01 among 21.5 and 19.25 is not: it is a stray cell among measurements.
    """
    if any(map(_PADDED_CODE.fullmatch, column.numbers)):
        return True
    codes = [text for text in invalid if _CODE.fullmatch(text) and ("." in text or not mostly_fractions)]
    return bool(codes) and 2 * sum(map(bool, map(_CODE.fullmatch, invalid))) >= len(invalid)


def _mixes_hours_with_minutes(column: TextColumn) -> bool:
    """A player writes 4:13 beside 1:02:03. A clock that leaves out zero seconds writes 04:13."""
    has_seconds = any(re.search(r":\d\d[:.]", text) for text in column.numbers)
    return has_seconds and any(map(_UNLIKE_CLOCK.fullmatch, column.numbers))


def infer_unit(column: TextColumn) -> str:
    """Return the commonest unit of a column's numbers, or "" for none."""
    counts = column.unit_counts
    n_codes = sum(map(column.missing.is_code, column.numbers)) if counts[CLOCK_UNIT] else 0
    if 2 * counts[CLOCK_UNIT] > counts[""] - n_codes:
        return CLOCK_UNIT  # Beside it, other units of time are converted.
    unit = max(filter(None, counts), key=counts.__getitem__, default="")
    is_rare_word = is_word(unit) and counts[unit] < max(2, counts[""])
    is_only_unit = column.declared_type is not None and len(counts) == 1
    return "" if is_rare_word and not is_only_unit else unit


def _mostly_dates(texts: list[str], date_format: str | None) -> bool:
    if is_pattern(date_format) and any(re.search(r"\d", text) for text in texts):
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
        raise UnclearColumnError(
            f"{column.locate(ambiguous)} could have the day or the month first.",
            "Set --date-format to dmy or mdy.",
        )
    return order
