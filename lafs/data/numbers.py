"""Numbers as people write them: 1.234,5 or $1,234.50 or (20) or 12%.

A time of day or a duration is a number of seconds. A registered model carries a copy of this file.
"""

import re
from typing import NamedTuple

CLOCK_UNIT = "h:mm:ss"  # of times of day and durations, whose values are seconds
SECONDS_PER_UNIT = {
    **dict.fromkeys([CLOCK_UNIT, "s", "sec", "second", "seconds"], 1),
    **dict.fromkeys(["min", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hour", "hours"], 3600),
    **dict.fromkeys(["day", "days"], 86_400),
}

_DAY = 86_400 * 10**6  # microseconds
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
# As clocks, Python, pandas and databases write them: 9:30 PM, 21:30:05+01:00, -1 days +23:00:00.
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d{1,9}) days?,? )?(?P<sign>[+-]?)(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d))?(?:[.,](?P<fraction>\d{1,9}))?(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:Z|UTC|GMT))?"
    # Without seconds, a minus is no offset: 09:00-12:00 is a range.
    r"(?: ?(?P<zone_sign>(?(seconds)[+-]|\+))(?P<zone_hours>0\d|1[0-4])(?::?(?P<zone_minutes>[0-5]\d))?)?",
    re.I,
)
_ISO_DURATION = re.compile(
    r"(?P<sign>-?)P(?=.)(?:(?P<days>-?\d{1,9})D)?(?:T(?=.)(?:(?P<hours>\d{1,9})H)?(?:(?P<minutes>\d{1,9})M)?"
    r"(?:(?P<seconds>\d{1,12})(?:[.,](?P<fraction>\d{1,9}))?S)?)?"
)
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
        if (seconds := parse_seconds(text)) is not None:
            return Number(seconds, seconds, CLOCK_UNIT)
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


def parse_seconds(text: str) -> float | None:
    """Read a duration, or a time of day as the time since midnight, in UTC if it has a zone.

    >>> [parse_seconds(text) for text in ("1:30", "12:01 AM", "00:30:00+01:00", "-1 days +23:59:00", "PT2M")]
    [5400.0, 60.0, 84600.0, -60.0, 120.0]
    """
    if not (found := _CLOCK.fullmatch(text) or _ISO_DURATION.fullmatch(text)):
        return None
    parts = found.groupdict()
    days, hours, minutes, seconds = (
        int(parts[name] or 0) for name in ("days", "hours", "minutes", "seconds")
    )
    if parts["fraction"] and not parts["seconds"]:  # a stopwatch's 1:23.45
        hours, minutes, seconds = 0, hours, minutes
    if half := parts.get("half"):
        if hours > 12:
            return None
        hours = hours % 12 + 12 * (half.lower() == "p")
    if found.re is _ISO_DURATION:  # Its sign covers the days too.
        days, hours = 0, hours + 24 * days
    fraction = int((parts["fraction"] or "").ljust(6, "0")[:6])
    microseconds = (hours * 3600 + minutes * 60 + seconds) * 10**6 + fraction
    microseconds = days * _DAY + (-microseconds if parts["sign"] == "-" else microseconds)
    if zone_sign := parts.get("zone_sign"):
        offset = int(parts["zone_hours"]) * 3600 + int(parts["zone_minutes"] or 0) * 60
        microseconds = (microseconds - int(f"{zone_sign}{offset}") * 10**6) % _DAY
    return microseconds / 1e6


def is_word(unit: str) -> bool:
    return bool(unit) and unit != "%" and not re.fullmatch(_CURRENCY, unit)
