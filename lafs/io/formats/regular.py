"""The quick way to read a delimited file whose rows all have one length: Arrow's parser."""

import re

import pyarrow as pa
import pyarrow.csv

from ..arrays import blanks_as_nulls
from ..context import Context
from ..inference.cells import GAPS, MISSING
from ..names import fold
from .layout import Row
from .text import Text

LARGE_BYTES = 1 << 20  # from here on it pays to let Arrow convert the numbers as it parses

_GAPS = GAPS | MISSING | {" ", "None"}
_PLAIN_NUMBERS = re.compile(r"(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?\n)+")


def read_regular(
    text: Text, names: list[str], above: int, body: list[Row], context: Context
) -> pa.Table | None:
    """The whole file, or None if it has anything that Arrow and the csv module might read apart.

    `above` counts the lines before the data, and `body` holds the first rows of data.
    """
    lengths = set(map(len, body))
    if (
        text.separator == " "
        or not text.separator.isascii()
        or lengths not in ({len(names)}, {len(names) - 1})
    ):
        return None
    filled = names[: lengths.pop()]
    numeric, gaps = _numeric_columns(text, filled, body, context)
    table = _parse(text, filled, above, numeric) if numeric else None
    if table is not None:
        context.reading.setdefault("decimal", ".")
        context.assume_missing(gaps)
    elif (table := _parse(text, filled, above, set())) is None:
        return None
    if not _has_plain_quotes(text, above + len(table)):
        return None
    return table if filled == names else table.append_column(names[-1], pa.nulls(len(table)))


def _numeric_columns(
    text: Text, names: list[str], body: list[Row], context: Context
) -> tuple[set[str], list[str]]:
    """The columns whose first rows hold plain numbers, and the texts that stand for gaps among them."""
    settings = context.settings
    if text.file.path.stat().st_size < LARGE_BYTES or len(names) < 3 or settings.decimal == ",":
        return set(), []
    rows = body[: max(5, 100_000 // len(names))]
    sample = "\n".join(map("\n".join, rows))
    shows_point = (
        settings.decimal or text.separator == "," or re.search(r"(?m)^-?\d+\.(\d\d?|\d{4,})$", sample)
    )
    if not shows_point or re.search(r"\d,\d", sample):
        return set(), []
    as_written = {fold(name) for name in (*settings.types, *context.wanted)}
    numeric, gaps = set(), set[str]()
    for name, cells in zip(names, zip(*rows, strict=True), strict=True):
        numbers = "".join(f"{cell}\n" for cell in cells if cell not in _GAPS)
        if _PLAIN_NUMBERS.fullmatch(numbers) and fold(name) not in as_written:
            numeric.add(name)
            gaps |= _GAPS.intersection(cells)
    return numeric, sorted(gaps)


def _parse(text: Text, names: list[str], above: int, numeric: set[str]) -> pa.Table | None:
    try:
        table = pyarrow.csv.read_csv(
            pa.input_stream(str(text.file.path), compression=None),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=above,
                encoding=text.encoding.removesuffix("-sig"),
                block_size=max(1 << 20, 4096 * len(names)),
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(delimiter=text.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types={name: pa.float64() if name in numeric else pa.string() for name in names},
                null_values=list(_GAPS) if numeric else [""],
                strings_can_be_null=not numeric,
            ),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    if not numeric:
        return table
    columns = zip(names, table.columns, strict=True)
    return pa.table(
        [column if name in numeric else blanks_as_nulls(column) for name, column in columns], names
    )


def _has_plain_quotes(text: Text, lines_read: int) -> bool:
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
