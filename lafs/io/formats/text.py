"""From a file's bytes to its lines, and from lines to fields."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from ...errors import InputError
from ..context import Context
from ..limits import MAX_LINE_BYTES
from ..sources.files import File
from .layout import Row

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
class Text:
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
            for row in parse_lines(lines(), self.separator):
                if len(taken) > 1:  # only a properly closed quote may span lines
                    list(parse_lines(taken, self.separator, strict=True))
                number += len(taken)
                if not taken[0].startswith(("```", "\x1a")):
                    yield number, row, taken[-1].endswith("\n")
                taken.clear()
        except csv.Error:
            raise InputError(
                f"Line {number + 1:,} of {self.file.name} opens a quote that is not closed, or has a cell of "
                f"over {csv.field_size_limit():,} characters. Mend it, or copy the file again if cut off."
            ) from None


def parse_lines(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
