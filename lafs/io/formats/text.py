"""From a file's bytes to its lines, and from lines to fields."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import IO

import chardet

from ...errors import InputError
from ..limits import MAX_LINE_BYTES
from ..notes import Notes
from ..request import ReadRequest
from ..sources.files import File
from .layout import Row

BLOCK_BYTES = 1 << 20

WRAPPED_LINE = re.compile(r'"(?P<row>(?:[^"]++|"")*+)"(?P<padding>[,;\t]*)\n?')
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_NON_ASCII_TO_LINE_END = re.compile(rb"[\x80-\xff][^\r\n]*")


def _detect_encoding(sample: bytes, code_page: str = "cp1252") -> str | None:
    """A few words cannot tell one code page from another, so only one is a candidate."""
    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=["utf-8", "utf-16", "utf-32", code_page],
        no_match_encoding=None,
    )
    return found["encoding"] and codecs.lookup(found["encoding"]).name


def preview(head: bytes) -> str:
    """Return a file's first bytes as text that is good enough to tell its format."""
    return head.decode(_detect_encoding(head) or "utf-8", errors="replace").removeprefix("\ufeff")


def find_encoding(file: File, request: ReadRequest, notes: Notes) -> str:
    """Return the configured encoding, or the one that chardet finds."""
    if configured := request.settings.encoding:
        try:
            "".encode(configured)
        except LookupError:
            raise InputError(f"--encoding {configured!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
        return codecs.lookup(configured).name
    encoding = _detect_encoding(_sample(file), request.schema.encoding or "cp1252")
    if encoding is None:
        raise InputError(
            f"{file.name} is not UTF-8, UTF-16 or Windows-1252 text, or has a damaged byte. Set --encoding."
        )
    if non_unicode(encoding):
        notes.assume(f"the encoding {encoding} (--encoding)")
    return encoding


def non_unicode(encoding: str) -> str | None:
    """Return the encoding if a model must remember it, since a file's bytes cannot show it."""
    return None if encoding.startswith("utf") else encoding


def _sample(file: File) -> bytes:
    """Return bytes that end with the first line beyond ASCII.

    Nearly any bytes are valid Windows-1252. So in a longer sample, one damaged byte of UTF-8 would garble
    every accent, instead of being an error that names its line.
    """
    with file.path.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES):
            if not block.isascii() and (found := _NON_ASCII_TO_LINE_END.search(block)):
                return block[: found.end() + -found.end() % 4]  # whole UTF-16 and UTF-32 units
    return b""


def _undecodable(file: File, encoding: str) -> InputError:
    place = "it"
    with suppress(UnicodeError), file.path.open(encoding=encoding, errors="surrogateescape") as stream:
        lines = enumerate(iter(partial(stream.readline, MAX_LINE_BYTES), ""), 1)
        place = next((f"line {number:,}" for number, line in lines if _ESCAPED_BYTE.search(line)), place)
    return InputError(
        f"{file.name} cannot be read as {encoding} text: {place} has a byte of another encoding, "
        "or is cut off. Correct it, or set --encoding."
    )


@contextmanager
def _open_text(file: File, encoding: str) -> Iterator[IO[str]]:
    try:
        with file.path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding) as stream:
            yield stream
    except UnicodeError:
        raise _undecodable(file, encoding) from None


def _read_line(stream: IO[str], file: File) -> str:
    line = stream.readline(MAX_LINE_BYTES)
    if len(line) == MAX_LINE_BYTES:
        raise InputError(f"{file.name} has a line of over {MAX_LINE_BYTES >> 20} MB. Is it a table?")
    return line


def read_lines(file: File, encoding: str) -> Iterator[str]:
    """Yield the lines with their ends, all as "\\n"."""
    with _open_text(file, encoding) as stream:
        while line := _read_line(stream, file):
            yield line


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
        with _open_text(self.file, self.encoding) as stream:
            for _ in range(self.skipped_lines):
                _read_line(stream, self.file)
            while block := (stream.read(n_characters) + _read_line(stream, self.file)).encode():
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
