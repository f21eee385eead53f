"""What one cell means in a column of each type. Training, `predict` and the served model all ask here.

A registered model carries a copy of this file. No result depends on the other cells of the column.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from .missing import MissingTexts
from .numbers import CLOCK_UNIT, SECONDS_PER_UNIT, Number, is_word, parse_number
from .schema import NumberRange, TableSchema
from .values import BOOLEAN_WORD_PAIRS, TRUE_FALSE, YES_NO

# Only true and false make a column boolean. One that is known to be so may use the others too.
BOOLEAN_TEXTS = TRUE_FALSE | YES_NO | {"1": True, "0": False, "1.0": True, "0.0": False}
MAX_FRACTION_GROWTH = 2  # where training saw over 100%, a bare number may be this many times its largest

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


@dataclass(frozen=True)
class NumberFormat:
    """How the numbers of one column are written."""

    decimal: str = "."
    unit: str = ""
    trained: NumberRange | None = None  # None while the table for training is read
    missing_codes: Sequence[float] = ()

    @classmethod
    def of(cls, name: str, schema: TableSchema) -> "NumberFormat":
        """Return the format that a schema prescribes for one column."""
        codes = MissingTexts(schema.missing).codes if schema.missing else []
        return cls(schema.decimal_of(name) or ".", schema.units.get(name, ""), schema.ranges.get(name), codes)

    @property
    def expected(self) -> str:
        """What the column holds, in words for a message."""
        if self.unit == "%":
            return "percentages, written like 12% or 0.12"
        if self.unit == CLOCK_UNIT:
            return "times or durations, written like 14:30:00"
        return f"numbers in {self.unit}" if self.unit else "numbers"

    @property
    def seconds_per_unit(self) -> int:
        """What a duration's seconds are divided by. A column with no unit of time takes seconds."""
        return SECONDS_PER_UNIT.get(self.unit, 1)

    def read(self, text: str) -> float | None:
        """Return the value of a tidied text that is not missing, or None if it is invalid."""
        return self.value(text, parse_number(text))

    def value(self, text: str, number: Number | None) -> float | None:
        """Like `read`, for a text that has been parsed already."""
        if number is None:
            # A boolean column with missing values is trained on as 0 and 1.
            is_boolean = self.trained is not None and self.trained.is_binary
            truth = BOOLEAN_TEXTS.get(text.lower()) if is_boolean else None
            return None if truth is None else float(truth)
        value = number.value(self.decimal)
        if value is not None and self._is_other_time_unit(number.unit):
            return value * SECONDS_PER_UNIT[number.unit] / self.seconds_per_unit
        if number.unit:
            return value if self._accepts_unit(number.unit) else None
        if self.unit == CLOCK_UNIT and self.trained is None and value and value not in self.missing_codes:
            return None  # Beside 8:30, 8 is hardly seconds.
        return None if self.lacks_percent_sign(value) else value

    def lacks_percent_sign(self, values: Any) -> Any:
        """Return which bare numbers are too large for a fraction. Among percentages, 12 is not 1200%."""
        if self.unit != "%":
            return False
        largest = self.trained.largest if self.trained else 0
        limit = MAX_FRACTION_GROWTH * largest if largest > 1 else 1
        return (np.abs(values) > limit) & ~np.isin(values, self.missing_codes)

    def _is_other_time_unit(self, unit: str) -> bool:
        return unit != self.unit and unit in SECONDS_PER_UNIT and self.unit in SECONDS_PER_UNIT

    def _accepts_unit(self, unit: str) -> bool:
        """A model that learnt from bare numbers takes a currency sign, and 12% if they were fractions."""
        if self.unit or self.trained is None:
            return unit == self.unit
        return self.trained.largest <= 1 if unit == "%" else not is_word(unit)


class CategoryFormat:
    """Finds a text among a column's categories, also after a program has taken it for a number.

    >>> zips = CategoryFormat(["02134", "7", "007"])
    >>> [zips.code(text) for text in ("2134.0", "7.0", "007", "8")]
    [0, 1, 2, None]
    """

    def __init__(self, categories: Sequence[str]) -> None:
        self._codes = {text: code for code, text in enumerate(categories)}

    def code(self, text: str) -> int | None:
        """Return the position of a tidied text's category, or None if it has none."""
        if text in self._codes:
            return self._codes[text]
        if text.lower() in TRUE_FALSE and text.lower() in self._by_meaning:
            return self._only(self._by_meaning[text.lower()], text.capitalize())
        number = _as_decimal(text)
        if number is None or number not in self._by_meaning:
            return None
        shortest = repr(float(number))
        return self._only(self._by_meaning[number], shortest.removesuffix(".0"), shortest)

    def _only(self, candidates: list[str], *usual_texts: str) -> int | None:
        """Of several categories with one meaning, take the one that programs write for it."""
        if len(candidates) > 1:
            candidates = [text for text in usual_texts if text in candidates]
        return self._codes[candidates[0]] if candidates else None

    @cached_property
    def _by_meaning(self) -> dict[Decimal | str, list[str]]:
        """The categories that spell each number, "true" and "false"."""
        found: dict[Decimal | str, list[str]] = {}
        words = {text.lower() for text in self._codes}
        truths: dict[str, Decimal] = {}
        for true_word, false_word in BOOLEAN_WORD_PAIRS:
            if true_word in words and false_word in words:  # Alone, F and N mean other things.
                truths |= {true_word: Decimal(1), false_word: Decimal(0)}
        for text in self._codes:
            number = truths.get(text.lower(), _as_decimal(text))
            if number is not None:
                found.setdefault(number, []).append(text)
            if text.lower() in TRUE_FALSE:
                found.setdefault(text.lower(), []).append(text)
        return found


def _as_decimal(text: str) -> Decimal | None:
    """The exact number that a text spells, since long codes would be equal as floats. True is 1."""
    if text.lower() in TRUE_FALSE:
        return Decimal(TRUE_FALSE[text.lower()])
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else None
