"""From the lines of a delimited file to their fields."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from ...errors import InputError
from ..sources.files import File
from .layout import Row
from .text import open_text, read_line, read_lines

WRAPPED_LINE = re.compile(r'"(?P<row>(?:[^"]++|"")*+)"(?P<padding>[,;\t]*)\n?')


@dataclass(frozen=True)
class DelimitedText:
    """A delimited file from one line on."""

    file: File
    encoding: str
    skipped_lines: int
    separator: str = ","
    width: int = 0  # the table's number of columns, once it is known

    def lines(self) -> Iterator[str]:
        return islice(read_lines(self.file, self.encoding), self.skipped_lines, None)

    def blocks(self, n_characters: int) -> Iterator[bytes]:
        """Yield whole lines as UTF-8, about `n_characters` at a time."""
        with open_text(self.file, self.encoding) as stream:
            for _ in range(self.skipped_lines):
                read_line(stream, self.file)
            while block := (stream.read(n_characters) + read_line(stream, self.file)).encode():
                yield block

    def rows(self) -> Iterator[tuple[int, Row, bool]]:
        """Each row with the number of its last line, and whether that line has its end."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in chain(self.lines(), ["\n"]):  # an open quote runs into the extra line
                taken.append(line)
                yield line

        number = self.skipped_lines
        try:
            for row in parse_lines(lines(), self.separator):
                if len(taken) > 1:  # only a properly closed quote may span lines
                    list(parse_lines(taken, self.separator, strict=True))
                number += len(taken)
                if taken[0].strip("\x1a\n") or not row:  # DOS ends a file with Ctrl-Z
                    yield number, self._unwrapped(taken[0]) or row, taken[-1].endswith("\n")
                taken.clear()
        except csv.Error:
            raise InputError(
                f"Line {number + 1:,} of {self.file.name} opens a quote that is not closed, or has a cell of "
                f"over {csv.field_size_limit():,} characters. Mend it, or copy the file again if cut off."
            ) from None

    def _unwrapped(self, line: str) -> Row | None:
        """Return the fields of a whole row in quotes, as a spreadsheet saves one that it took for a cell."""
        wrapped = WRAPPED_LINE.fullmatch(line) if self.width > 1 else None
        if wrapped is None or self.separator in wrapped["padding"]:
            return None
        fields = next(parse_lines([wrapped["row"].replace('""', '"')], self.separator))
        return fields if len(fields) == self.width else None


def parse_lines(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
