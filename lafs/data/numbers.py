"""Numbers as people write them: 1.234,5 or $1,234.50 or (20) or 12%.

A registered model carries a copy of this file.
"""

import re
from typing import NamedTuple

_CURRENCY = r"[A-Z]{0,2}[$¢£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY"
# A lone letter stuck to a number is a code (1A) or a scale (10k) rather than a unit.
_UNIT = r"[^\W\d_]{2,8}[23]?(?:/\w{1,4})?|(?<= )[^\W\d_][23]?(?:/\w{1,4})?|°[CF]?"
_NUMBER = re.compile(
    rf"(?P<sign>[+-]?) ?(?:(?P<before>{_CURRENCY}) ?(?P<inner_sign>-?))?"
    r"(?P<digits>[\d.,' ]{0,60}\d\.?)(?P<exponent>[eE][+-]?\d{1,3})?(?P<last_sign>-?)"
    rf" ?(?P<after>%|{_CURRENCY}|{_UNIT})?"
)
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([, '])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([. '])\d{3}(\2\d{3})*)(,\d+)?")
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\uff0c\uff05\u2019", "---+.,%'")
_NO_GROUPING = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


class Number(NamedTuple):
    """A text's value if the decimal mark is a point and if it is a comma; None where it cannot be."""

    point: float | None
    comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this text proves."""
        if self.point is None:
            return ","
        return "." if self.comma is None else None

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and self.point != self.comma

    def value(self, mark: str) -> float | None:
        return self.point if (self.mark or mark) == "." else self.comma


def parse_number(text: str) -> Number | None:
    """Read one tidied text.

    >>> parse_number("(1.234,5 €)"), parse_number("1,234"), parse_number("3+")
    (Number(point=None, comma=-1234.5, unit='€'), Number(point=1234.0, comma=1.234, unit=''), None)
    """
    text = text.translate(_PLAIN_SIGNS)
    bracketed = text.startswith("(") and text.endswith(")")
    if not (parts := _NUMBER.fullmatch(text[1:-1] if bracketed else text)):
        infinite = text.lower().lstrip("+-") in ("inf", "infinity", "∞")
        return Number(float("inf"), float("inf")) if infinite else None
    minuses = [parts["sign"], parts["inner_sign"], parts["last_sign"]].count("-") + bracketed
    unit = (parts["before"] or "") + (parts["after"] or "")
    exponent = int((parts["exponent"] or "e0")[1:]) - 2 * (unit == "%")
    if minuses > 1:
        return None

    def value(mark: str, pattern: re.Pattern[str]) -> float | None:
        if not pattern.fullmatch(parts["digits"]):
            return None
        return float(f"{'-' * minuses}{parts['digits'].translate(_NO_GROUPING[mark])}e{exponent}")

    point = value(".", _WITH_POINT)
    comma = value(",", _WITH_COMMA)
    return None if point is None and comma is None else Number(point, comma, unit)


def is_word(unit: str) -> bool:
    return bool(unit) and unit != "%" and not re.fullmatch(_CURRENCY, unit)
