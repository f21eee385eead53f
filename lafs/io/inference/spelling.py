"""Turning columns of text into numbers, truth values, dates or categories."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.column_types import ColumnType
from ...errors import InputError
from ..context import Context
from ..names import ID_WORD
from .cells import BOOLEANS, GAPS, MISSING, PROBE, Cells
from .dates import ORDERS, iso_dates, looks_like_date, order_shown, parse_dates
from .numbers import Number, is_word, parse_number

_AMBIGUOUS_POINT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"


class TextColumns:
    """The text columns of one table. They are read together because they share a decimal mark."""

    def __init__(self, context: Context, row_numbers: np.ndarray) -> None:
        self.context, self.reading, self.row_numbers = context, context.reading, row_numbers
        self.told = context.settings.missing or self.reading.get("missing", [])
        if self.told:
            self.reading["missing"] = list(self.told)
        self.missing = frozenset(self.told or MISSING) | {""}
        self.gaps = GAPS | {text.lower() for text in self.told}
        self._missing_array = pa.array(self.missing, pa.large_string())
        self._gap_array = pa.array(sorted(GAPS | MISSING | self.missing | {"None"}), pa.string())

    def convert(self, columns: dict[str, Any], kinds: dict[str, ColumnType]) -> dict[str, Any]:
        """Arrow arrays by name. A column that is not in `kinds` gets the kind that its cells show."""
        typed: dict[str, Any] = {}
        plain: dict[str, str] = {}  # numbers that Arrow could read, with the mark it took
        spelled: dict[str, tuple[Cells, list[Number | None]]] = {}
        for name, column in columns.items():
            kind = kinds.get(name)
            if kind in (None, "number") and (quick := self._plain_numbers(column)):
                typed[name], plain[name] = quick
                continue
            cells = Cells.of(column)
            if kind in (None, "number") and (numbers := self._numbers(name, cells, kind)):
                spelled[name] = cells, numbers
            else:
                typed[name] = self._other(name, cells, kind)

        marks = {name: _mark_shown(numbers) for name, (_, numbers) in spelled.items()}
        shown = Counter(filter(None, marks.values())) + Counter(m for m in plain.values() if m == ",")
        pointed = [name for name, mark in plain.items() if mark == "."]
        if shown[","] or "," in (self.context.settings.decimal, self.reading.get("decimal")):
            for name in pointed:  # here 1.234 may mean 1234
                if pc.any(pc.match_substring_regex(columns[name], _AMBIGUOUS_POINT)).as_py():
                    cells = Cells.of(columns[name])
                    spelled[name] = cells, self._numbers(name, cells, "number") or []
                    marks[name] = _mark_shown(spelled[name][1])
        elif not shown and (spelled or self.context.separator == ";"):
            shown["."] = any(_proves_point(columns[name]) for name in pointed)
            if not shown["."] and self.context.separator == ";":
                self._doubt_points({name: columns[name] for name in pointed})
        table_mark = max(shown, key=shown.__getitem__) if shown.total() else None
        if table_mark == "," and not self.context.settings.decimal:
            self.context.assume("decimal commas (--decimal)")
        for name, (cells, numbers) in spelled.items():
            mark = self._mark(name, cells, numbers, marks[name], table_mark)
            typed[name] = cells.spread([number and number.value(mark) for number in numbers], pa.float64())
        if plain or spelled:
            self.reading.setdefault("decimal", self.context.settings.decimal or table_mark or ".")
        return typed

    def _plain_numbers(self, column: Any) -> tuple[Any, str] | None:
        """The quick way, for numbers with no signs or grouping."""
        if len(column) > 10 * PROBE and not self._starts_with_numbers(column):
            return None
        if (numbers := _cast(column)) is not None:
            return numbers, "."
        column = pc.utf8_trim_whitespace(column)
        is_gap = pc.is_in(column, self._gap_array)
        filled, mark = pc.if_else(is_gap, None, column), "."
        if (numbers := _cast(filled)) is None:
            first = filled[:PROBE].to_pylist()
            if not any((number := parse_number(text)) and number.mark == "," for text in filter(None, first)):
                return None
            told = self.context.settings.decimal or self.reading.get("decimal")
            if told == "." or pc.any(pc.match_substring(filled, ".")).as_py():
                return None
            numbers, mark = _cast(pc.replace_substring(filled, ",", ".")), ","
        if numbers is None or numbers.null_count == len(numbers):
            return None
        if pc.any(is_gap).as_py():
            self.context.assume_missing(pc.unique(column.filter(is_gap)).to_pylist())
        return numbers, mark

    def _starts_with_numbers(self, column: Any) -> bool:
        """Arrow is slow to fail on a long column of words."""
        return all(map(parse_number, self._filled([(text or "").strip() for text in column[:5].to_pylist()])))

    def _numbers(self, name: str, cells: Cells, kind: ColumnType | None) -> list[Number | None] | None:
        """A number for each distinct text, or None if this is no column of numbers."""
        if kind is None and not any(map(parse_number, cells.probe)):
            return None
        parsed = {text: parse_number(text) for text in cells.texts if text.lower() not in self.gaps}
        if kind:  # a truth value with gaps is kept as a number
            truths = {text: float(BOOLEANS[text.lower()]) for text in parsed if text.lower() in BOOLEANS}
            parsed |= {text: Number(truth, truth) for text, truth in truths.items()}
        units = Counter(number.unit for number in parsed.values() if number)
        unit = max(filter(None, units), key=units.__getitem__, default="")
        if is_word(unit) and units[unit] < max(2, units[""]) and not (kind and len(units) == 1):
            unit = ""
        unit = self.reading.get("units", {}).get(name, unit)

        def fits(number: Number | None) -> bool:
            if number is None or number.unit not in (unit, ""):
                return False
            # Among percentages a bare 12 could mean 12% or 1200%.
            return not (units["%"] and not number.unit and abs(number.value(".") or 0) > 1)

        strays = [text for text, number in parsed.items() if not fits(number)]
        good = len(parsed) - len(strays)
        if strays and not kind and ID_WORD.search(name):
            return None
        if strays:
            fractional = any((number.value(".") or 0) % 1 for number in parsed.values() if number)
            few = len(strays) <= max(2, good // 10) and (good > 12 or (fractional and good > len(strays)))
            if (
                kind
                or few
                or (units.total() == len(parsed) > 20 and units.most_common(1)[0][1] > good / 2 > 5)
            ):
                raise self._stray(name, cells, strays, f"numbers{f' in {unit}' if unit else ''}", kind)
            if good > len(strays):
                self.context.assume("categories in {}, where numbers mix with other text (--types)", name)
            return None
        if unit:
            self.reading.setdefault("units", {})[name] = unit
            what = "12% as 0.12" if unit == "%" else "numbers without their unit"
            self.context.assume(f"{what} in {{}} (--types)", name)
        self.context.assume_missing([text for text in cells.texts if text not in parsed])
        return [parsed.get(text) for text in cells.texts]

    def _mark(
        self, name: str, cells: Cells, numbers: list[Number | None], own: str | None, table_mark: str | None
    ) -> str:
        """The decimal mark for texts such as 1,234, which are numbers under either."""
        if told := self.context.settings.decimal:
            return told
        shown = own or table_mark
        known = self.reading.get("decimals", {}).get(name) or self.reading.get("decimal")
        if own and not known and own != table_mark:
            self.reading.setdefault("decimals", {})[name] = own
        doubtful = (
            text for text, number in zip(cells.texts, numbers, strict=True) if number and number.ambiguous
        )
        if (example := next(doubtful, None)) is None:
            return "."
        if known and (shown in (None, known) or (not own and name in self.reading.get("decimals", {}))):
            return str(known)
        if shown and not known:
            return shown
        if not known and ("," not in example or self.context.separator == ","):
            self.context.assume("a decimal point, so that 1,234 is over a thousand (--decimal)")
            return "."
        raise InputError(
            f"{self._place(name, cells, example)} could have a decimal mark or a thousands separator"
            f"{', as other numbers are not written like the earlier ones' if known else ''}. "
            "Set --decimal to point or comma."
        )

    def _doubt_points(self, columns: dict[str, Any]) -> None:
        """Semicolons come from places that write 1.234 for 1234."""
        if not (self.context.settings.decimal or "decimal" in self.reading):
            for name, column in columns.items():
                if pc.any(pc.match_substring_regex(column, _AMBIGUOUS_POINT)).as_py():
                    raise InputError(
                        f"Column {name!r} has numbers like 1.234, and nothing in the table shows whether "
                        "the point is a decimal mark or separates thousands. Set --decimal to point or comma."
                    )

    def _other(self, name: str, cells: Cells, kind: ColumnType | None) -> Any:
        if kind != "category":
            probe = self._filled(cells.probe)
            if kind == "number" or (kind is None and self.missing.issuperset(cells.probe)):
                return pa.nulls(len(cells.codes), pa.float64())
            if kind == "boolean" or (kind is None and probe and all(t.lower() in BOOLEANS for t in probe)):
                truths = [_TRUTHS.get(text.lower()) for text in cells.texts]
                self._require(name, cells, [truth is not None for truth in truths], "true or false", kind)
                return cells.spread(truths, pa.bool_())
            if kind == "date" or self._mostly_dates(probe):
                return self._dates(name, cells, kind)
        if kind is None:
            self.context.assume_missing([text for text in cells.probe if text in self.missing])
        return cells.as_categories(self._missing_array)

    def _filled(self, texts: list[str]) -> list[str]:
        return [text for text in texts if text.lower() not in self.gaps]

    def _mostly_dates(self, probe: list[str]) -> bool:
        form = self.context.settings.date_format
        dates = sum(map(looks_like_date, probe))
        if form and form not in ORDERS and any(re.search(r"\d", text) for text in probe):
            dates = int(parse_dates(probe, form).notna().sum())
        return dates > 0.8 * len(probe)

    def _dates(self, name: str, cells: Cells, kind: ColumnType | None) -> Any:
        form = self.context.settings.date_format or self.reading.get("dates", {}).get(name)
        if (not form or form in ORDERS) and (plain := iso_dates(cells.distinct)) is not None:
            return plain.take(cells.codes)
        if not form:
            form, example = order_shown(cells.texts)
            if example and not form:
                raise InputError(
                    f"{self._place(name, cells, example)} could have the day or the month first. "
                    "Set --date-format to dmy or mdy."
                )
            if form:
                self.context.assume(f"dates with the {ORDERS[form]} in {{}} (--date-format)", name)
        if form:
            self.reading.setdefault("dates", {})[name] = form
        dates = parse_dates(cells.texts, form)
        what = f"dates ({ORDERS.get(form, form)}; see --date-format)" if form else "dates"
        self._require(name, cells, dates.notna(), what, kind)
        return cells.spread(dates, pa.timestamp("us"))

    def _require(
        self, name: str, cells: Cells, fits: Iterable[bool], what: str, kind: ColumnType | None
    ) -> None:
        if strays := self._filled([text for text, fit in zip(cells.texts, fits, strict=True) if not fit]):
            raise self._stray(name, cells, strays, what, kind)

    def _stray(
        self, name: str, cells: Cells, strays: list[str], what: str, kind: ColumnType | None
    ) -> InputError:
        others = f", nor do {len(strays) - 1:,} other values" if len(strays) > 1 else ""
        as_category = "" if kind else f", or read the column as text with --types {f'{name}=category'!r}"
        if self.context.headerless and cells.first_row(strays[0]) == 0:
            as_category += ". If that row is the header, set --header-rows 1"
        return InputError(
            f"{self._place(name, cells, strays[0])} does not fit a column of {what}{others}. "
            f"Correct it, or name it with --missing if it stands for no value{as_category}."
        )

    def _place(self, name: str, cells: Cells, text: str) -> str:
        return f"{text[:60]!r} in column {name!r}, data row {self.row_numbers[cells.first_row(text)]:,},"


_TRUTHS = BOOLEANS | {"1": True, "0": False, "1.0": True, "0.0": False, "yes": True, "no": False}


def _cast(column: Any) -> Any:
    try:
        return pc.cast(column, pa.float64())
    except pa.ArrowInvalid:
        return None


def _mark_shown(numbers: list[Number | None]) -> str | None:
    return next((number.mark for number in numbers if number and number.mark), None)


def _proves_point(column: Any) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, r"\.(\d\d?|\d{4,})\s*$|(^|-|\d{4})0?\.\d")).as_py())
