"""From one cell to text, a number or a time.

A registered model carries a copy of this file, so it may import only numpy and pandas.
The stored hashes of training rows depend on `as_text`, `as_number` and `epoch_seconds`: a change of their
results needs a new hash scheme.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

# Pairs of words for (true, false), in lower case.
BOOLEAN_WORD_PAIRS = (("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"))
BOOLEAN_WORDS = {word: word == pair[0] for pair in BOOLEAN_WORD_PAIRS for word in pair}
TRUE_FALSE = {word: BOOLEAN_WORDS[word] for word in ("true", "false")}
YES_NO = {word: BOOLEAN_WORDS[word] for word in ("yes", "no")}

# The years that fit in nanoseconds, in which pandas 2 parses all times and pandas 3 some.
_NANOSECOND_YEARS = range(1679, 2261)
_CYCLE_YEARS = 400  # after which the calendar repeats, with its leap days and weekdays
_CYCLE = np.timedelta64(146_097, "D")
_ZONE = re.compile(r"\d[T ]+\d.*[Z+-]")
_YEAR = re.compile(r"^\d{4}|(?<!\d)\d{4}(?!\d)", re.ASCII)


def tidy(text: str) -> str:
    """One spelling for texts that look the same: composed accents, single spaces, none at the ends."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\0", "").split())


def name_key(text: str) -> str:
    """The form in which names are compared: tidied, and in one case."""
    return tidy(text).casefold()


def as_text(value: Any) -> str:
    """One text for a value, whether it arrives as 7, 7.0 or " 7"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def as_number(text: str) -> float:
    """The number that a text spells. Words for true and false are 1 and 0, and other text is NaN."""
    try:
        return float(BOOLEAN_WORDS.get(text.lower(), text))
    except ValueError:
        return np.nan


def epoch_seconds(dates: Any) -> np.ndarray:
    """From dates or ISO 8601 texts, which are in UTC unless they name a zone. Other text is NaN."""
    return (utc_times(dates) - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def utc_times(dates: Any) -> np.ndarray:
    """Return dates of any dtype, or ISO 8601 texts, as datetime64[us] in UTC. A period becomes its start."""
    dtype = getattr(dates, "dtype", np.dtype(object))
    if isinstance(dtype, pd.PeriodDtype):
        return pd.PeriodIndex(dates).asfreq("us", "start").asi8.view("datetime64[us]")
    if dtype.kind != "M":
        return parse_times(map(str, dates), "ISO8601")
    if isinstance(dtype, pd.ArrowDtype):
        return dates.astype("timestamp[us][pyarrow]").to_numpy(
            "datetime64[us]", na_value=np.datetime64("NaT")
        )
    times = pd.DatetimeIndex(dates)
    return (times.tz_convert(None) if times.tz else times).as_unit("us").to_numpy()


def parse_times(texts: Iterable[str], pandas_format: str) -> np.ndarray:
    """Parse "ISO8601" or "mixed" texts of any year into datetime64[us] in UTC, with NaT for other text.

    >>> parse_times(["9999-12-31 23:59:59.9999999", "0001-01-01", "soon"], "ISO8601").astype(str).tolist()
    ['9999-12-31T23:59:59.999999', '0001-01-01T00:00:00.000000', 'NaT']
    """
    moved = [_in_nanosecond_range(text) for text in texts]
    near_texts = pd.Index([text for text, _ in moved], dtype=object)
    cycles = np.array([n_cycles for _, n_cycles in moved], dtype=np.int64)
    # pandas 2 gives a text without a zone the offset of the text before it, so the two kinds go apart.
    has_zone = np.array([_ZONE.search(text) is not None for text in near_texts], dtype=bool)
    near_times = np.empty(len(near_texts), "datetime64[us]")
    for rows in (has_zone, ~has_zone):
        parsed = pd.to_datetime(near_texts[rows], format=pandas_format, utc=True, errors="coerce")
        near_times[rows] = utc_times(parsed)
    return near_times + cycles * _CYCLE


def _in_nanosecond_range(text: str) -> tuple[str, int]:
    """Return the text with a far year moved near to 2000, and by how many calendar cycles it moved back."""
    year = _YEAR.search(text.partition(":")[0])  # after the colon come the fraction and the zone
    if year is None or int(year[0]) in _NANOSECOND_YEARS:
        return text, 0
    n_cycles = round((int(year[0]) - 2000) / _CYCLE_YEARS)
    near_year = int(year[0]) - n_cycles * _CYCLE_YEARS
    return f"{text[: year.start()]}{near_year}{text[year.end() :]}", n_cycles
