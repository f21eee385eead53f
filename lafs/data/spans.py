"""Spans of time as the user writes them: a duration such as `20d`, or a plain number."""

import math
import re

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "min": 60, "s": 1}
_UNITS = {"week": "w", "day": "d", "hour": "h", "minute": "min", "second": "s"}
_SPAN = re.compile(r"(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)\s*(w|d|h|min|s|(?:week|day|hour|minute|second)s?)?")


def parse_span(text: str) -> tuple[float, bool]:
    """Return the span's length, and whether it is a duration, whose length is in seconds.

    >>> parse_span("2h"), parse_span("3 days"), parse_span("1.5")
    ((7200.0, True), (259200.0, True), (1.5, False))
    """
    match = _SPAN.fullmatch(text.strip().lower())
    if match is None or not math.isfinite(float(match[1])):
        raise ValueError(
            "write a number of weeks, days, hours, minutes or seconds, such as 12w, 90d, 6h, 30min or 10s, "
            "or a plain number if order_by holds numbers"
        )
    number, unit = float(match[1]), match[2]
    if unit is None:
        return number, False
    return number * _SECONDS[_UNITS.get(unit.removesuffix("s"), unit)], True


def format_span(length: float, is_duration: bool) -> str:
    """Write a span as `parse_span` reads it. A duration is rounded up to a whole number of its unit.

    >>> [format_span(days * 86_400, True) for days in (84, 20, 20.3, 0.25)], format_span(2.5, False)
    (['12w', '20d', '21d', '6h'], '2.5')
    """
    if not is_duration or not length:
        return f"{length:g}"
    if length % _SECONDS["w"] == 0:
        return f"{length // _SECONDS['w']:.0f}w"
    unit = next((unit for unit in ("d", "h", "min") if length >= _SECONDS[unit]), "s")
    return f"{math.ceil(length / _SECONDS[unit])}{unit}"
