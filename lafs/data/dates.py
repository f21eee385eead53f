"""Dates in the usual formats. A registered model carries a copy of this file."""

import re
import warnings
from contextlib import suppress
from datetime import date, datetime

import numpy as np
import pandas as pd

from ..errors import InputError
from .values import parse_times, utc_times

MAX_SHORT_YEAR = 68  # a year of two digits above this is in the 1900s, as for strptime
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# The date format of periods whose year ends in another month than December, under pandas' names.
FISCAL_YEARS = {
    f"Y-{name}": month
    for month, name in enumerate("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV".split(), 1)  # noqa: SIM905
}

_TIME = (
    r"(?P<time>(?:,? |T| at )\d{1,2}:\d\d[\d:.,]*(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT|[+-]\d\d:?(?:\d\d)?))?)?"
)
_YEAR_FIRST = re.compile(rf"(\d{{4}})([-/.])(\d\d?)\2(\d\d?){_TIME}")
# ISO 8601 with hours alone, or without separators. These make no column a date, but fit one.
_SHORT_ISO = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d|\d{8}T\d{4,6})(Z|[+-]\d\d(:?\d\d)?)?")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH_NUMBER = r"(?P<month>0?[1-9]|1[0-2])"
_PERIODS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_YEAR}[-/M]{_MONTH_NUMBER}",
        rf"{_MONTH_NUMBER}[-/]{_YEAR}",
        rf"{_YEAR}[-/ ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        rf"{_YEAR}-?W(?P<week>[0-5]\d)(?:-?(?P<weekday>[1-7]))?",
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)/\d{{4}}-\d\d-\d\d",  # a week, as pandas writes it
    )
]
# These are numbers too, so one alone makes no column a date. As a number, 10.2020 loses its last zero.
_NUMERIC_PERIODS = [re.compile(_YEAR), re.compile(rf"{_MONTH_NUMBER}\.(?P<year>(?:19|20)\d\d?)")]
_DOTTED_MONTH = re.compile(rf"{_MONTH_NUMBER}\.{_YEAR}")
# With a short year only slashes or padded fields make a date: 1.2.10 is a version.
_YEAR_LAST = re.compile(
    rf"(?=.*\d{{4}}|\d+/|\d\d\D\d\d\D)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}",
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_WORDED = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}[ /-]?{_MONTH}|{_MONTH}[ /-]{_DAY}),?[ /-]?(?:\d{{4}}|(?<!\d)\d\d)"
    rf"|{_MONTH}[ -]\d{{4}}){_TIME}",
    re.I,
)


def looks_like_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _WORDED, *_PERIODS))


def is_dotted_month(text: str) -> bool:
    """Whether a text may be a month such as 01.2021."""
    return _DOTTED_MONTH.fullmatch(text) is not None


def is_pattern(date_format: str | None) -> bool:
    """Whether a date format is a strptime pattern."""
    return date_format not in (None, *ORDERS, *FISCAL_YEARS)


def infer_order(texts: list[str]) -> tuple[str | None, str | None]:
    """The order of day and month that the texts prove, and a text whose meaning depends on the order."""
    orders = []
    example = None
    for parts in filter(None, map(_YEAR_LAST.fullmatch, texts)):
        first, second = int(parts[1]), int(parts[3])
        if first > 12 or second > 12:
            orders.append("dmy" if first > 12 else "mdy")
        elif parts[2] == ".":  # nobody writes the month first with points
            orders.append("dmy")
        elif first != second:
            example = example or parts[0]
    return (max(sorted(set(orders)), key=orders.count) if orders else None), example


def describe_format(date_format: str | None) -> str:
    """Return an order or a pattern in words for a message."""
    return ORDERS.get(date_format, date_format) if date_format else "such as 2025-01-31"


def parse_dates(texts: list[str], date_format: str | None) -> pd.Series:
    """UTC times without a zone, NaT where a text is no date. `date_format` is an order or a strptime pattern.

    >>> parse_dates(["02/01/2024", "31 Jan 2024 10:00+01:00", "soon"], "dmy").tolist()
    [Timestamp('2024-01-02 00:00:00'), Timestamp('2024-01-31 09:00:00'), NaT]
    """
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    with warnings.catch_warnings(action="ignore"):
        if date_format and is_pattern(date_format):
            dates[:] = _parse_with_pattern(_with_leading_zero(texts, date_format), date_format)
        rewritten = np.array([_unambiguous(text, date_format) for text in texts], dtype=object)
        for fallback in ("ISO8601", "mixed"):
            is_open = np.isnat(dates) & pd.notna(rewritten)
            if is_open.any():
                dates[is_open] = parse_times(rewritten[is_open], fallback)
    return pd.Series(dates)


def _with_leading_zero(texts: list[str], pattern: str) -> list[str]:
    """A date of digits only, such as 01022024, loses its zero where a program takes it for a number."""
    if not re.fullmatch(r"(%[dmyYHMS])+", pattern):
        return texts
    width = len(pattern) + 2 * pattern.count("%Y")
    return [text.zfill(width) if len(text) == width - 1 else text for text in texts]


def _parse_with_pattern(texts: list[str], pattern: str) -> np.ndarray:
    try:
        parsed = pd.to_datetime(pd.Index(texts, dtype=object), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error):
        raise InputError(
            f"--date-format {pattern!r} is not dmy, mdy, ymd or a pattern like %d.%m.%Y."
        ) from None
    dates = utc_times(parsed).copy()
    for position in np.flatnonzero(np.isnat(dates)):  # pandas 2 gives up on years such as 9999
        with suppress(ValueError):
            dates[position] = utc_times([datetime.strptime(texts[position], pattern)])[0]
    return dates


def _unambiguous(text: str, order: str | None) -> str | None:
    """The text in a format that pandas cannot take two ways."""
    if parts := _YEAR_FIRST.fullmatch(text):
        year, month, day = parts[1], parts[3], parts[4]
    elif parts := _YEAR_LAST.fullmatch(text):
        day, month, year = parts[1], parts[3], parts[4]
        if order == "ymd" and len(year) == 2:
            year, day = day, year
        elif order == "mdy":
            day, month = month, day
        elif order != "dmy" and int(day) != int(month):
            return None
        if len(year) < 4:
            century = 19 if int(year) > MAX_SHORT_YEAR else 20
            year = f"{century}{year:0>2}"
    elif parts := next(filter(None, (form.fullmatch(text) for form in (*_PERIODS, *_NUMERIC_PERIODS))), None):
        return _period_start(parts.groupdict(), FISCAL_YEARS.get(order or "", 12))
    else:
        return text if looks_like_date(text) or _SHORT_ISO.fullmatch(text) else None
    time = re.sub(r"^(,? at |, )", " ", parts["time"] or "")
    return f"{year}-{int(month):02}-{int(day):02}{time}" if int(month) <= 12 else None


def _period_start(parts: dict[str, str], last_month: int) -> str | None:
    """The first day of a period, in ISO 8601. A fiscal year is named after the year of its `last_month`."""
    year = int(parts["year"].ljust(4, "0"))
    if "week" in parts:
        with suppress(ValueError):
            return date.fromisocalendar(year, int(parts["week"]), int(parts["weekday"] or 1)).isoformat()
        return None
    if "month" in parts:
        return f"{year}-{int(parts['month']):02}-{parts.get('day', '01')}"
    year, month = divmod(12 * (year - 1) + last_month + 3 * (int(parts.get("quarter", 1)) - 1), 12)
    return f"{year}-{month + 1:02}-01"
