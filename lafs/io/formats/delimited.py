"""CSV and its kin: finding the separator, and reading row by row what Arrow cannot take at once."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from ...errors import InputError
from ..arrays import blanks_as_nulls
from ..context import Context
from ..limits import batch_rows, check_memory
from ..names import find_columns
from ..sources.files import File
from .layout import HEAD_ROWS, Layout, Row, find_layout, is_value
from .regular import read_regular
from .text import Text, find_encoding, parse_lines

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas", " ": "spaces"}  # ties: the first


def read_delimited(file: File, context: Context) -> Iterator[pa.Table]:
    settings = context.settings
    text = Text(file, find_encoding(file, context), settings.skip_rows or 0)
    sample = list(islice(text.lines(), 40))
    if declared := sample and re.fullmatch(r'"?sep=(.)"?\W*', sample[0], re.I):
        text = replace(text, skipped=text.skipped + 1)
    separator = settings.separator or (declared[1] if declared else _guess_separator(sample))
    if separator in '"\r\n':
        raise InputError(
            "A quote or a line end cannot be the separator. Set --separator to another character."
        )
    if not settings.separator and separator in ";| ":
        context.assume(f"{_SEPARATORS[separator]} between the fields (--separator)")
    context.separator, text = separator, replace(text, separator=separator)

    head = list(islice(text.rows(), HEAD_ROWS))
    # An unquoted decimal comma also gives each row one field more than the header.
    row_names = separator != "," or all(line.startswith('"') for line in sample)
    layout = find_layout(
        [[cell.strip() for cell in row] for _, row, _ in head], context, file.name, row_names
    )
    if not context.streaming:
        size = file.path.stat().st_size
        context.open_ended = not re.search(rb"[\r\n\"]\0*$", file.tail(4))
        lines = size * len(sample) / sum(map(len, sample))
        check_memory(size + 20 * lines * len(layout.names), file.name)
        above = head[layout.start - 1][0] if layout.start else text.skipped
        body = [row for _, row, _ in head[layout.start :] if row]
        if table := read_regular(text, layout.names, above, body, context):
            yield table
            return
    yield from _read_rows(text, layout, context)


def _guess_separator(lines: list[str]) -> str:
    """The one that gives rows of equal length, and leaves numbers and dates whole."""

    def score(separator: str) -> float:
        try:
            rows = [row for row in parse_lines(lines, separator) if any(map(str.strip, row))]
        except csv.Error:
            return 0
        if not rows:
            return 0
        length, count = Counter(map(len, reversed(rows))).most_common(1)[0]
        cells = [cell.strip() for row in rows[-8:] for cell in row[:100]]
        in_values = sum(len(cell) for cell in cells if len(cell) < 80 and is_value(cell))
        values = in_values / max(sum(map(len, cells)), 1)
        if length == 1 or (separator == " " and length == 2 and values < 0.3):
            return 0
        return count / len(rows) + values - 0.25 * (separator == " ")

    best = max(_SEPARATORS, key=score)
    return best if score(best) > 0.2 else ","


def _read_rows(text: Text, layout: Layout, context: Context) -> Iterator[pa.Table]:
    names = layout.names
    found = find_columns(context.wanted, names).values() if context.streaming else names
    position = {name: at for at, name in enumerate(names)}
    positions = {name: position[name] for name in found}
    rows = _even_rows(text, layout, context)
    while batch := list(islice(rows, batch_rows(len(names)))):
        columns = [pa.array([row[at] for row in batch], pa.string()) for at in positions.values()]
        yield pa.table([blanks_as_nulls(column) for column in columns], list(positions))


def _even_rows(text: Text, layout: Layout, context: Context) -> Iterator[Row]:
    """Rows of the header's length. Rows of bare separators count only where data follows."""
    name, width = text.file.name, len(layout.names)
    named = max(
        (at + 1 for at, column in enumerate(layout.names) if column not in context.unnamed), default=0
    )
    empty = short = first_short = 0
    for number, row, ended in islice(text.rows(), layout.start, None):
        if not any(map(str.strip, row)):
            empty += len(row) >= named
            continue
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"Line {number:,} of {name} has {len(row):,} fields, but the table has {width:,} columns. "
                f"Put values that contain {text.separator!r} in quotes, or set --separator or --skip-rows."
            )
        if len(row) < named:
            if not ended:
                raise InputError(
                    f"{name} looks cut off: its last line, {number:,}, has {len(row):,} of {named:,} fields. "
                    "Copy the file again, or complete or remove that line."
                )
            short, first_short = short + 1, first_short or number
        yield from [[""] * width] * empty
        yield row + [""] * (width - len(row))
        empty = 0
    if short:
        context.note(
            f"{short:,} of the lines of {name} lack fields, first line {first_short:,}. "
            "Their last columns were read as missing."
        )
