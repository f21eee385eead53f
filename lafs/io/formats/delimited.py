"""CSV and its kin: finding the separator, and reading row by row what Arrow cannot take at once."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import pyarrow as pa

from ...data.missing import MissingTexts
from ...data.values import name_key
from ...errors import InputError
from ..arrays import blanks_as_nulls
from ..limits import rows_per_batch
from ..notes import Notes
from ..request import Batch, ReadRequest, SourceInfo
from ..sources.files import File
from .arrow_csv import find_number_columns, parse_blocks
from .fields import WRAPPED_LINE, DelimitedText, parse_lines
from .layout import HEAD_ROWS, Layout, Row, find_layout, is_value
from .text import find_encoding, non_unicode

SAMPLE_LINES = 40
MAX_HELD_BYTES = 200_000_000  # The numbers of a larger file are parsed twice, and not held in between.
MIN_SEPARATOR_SCORE = 0.2
SPACE_PENALTY = 0.25  # spaces also occur within values
MIN_VALUE_SHARE_FOR_TWO_WORDS = 0.3  # below it, two words a line are one column of text
MAX_VALUE_LENGTH = 80
MIN_WRAPPED_FIELDS = 3  # two may be one cell, such as "Smith, Ann"

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas", " ": "spaces"}  # ties: the first


def read_delimited(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    text = DelimitedText(file, find_encoding(file, request, notes), request.settings.skip_rows or 0)
    sample = list(islice(text.lines(), SAMPLE_LINES))
    text = _with_separator(text, sample, request, notes)

    head = list(islice(text.rows(), HEAD_ROWS))
    head_cells = [[cell.strip() for cell in row] for _, row, _ in head]
    # An unquoted decimal comma also gives each row one field more than the header.
    may_have_row_names = text.separator != "," or all(line.startswith('"') for line in sample)
    layout = find_layout(head_cells, request, notes, file.name, may_have_row_names)

    n_bytes = file.path.stat().st_size
    n_lines = n_bytes * len(sample) / sum(map(len, sample))
    file.check_fits(request, n_lines, len(layout.names), n_bytes / n_lines)
    source = replace(
        layout.to_source_info(),
        encoding=non_unicode(text.encoding),
        separator=text.separator,
        lacks_final_newline=not re.search(rb"[\r\n\"]\0*$", file.tail(4)),
    )
    text = replace(text, width=len(layout.names))
    if layout.start:
        last_header_line, _, _ = head[layout.start - 1]
        text = replace(text, skipped_lines=last_header_line)
    first_rows = [row for _, row, _ in head[layout.start :] if row]
    yield from _read_body(text, layout, first_rows, source, request, notes)


def _with_separator(
    text: DelimitedText, sample: list[str], request: ReadRequest, notes: Notes
) -> DelimitedText:
    configured = request.settings.separator
    declared = re.fullmatch(r'"?sep=(.)"?\W*', sample[0], re.I) if sample else None
    separator = configured or (declared[1] if declared else None)
    if separator and separator in '"\r\n':
        raise InputError(
            "A quote or a line end cannot be the separator. Set --separator to another character."
        )
    if wrapped := _find_wrapped_table(sample[bool(declared) :], separator, request):
        separator, width = wrapped
        text = replace(text, width=width)
        notes.assume("that a line in quotes is a row, and not one cell")
    separator = separator or _guess_separator(sample)
    if not configured and separator in ";| ":
        notes.assume(f"{_SEPARATORS[separator]} between the fields (--separator)")
    return replace(text, separator=separator, skipped_lines=text.skipped_lines + bool(declared))


def _find_wrapped_table(
    lines: list[str], separator: str | None, request: ReadRequest
) -> tuple[str, int] | None:
    """Return the separator and the width of a table that has whole rows in quotes."""
    matches = list(map(WRAPPED_LINE.fullmatch, lines))
    if not any(matches):
        return None
    bare = [
        found["row"].replace('""', '"') if found else line for found, line in zip(matches, lines, strict=True)
    ]
    guessed = separator or _guess_separator(bare)
    try:
        rows = [next(parse_lines([line], guessed)) for line in bare]
    except csv.Error:
        return None
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    has_wrapped_row = any(
        found and guessed not in found["padding"] and len(row) == width
        for found, row in zip(matches, rows, strict=True)
    )
    if width < 2 or not has_wrapped_row or (guessed == " " and not separator):
        return None
    # One column of addresses splits evenly too, but its name does not.
    expected = set(map(name_key, request.expected_columns))
    has_names = any(len(row) == width and not expected.isdisjoint(map(name_key, row)) for row in rows)
    return (guessed, width) if has_names or len(rows[0]) == width >= MIN_WRAPPED_FIELDS else None


def _read_body(
    text: DelimitedText,
    layout: Layout,
    first_rows: list[Row],
    source: SourceInfo,
    request: ReadRequest,
    notes: Notes,
) -> Iterator[Batch]:
    """Read with Arrow's quick parser as far as the lines are regular, and from there on row by row."""
    names = layout.names
    if not first_rows:  # the header alone still tells the columns
        yield Batch(pa.table({name: pa.array([], pa.string()) for name in names}), source)

    number_columns, missing_texts = find_number_columns(text, names, first_rows, request)
    if number_columns:
        # A column is numbers only if it is so to the end. Otherwise its cells are needed as written.
        parse = partial(parse_blocks, text, names, first_rows, number_columns)
        is_small = request.holds_all_rows or text.file.path.stat().st_size <= MAX_HELD_BYTES
        blocks = list(parse()) if is_small else parse()
        if all(block.table is not None for block in blocks):
            notes.assume_missing(missing_texts, MissingTexts(request.missing))
            source = replace(source, decimal=".")
            if is_small:
                yield Batch(pa.concat_tables(block.table for block in blocks), source)
            else:
                yield from (Batch(block.table, source) for block in parse())
            return
        del blocks

    for block in parse_blocks(text, names, first_rows):
        if block.table is not None:
            yield Batch(block.table, source)
            continue
        rows = _padded_rows(replace(text, skipped_lines=block.lines_above), layout, notes)
        while batch := list(islice(rows, rows_per_batch(len(names)))):
            columns = [pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)]
            yield Batch(pa.table(list(map(blanks_as_nulls, columns)), names), source)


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
        in_values = sum(len(cell) for cell in cells if len(cell) < MAX_VALUE_LENGTH and is_value(cell))
        values = in_values / max(sum(map(len, cells)), 1)
        if length == 1 or (separator == " " and length == 2 and values < MIN_VALUE_SHARE_FOR_TWO_WORDS):
            return 0
        return count / len(rows) + values - SPACE_PENALTY * (separator == " ")

    best = max(_SEPARATORS, key=score)
    return best if score(best) > MIN_SEPARATOR_SCORE else ","


def _padded_rows(text: DelimitedText, layout: Layout, notes: Notes) -> Iterator[Row]:
    """Yield rows of the header's length. Rows of bare separators count only where data follows."""
    name = text.file.name
    width = len(layout.names)
    named = max((at + 1 for at, column in enumerate(layout.names) if column not in layout.unnamed), default=0)
    empty = 0
    short = 0
    first_short = 0
    for number, row, ended in text.rows():
        if not any(map(str.strip, row)):
            empty += len(row) >= named
            continue
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"Line {number:,} of {name} has {len(row):,} fields, but the table has {width:,} columns. "
                f"Put values that contain {text.separator!r} in quotes, or set --separator or --skip-rows."
            )
        if len(row) < named:
            if row == ["```"]:  # the end of a table that was copied from Markdown
                notes.add("Left out the row {} below the table.", *row)
                continue
            if not ended:
                raise InputError(
                    f"{name} looks cut off: its last line, {number:,}, has {len(row):,} of {named:,} fields. "
                    "Copy the file again, or complete or remove that line."
                )
            short += 1
            first_short = first_short or number
        yield from [[""] * width] * empty
        yield row[:width] + [""] * (width - len(row))
        empty = 0
    if short:
        notes.add(
            f"{short:,} of the lines of {name} lack fields, first line {first_short:,}. "
            "Their last columns were read as missing."
        )
