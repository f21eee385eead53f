"""Weka's ARFF, with what its header declares: nominal values and date formats. Rows may have weights."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa

from ...data.dates import parse_dates
from ...data.values import name_key, tidy
from ...errors import InputError
from ..arrays import array_of_cells
from ..limits import check_width, rows_per_batch
from ..names import unique_names
from ..notes import Notes
from ..request import Batch, ReadRequest, SourceInfo
from ..sources.files import File
from .text import find_encoding, non_unicode, read_lines

WEIGHT_COLUMN = "instance_weight"

_ATTRIBUTE = r"""(?i)^(@attribute (?:'[^']*'|"[^"]*"|\S+))"""
_DATE_TYPE = re.compile(rf"{_ATTRIBUTE} date\b ?(.*)")
_INTEGER_TYPE = re.compile(rf"{_ATTRIBUTE} integer\b.*")
_WEIGHT = re.compile(r"(?:,\s*|\s+)\{\s*(\d*\.?\d+(?:[eE][+-]?\d+)?)\s*\}\s*$")
# Java's SimpleDateFormat: quoted text, a run of one letter, or any other character.
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|.")
_STRPTIME_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    **dict.fromkeys(["MM", "M"], "%m"),
    **dict.fromkeys(["dd", "d"], "%d"),
    **dict.fromkeys(["DDD", "D"], "%j"),
    "EEEE": "%A",
    **dict.fromkeys(["EEE", "E"], "%a"),
    **dict.fromkeys(["HH", "H"], "%H"),
    **dict.fromkeys(["hh", "h"], "%I"),
    **dict.fromkeys(["aa", "a"], "%p"),
    **dict.fromkeys(["mm", "m"], "%M"),
    **dict.fromkeys(["ss", "s"], "%S"),
    "SSS": "%f",
    **dict.fromkeys(["Z", "X", "XX", "XXX"], "%z"),
    **dict.fromkeys(["z", "zzz"], "%Z"),
}


class _Lines:
    """A file's lines as the parser takes them. What it cannot take is collected on the way."""

    def __init__(self, file: File, encoding: str) -> None:
        self._lines = read_lines(file, encoding)
        self.date_patterns: list[str | None] = []  # one for each attribute
        self.weights: deque[float] = deque()  # one for each row that has not been fetched yet

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            yield self._declaration(line) if line.lstrip().startswith("@") else line
            if line.lstrip().lower().startswith("@data"):
                break
        for line in self._lines:
            if line.strip() and not line.lstrip().startswith("%"):
                weight = _find_weight(line)
                self.weights.append(float(weight[1]) if weight else 1.0)
                yield line[: weight.start()] if weight else line

    def _declaration(self, line: str) -> str:
        """One space after a keyword, dates as strings, and integers as numbers, lest they be truncated."""
        line = " ".join(line.split())
        date = _DATE_TYPE.match(line)
        if line.lower().startswith("@attribute"):
            self.date_patterns.append(_strptime_pattern(date[2]) if date else None)
        return f"{date[1]} string" if date else _INTEGER_TYPE.sub(r"\1 numeric", line)


def read_arff(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    import arff

    encoding = find_encoding(file, request, notes)
    has_weights = any(map(_find_weight, read_lines(file, encoding)))  # The first may be in the last row.
    lines = _Lines(file, encoding)
    content = arff.load(lines, return_type=arff.DENSE_GEN)
    names = unique_names(tidy(name) for name, _ in content["attributes"])
    check_width(len(names), file.name)
    declared = dict(zip(names, (values for _, values in content["attributes"]), strict=True))
    nominal = {name: values for name, values in declared.items() if isinstance(values, list)}
    date_formats = {
        name: pattern
        for name, pattern in zip(names, lines.date_patterns, strict=True)
        if pattern and _is_read_as_declared(name, request)
    }
    source = SourceInfo(
        encoding=non_unicode(encoding),
        label_is_last=True,
        date_formats=date_formats,
        nominal_values=frozenset(tidy(value) for values in nominal.values() for value in values if value),
        weight_column=unique_names([*names, WEIGHT_COLUMN])[-1] if has_weights else None,
    )
    while rows := list(islice(content["data"], rows_per_batch(len(names)))):
        weights = [lines.weights.popleft() for _ in rows]
        # The weights come first, since the last column is the label.
        columns = {source.weight_column: pa.array(weights)} if has_weights else {}
        for name, cells in zip(names, zip(*rows, strict=True), strict=True):
            if name in date_formats:
                columns[name] = _dates(cells, date_formats[name], name, file)
            elif name in nominal:
                columns[name] = array_of_cells(cells).dictionary_encode()
            else:
                columns[name] = array_of_cells(cells)
        yield Batch(pa.table(columns), source)


def _find_weight(line: str) -> re.Match[str] | None:
    """Match the `, {2.5}` at the end of a row."""
    if not line.rstrip().endswith("}") or line.lstrip().startswith(("%", "@")):
        return None
    return _WEIGHT.search(line)


def _strptime_pattern(declared: str) -> str | None:
    """Translate a Java date format. None if there is none, or if strptime lacks one of its fields.

    >>> _strptime_pattern("\\"dd/MM/yyyy'T'HH:mm\\""), _strptime_pattern("yyyy-ww")
    ('%d/%m/%YT%H:%M', None)
    """
    if declared.startswith(("'", '"')):
        declared = declared[1:-1].replace("\\'", "'")
    parts = []
    for field in _JAVA_FIELD.finditer(declared):
        if not field[2]:
            parts.append((field[1] or field[0]).replace("%", "%%"))
        elif field[0] in _STRPTIME_FIELDS:
            parts.append(_STRPTIME_FIELDS[field[0]])
        else:
            return None
    return "".join(parts) or None


def _is_read_as_declared(name: str, request: ReadRequest) -> bool:
    """Return whether neither a setting nor a model asks for another reading of a date attribute."""
    wanted = {**request.schema.column_types, **request.settings.types}
    is_other_type = any(name_key(column) == name_key(name) and to != "date" for column, to in wanted.items())
    return not is_other_type and not request.settings.date_format


def _dates(cells: Sequence[str | None], pattern: str, name: str, file: File) -> pa.Array:
    texts = [cell or "" for cell in cells]
    dates = parse_dates(texts, pattern)
    for text, is_unread in zip(texts, dates.isna(), strict=True):
        if text and is_unread:
            raise InputError(
                f"{text[:60]!r} in column {name!r} of {file.name} does not fit the date format that the file "
                f"declares ({pattern}). Correct it, write ? for no value, or set --date-format."
            )
    return pa.array(dates, pa.timestamp("us"))
