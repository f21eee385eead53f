"""The quick way to read delimited lines that all have one length: Arrow's parser, a block at a time."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...data.dates import is_dotted_month
from ...data.missing import DEFAULT_MISSING, MISSING_AMONG_VALUES
from ...data.values import name_key
from ..arrays import blanks_as_nulls
from ..request import ReadRequest
from .fields import DelimitedText
from .layout import Row

MIN_BYTES_TO_PARSE_NUMBERS = 1 << 20  # from here on it pays to let Arrow convert numbers as it parses
MIN_BLOCK_CHARACTERS = 4 << 20
BLOCK_CHARACTERS_PER_COLUMN = 4096
MIN_PIECE_BYTES = 1 << 20  # Arrow parses a block in pieces, and is quickest if they fit the cache
MAX_SAMPLE_CELLS = 100_000
MIN_SAMPLE_ROWS = 5

_MISSING = MISSING_AMONG_VALUES | DEFAULT_MISSING | {" ", "None"}
_PLAIN_NUMBERS = re.compile(r"(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?\n)+")
_PROVES_POINT = re.compile(r"(?m)^-?\d+\.(\d\d?|\d{4,})$")


class Block(NamedTuple):
    lines_above: int
    table: pa.Table | None  # None if Arrow cannot read these lines


def parse_blocks(
    text: DelimitedText, names: list[str], first_rows: list[Row], number_columns: Collection[str] = ()
) -> Iterator[Block]:
    """Yield the blocks up to and including the first that Arrow and the csv module might read apart."""
    lines_above = text.skipped_lines
    filled = _filled_columns(text, names, first_rows)
    if not filled:
        yield Block(lines_above, None)
        return
    for lines in text.blocks(max(MIN_BLOCK_CHARACTERS, BLOCK_CHARACTERS_PER_COLUMN * len(names))):
        line_ends = np.frombuffer(lines, np.uint8) == ord("\n")  # several times quicker than bytes.count
        n_lines = int(np.count_nonzero(line_ends)) + (not line_ends[-1])
        table = _parse(lines, text.separator, filled, number_columns)
        if table is None or not _has_plain_quotes(lines, text.separator, len(table) == n_lines):
            yield Block(lines_above, None)
            return
        if len(filled) < len(names):
            table = table.append_column(names[-1], pa.nulls(len(table)))
        yield Block(lines_above, table)
        lines_above += n_lines


def _filled_columns(text: DelimitedText, names: list[str], first_rows: list[Row]) -> list[str]:
    """The columns that every row has: all, or all but the last. Empty if Arrow cannot read the rows."""
    lengths = set(map(len, first_rows))
    is_regular = lengths in ({len(names)}, {len(names) - 1})
    if not is_regular or text.separator == " " or not text.separator.isascii():
        return []
    return names[: lengths.pop()]


def find_number_columns(
    text: DelimitedText, names: list[str], first_rows: list[Row], request: ReadRequest
) -> tuple[set[str], list[str]]:
    """Return the columns whose first rows hold plain numbers, and the missing-value texts among them."""
    settings = request.settings
    names = _filled_columns(text, names, first_rows)
    is_small = text.file.path.stat().st_size < MIN_BYTES_TO_PARSE_NUMBERS or len(names) < 3
    if is_small or settings.decimal == ",":
        return set(), []
    rows = first_rows[: max(MIN_SAMPLE_ROWS, MAX_SAMPLE_CELLS // len(names))]
    sample = "\n".join(map("\n".join, rows))
    has_decimal_point = settings.decimal or text.separator == "," or _PROVES_POINT.search(sample)
    if not has_decimal_point or re.search(r"\d,\d", sample):
        return set(), []
    as_written = {name_key(name) for name in (*settings.types, *request.expected_columns)}
    number_columns: set[str] = set()
    missing_texts: set[str] = set()
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        if name_key(name) in as_written or not request.needs(name):
            continue
        present = [cell for cell in cells if cell not in _MISSING]
        if _PLAIN_NUMBERS.fullmatch("\n".join([*present, ""])) and not all(map(is_dotted_month, present)):
            number_columns.add(name)
            missing_texts |= _MISSING.intersection(cells)
    return number_columns, sorted(missing_texts)


def _parse(
    lines: bytes, separator: str, names: list[str], number_columns: Collection[str]
) -> pa.Table | None:
    column_types = {name: pa.float64() if name in number_columns else pa.string() for name in names}
    piece_bytes = max(MIN_PIECE_BYTES, BLOCK_CHARACTERS_PER_COLUMN * len(names))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(lines),
            pyarrow.csv.ReadOptions(column_names=names, block_size=piece_bytes, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in lines),
            pyarrow.csv.ConvertOptions(
                column_types=column_types,
                null_values=list(_MISSING) if number_columns else [""],
                strings_can_be_null=not number_columns,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if not number_columns:
        return table
    columns = zip(names, table.columns, strict=True)
    return pa.table(
        [column if name in number_columns else blanks_as_nulls(column) for name, column in columns], names
    )


def _has_plain_quotes(lines: bytes, separator: str, has_row_per_line: bool) -> bool:
    """Whether no quote is left open, spans lines or follows a space."""
    if b'"' not in lines:
        return True
    return has_row_per_line and lines.count(b'"') % 2 == 0 and f'{separator} "'.encode() not in lines
