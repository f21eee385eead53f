"""The texts that stand for a missing value. A registered model carries a copy of this file."""

from collections.abc import Iterable, Sequence

import numpy as np

from .numbers import parse_number

# Missing in any column, unless other texts are configured.
DEFAULT_MISSING = frozenset(
    ["?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "Null", "\\N"]
)
_PLACEHOLDERS = ["", "-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "-nan", "0000-00-00"]
_WORDS = ["n.a.", "none", "nil", "missing", "unknown"]
_SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv"]
# Missing among numbers and dates, where they cannot be a category. Compared in lower case.
MISSING_AMONG_VALUES = frozenset(
    [*map(str.lower, DEFAULT_MISSING), *_PLACEHOLDERS, *_WORDS, *_SPREADSHEET_ERRORS]
)


class MissingTexts:
    """The missing-value texts of one table, given those that were configured.

    Without `by_value`, a code matches other spellings of its number only in a column of numbers.
    """

    def __init__(self, configured: Sequence[str] = (), by_value: bool = True) -> None:
        self.configured = tuple(configured)
        self.in_any_column = frozenset(configured or DEFAULT_MISSING) | {""}
        self.among_values = MISSING_AMONG_VALUES | {text.lower() for text in configured}  # in lower case
        # Numbers such as -999, which are missing however they are written or stored.
        self.codes = [code for code in map(_as_code, configured) if code is not None]
        self._by_value = by_value
        if by_value:
            with np.errstate(over="ignore"):  # A float32 holds -999.9 as -999.9000244.
                narrow = [np.float32(code) for code in self.codes]
            self.codes += [float(code) for code in narrow if float(str(code)) in self.codes]

    @property
    def usual_among_values(self) -> list[str]:
        """`among_values` as they are usually written, for a quick comparison that minds the case."""
        return sorted(MISSING_AMONG_VALUES | DEFAULT_MISSING | self.in_any_column | {"None"})

    def is_code(self, text: str) -> bool:
        """Whether a tidied text spells one of the codes, with either decimal mark."""
        number = parse_number(text) if self.codes and self._by_value else None
        if number is None or number.unit:
            return False
        return number.point in self.codes or number.comma in self.codes

    def without(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that would not be missing among dates or truth values."""
        return [text for text in self.without_placeholders(texts) if not self.is_code(text)]

    def without_placeholders(self, texts: Iterable[str]) -> list[str]:
        """Like `without`, among numbers. There only the decimal mark tells whether 1.000 is the code 1."""
        return [text for text in texts if text.lower() not in self.among_values]


def _as_code(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        number = parse_number(text)
    return number.value(".") if number and not number.unit else None
