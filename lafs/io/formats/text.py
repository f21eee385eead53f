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

from charset_normalizer import from_bytes

from ...errors import InputError
from ..limits import MAX_LINE_BYTES
from ..notes import Notes
from ..request import ReadRequest
from ..sources.files import File
from .layout import Row

SAMPLE_BYTES = 1 << 20
MIN_UTF8_SHARE = 0.1  # of the characters beyond ASCII, for a file to count as damaged UTF-8

WRAPPED_LINE = re.compile(r'"(?P<row>(?:[^"]++|"")*+)"(?P<padding>[,;\t]*)\n?')
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def _detect_encoding(sample: bytes, legacy_encoding: str = "cp1252") -> str | None:
    """Return the codec's name for the first of the candidate encodings that fits, or None."""
    candidates = ["utf_8", "utf_16", "utf_32", legacy_encoding]
    matches = from_bytes(
        sample + b"\0" * (len(sample) % 2),  # a sample may end within a UTF-16 character
        cp_isolation=candidates,
        threshold=float("inf"),  # a table is no prose, so its symbols must not count as noise
        preemptive_behaviour=False,
    )
    # The library's own ranking is for prose too: it takes the UTF-8 for "12,5 €" as Windows-1252.
    fitting = {codecs.lookup(name).name for match in matches for name in match.could_be_from_charset}
    in_order = [codecs.lookup(name).name for name in candidates]
    return min(fitting, key=in_order.index, default=None)


def preview(head: bytes) -> str:
    """Return a file's first bytes as text that is good enough to tell its format."""
    return head.decode(_detect_encoding(head) or "utf-8", errors="replace").removeprefix("\ufeff")


def find_encoding(file: File, request: ReadRequest, notes: Notes) -> str:
    """Return the configured encoding, or the one detected in the first lines that are not plain ASCII."""
    if configured := request.settings.encoding:
        try:
            "".encode(configured)
        except LookupError:
            raise InputError(f"--encoding {configured!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
        return codecs.lookup(configured).name
    sample = next(_non_ascii_blocks(file), b"")
    encoding = _detect_encoding(sample, request.schema.encoding or "cp1252")
    if encoding is None:
        raise InputError(
            f"{file.name} is not UTF-8, UTF-16 or Windows-1252 text, or has a damaged byte. Set --encoding."
        )
    if non_unicode(encoding):
        if encoding == "cp1252":
            _refuse_damaged_utf8(file)
        notes.assume(f"the encoding {encoding} (--encoding)")
    return encoding


def non_unicode(encoding: str) -> str | None:
    """Return the encoding if a model must remember it, since a file's bytes cannot show it."""
    return None if encoding.startswith("utf") else encoding


def _non_ascii_blocks(file: File) -> Iterator[bytes]:
    with file.path.open("rb") as stream:
        while block := stream.read(SAMPLE_BYTES) + stream.readline(MAX_LINE_BYTES):
            if not block.isascii():
                yield block


def _refuse_damaged_utf8(file: File) -> None:
    """Nearly any bytes are valid Windows-1252, so one bad byte in UTF-8 would garble every accent."""
    n_valid = 0
    n_invalid = 0
    for block in _non_ascii_blocks(file):
        text = block.decode("utf-8", errors="replace")
        n_replaced = text.count("\ufffd")
        n_invalid += n_replaced
        n_valid += len(text) - len(text.encode("ascii", errors="ignore")) - n_replaced
    if n_valid >= MIN_UTF8_SHARE * (n_valid + n_invalid):
        raise _undecodable(file, "utf-8")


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
