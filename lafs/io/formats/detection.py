"""Telling a file's format, and reading it with that format's reader.

A new format needs a name in `config.data.Format`, its suffixes in `sources.listing.SUFFIXES`, a reader in
`_READERS` that yields `request.Batch`es, and its first bytes in `_MAGIC` or its name in `_TEXT_FORMATS`.
A format inside a zip archive also needs a test in `_detect`.
"""

import codecs
import re
import zipfile
from collections.abc import Callable, Iterator

from ...config.data import Format
from ...errors import InputError
from ..notes import Notes
from ..request import Batch, ReadRequest
from ..sources.files import File, damaged
from .arff import read_arff
from .columnar import ARROW_FILE_MAGIC, ARROW_STREAM_MAGIC, read_feather, read_parquet
from .delimited import read_delimited
from .matrices import read_mat, read_npz, read_svmlight
from .records import read_json
from .text import preview
from .workbook import read_workbook

HEAD_BYTES = 1 << 16
MAX_CONTROL_SHARE = 0.02  # of a text file's characters
MAX_EXTRA_CONTROLS = 2  # beyond that share
SAMPLE_LINES = 20
TAR_MAGIC_OFFSET = 257

_READERS: dict[Format, Callable[[File, ReadRequest, Notes], Iterator[Batch]]] = {
    "csv": read_delimited,
    "parquet": read_parquet,
    "feather": read_feather,
    "excel": read_workbook,
    "json": read_json,
    "arff": read_arff,
    "svmlight": read_svmlight,
    "mat": read_mat,
    "npz": read_npz,
}
_MAGIC: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    ARROW_FILE_MAGIC: "feather",
    ARROW_STREAM_MAGIC: "feather",
    b"\xd0\xcf\x11\xe0": "excel",
    b"MATLAB 5.0": "mat",
    b"MATLAB 7.3": "mat",
}
_TEXT_FORMATS: tuple[Format, ...] = ("csv", "json", "arff", "svmlight")
_JSON_START = re.compile(r'\{\s*(["\'}]|$)|\[\s*([-\d"\[\]{]|$)')  # not the cells [id] or {3f2a-...}
_SVMLIGHT_LINE = re.compile(r"[+-]?[\d.]\S*(\s+qid:\d+)?(\s+\d+:[-+.\deE]+)*\s*(#.*)?")


def read_file(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    """Yield one file's rows."""
    if _is_empty(file):
        if file.is_only_file:
            raise InputError(f"{file.name} is empty. Check the export that wrote it.")
        notes.add_files("Left out the empty file(s) {}.", file.part_name)
        return
    format_name = request.settings.format or _detect(file, request)
    try:
        yield from _READERS[format_name](file, request, notes)
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # on damaged bytes the parsers raise nearly anything
        raise damaged(file, format_name, error) from error


def _is_empty(file: File) -> bool:
    head = file.head(HEAD_BYTES)
    return len(head) < HEAD_BYTES and not head.removeprefix(codecs.BOM_UTF8).strip()


def _detect(file: File, request: ReadRequest) -> Format:
    """By content first: exports are often misnamed, such as tab-separated text saved as .xls."""
    head = file.head(HEAD_BYTES)
    for magic, format_name in _MAGIC.items():
        if head.startswith(magic):
            return format_name
    if head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file.path) as archive:
            return "npz" if archive.namelist()[0].endswith(".npy") else "excel"
    if head.startswith(b"SQLite format 3"):
        raise InputError(f"{file.name} is a SQLite database. Give it as sqlite:///PATH, with --query.")
    if head.startswith(b"FEA1"):
        raise InputError(
            f"{file.name} is a Feather file of version 1. Save it again as version 2, or Parquet."
        )
    if head.startswith((b"ustar\0", b"ustar  \0"), TAR_MAGIC_OFFSET):
        raise InputError(f"{file.name} is a tar archive. Unpack it, and name the file or the folder.")
    text = preview(head)
    controls = len(re.findall(r"[\x00-\x08\x0e-\x19]", text))
    is_binary = controls > MAX_EXTRA_CONTROLS + MAX_CONTROL_SHARE * len(text) or head.startswith(b"%PDF")
    if is_binary and not request.settings.encoding:
        if file.named_format and file.named_format not in _TEXT_FORMATS:
            return file.named_format
        raise InputError(
            f"{file.name} is a binary file and not a table in a known format. Save it as CSV or Parquet. "
            "If it is UTF-16 text, set --encoding utf-16-le."
        )
    if re.match(r"\s*<(!doctype|html|\?xml|table)|version https://git-lfs", text, re.I):
        raise InputError(f"{file.name} is a web page, XML or a Git LFS pointer. Get the table itself.")
    return _detect_text(text, file.named_format, is_cut=len(head) == HEAD_BYTES)


def _detect_text(text: str, named_format: Format | None, is_cut: bool) -> Format:
    """Return the format that a file's first text shows. Its name counts only if the text can be that."""
    lines = [line.strip() for line in text.splitlines() if line.strip() and line.lstrip()[0] not in "%#"]
    if not lines:  # comments alone
        return named_format if named_format in _TEXT_FORMATS else "csv"
    if lines[0].lower().startswith("@relation"):
        return "arff"
    if named_format == "arff" and any(line.startswith("@") for line in lines):
        return "arff"
    may_be_json = any(map(_JSON_START.match, lines[:SAMPLE_LINES]))
    if re.match(r'\s*(\[\s*)?\{\s*"', text) or (named_format == "json" and may_be_json):
        return "json"
    if is_cut:  # the last line is incomplete
        lines = lines[:-1] or [text.rpartition(" ")[0]]
    whole = lines[:SAMPLE_LINES]
    if any(":" in line for line in whole) and all(map(_SVMLIGHT_LINE.fullmatch, whole)):
        return "svmlight" if not re.search(r"[,;]|\d-\d", whole[0].split()[0]) else "csv"
    return "svmlight" if named_format == "svmlight" and ":" in text else "csv"
