"""CSV and its kin. Arrow parses a regular file at once; the csv module takes the rest row by row."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError
from .context import Context
from .files import File
from .layout import HEAD_ROWS, Layout, Row, find_layout, is_value
from .limits import MAX_LINE_BYTES, batch_rows, check_memory
from .names import find_columns

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas", " ": "spaces"}  # ties: the first
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def marked_encoding(head: bytes) -> str | None:
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)


def find_encoding(file: File, context: Context) -> str:
    if encoding := context.settings.encoding:
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
    elif not (encoding := marked_encoding(file.head(4))):
        try:
            with file.path.open(encoding="utf-8", newline="") as text:
                while text.read(1 << 20):
                    pass
            encoding = "utf-8"
        except UnicodeDecodeError:
            encoding = str(context.reading.get("encoding", "cp1252"))
            context.assume(f"the encoding {encoding} (--encoding)")
    if not (name := codecs.lookup(encoding).name).startswith("utf"):
        context.reading["encoding"] = name
    return "utf-8-sig" if name == "utf-8" else name


def read_lines(file: File, encoding: str) -> Iterator[str]:
    """Lines with their ends, all as "\\n"."""
    try:
        with file.path.open(encoding=encoding) as text:
            while line := text.readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    raise InputError(
                        f"{file.name} has a line of over {MAX_LINE_BYTES >> 20} MB. Is it a table?"
                    )
                yield line
    except UnicodeError:
        raise InputError(
            f"{file.name} is not {encoding.removesuffix('-sig')} text, or is cut off. Set --encoding."
        ) from None


@dataclass(frozen=True)
class _Text:
    file: File
    encoding: str
    skipped: int  # lines
    separator: str = ","

    def lines(self) -> Iterator[str]:
        return islice(read_lines(self.file, self.encoding), self.skipped, None)

    def rows(self) -> Iterator[tuple[int, Row, bool]]:
        """Each row with the number of its last line, and whether that line has its end."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in chain(self.lines(), ["\n"]):  # an open quote runs into the extra line
                taken.append(line)
                yield line

        number = self.skipped
        try:
            for row in _parsed(lines(), self.separator):
                if len(taken) > 1:  # only a properly closed quote may span lines
                    list(_parsed(taken, self.separator, strict=True))
                number += len(taken)
                if not taken[0].startswith(("```", "\x1a")):
                    yield number, row, taken[-1].endswith("\n")
                taken.clear()
        except csv.Error:
            raise InputError(
                f"Line {number + 1:,} of {self.file.name} opens a quote that is not closed, or has a cell of "
                f"over {csv.field_size_limit():,} characters. Mend it, or copy the file again if it is cut off."
            ) from None


def _parsed(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def read_delimited(file: File, context: Context) -> Iterator[pa.Table]:
    settings = context.settings
    text = _Text(file, find_encoding(file, context), settings.skip_rows or 0)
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
        lines = size * len(sample) / sum(map(len, sample))
        check_memory(size + 20 * lines * len(layout.names), file.name)
        above = head[layout.start - 1][0] if layout.start else text.skipped
        lengths = {len(row) for _, row, _ in head[layout.start :] if row}
        if len(lengths) == 1 and (table := _read_regular(text, layout.names, above, lengths.pop())):
            yield table
            return
    yield from _read_rows(text, layout, context)


def _guess_separator(lines: list[str]) -> str:
    """The one that gives rows of equal length, and leaves numbers and dates whole."""

    def score(separator: str) -> float:
        try:
            rows = [row for row in _parsed(lines, separator) if any(map(str.strip, row))]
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


def _read_regular(text: _Text, names: list[str], above: int, length: int) -> pa.Table | None:
    """The whole file as text columns, or None if it has anything that the two parsers might read apart."""
    if text.separator == " " or not text.separator.isascii() or length > len(names):
        return None
    if length < len(names) - 1:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.input_stream(str(text.file.path), compression=None),
            pyarrow.csv.ReadOptions(
                column_names=names[:length],
                skip_rows=above,
                encoding=text.encoding.removesuffix("-sig"),
                block_size=max(1 << 22, 4096 * length),
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(delimiter=text.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    if not _has_plain_quotes(text, above + len(table)):
        return None
    return table if length == len(names) else table.append_column(names[-1], pa.nulls(len(table)))


def _has_plain_quotes(text: _Text, lines_read: int) -> bool:
    """No quote is left open, spans lines or follows a space."""
    quotes = lines = 0
    with text.file.path.open(encoding=text.encoding) as stream:
        while block := stream.read(1 << 20) + stream.readline():
            if '"' in block:
                quotes += block.count('"')
                if f'{text.separator} "' in block:
                    return False
            lines += block.count("\n") + (not block.endswith("\n"))
    return not quotes or (quotes % 2 == 0 and lines == lines_read)


def _read_rows(text: _Text, layout: Layout, context: Context) -> Iterator[pa.Table]:
    names = layout.names
    found = find_columns(context.wanted, names).values() if context.streaming else names
    position = {name: at for at, name in enumerate(names)}
    positions = {name: position[name] for name in found}
    rows = _even_rows(text, layout, context)
    while batch := list(islice(rows, batch_rows(len(names)))):
        columns = [pa.array([row[at] for row in batch], pa.string()) for at in positions.values()]
        yield pa.table([pc.if_else(pc.equal(c, ""), None, c) for c in columns], list(positions))


def _even_rows(text: _Text, layout: Layout, context: Context) -> Iterator[Row]:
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
