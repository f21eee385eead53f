"""The texts that stand for a missing value. A registered model carries a copy of this file."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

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
    """The missing-value texts of one table, given those that were configured."""

    def __init__(self, configured: Sequence[str] = ()) -> None:
        self.configured = tuple(configured)
        self.in_any_column = frozenset(configured or DEFAULT_MISSING) | {""}
        self.among_values = MISSING_AMONG_VALUES | {text.lower() for text in configured}  # in lower case
        self.codes: list[float] = []  # such as -999, which is missing however it is written or stored
        for text in configured:
            with suppress(ValueError):
                self.codes.append(float(text))

    @property
    def usual_among_values(self) -> list[str]:
        """`among_values` as they are usually written, for a quick comparison that minds the case."""
        return sorted(MISSING_AMONG_VALUES | DEFAULT_MISSING | self.in_any_column | {"None"})

    def without(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that would not be missing among numbers or dates."""
        return [text for text in texts if text.lower() not in self.among_values]
