"""From one cell to text, a number or a time.

A registered model carries a copy of this file, so it may import only numpy and pandas.
The stored hashes of training rows depend on `as_text`, `as_number` and `epoch_seconds`: a change of their
results needs a new hash scheme.
"""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

# Pairs of words for (true, false), in lower case.
BOOLEAN_WORD_PAIRS = (("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"))
BOOLEAN_WORDS = {word: word == pair[0] for pair in BOOLEAN_WORD_PAIRS for word in pair}
TRUE_FALSE = {word: BOOLEAN_WORDS[word] for word in ("true", "false")}
YES_NO = {word: BOOLEAN_WORDS[word] for word in ("yes", "no")}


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
    parsed = pd.DatetimeIndex(pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce"))
    ticks = parsed.tz_localize(None).as_unit("us").to_numpy()
    return (ticks - np.datetime64(0, "us")) / np.timedelta64(1, "s")
