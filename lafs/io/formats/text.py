"""From a file's bytes to its lines."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

import chardet

from ...errors import InputError
from ..limits import MAX_LINE_BYTES
from ..notes import Notes
from ..request import ReadRequest
from ..sources.files import File

BLOCK_BYTES = 1 << 20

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
def open_text(file: File, encoding: str) -> Iterator[IO[str]]:
    try:
        with file.path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding) as stream:
            yield stream
    except UnicodeError:
        raise _undecodable(file, encoding) from None


def read_line(stream: IO[str], file: File) -> str:
    line = stream.readline(MAX_LINE_BYTES)
    if len(line) == MAX_LINE_BYTES:
        raise InputError(f"{file.name} has a line of over {MAX_LINE_BYTES >> 20} MB. Is it a table?")
    return line


def read_lines(file: File, encoding: str) -> Iterator[str]:
    """Yield the lines with their ends, all as "\\n"."""
    with open_text(file, encoding) as stream:
        while line := read_line(stream, file):
            yield line
