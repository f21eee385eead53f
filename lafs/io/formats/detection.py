"""Telling a file's format, and reading any source as Arrow tables of untyped or typed columns."""

import re
import zipfile
from collections.abc import Callable, Iterator

import pyarrow as pa

from ...config.data import Format, is_bundled, without_credentials
from ...errors import InputError
from ..context import Context
from ..sources.database import is_database, read_query
from ..sources.files import File, damaged, open_files
from .columnar import read_bundled, read_feather, read_parquet
from .delimited import read_delimited
from .matrices import read_mat, read_npz, read_svmlight
from .records import read_arff, read_json
from .text import marked_encoding
from .workbook import read_workbook

_READERS: dict[Format, Callable[[File, Context], Iterator[pa.Table]]] = {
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
    b"ARROW1": "feather",
    b"\xd0\xcf\x11\xe0": "excel",
    b"MATLAB 5.0": "mat",
    b"MATLAB 7.3": "mat",
}
_SVMLIGHT_LINE = re.compile(r"[+-]?[\d.]\S*(\s+qid:\d+)?(\s+\d+:[-+.\deE]+)*\s*(#.*)?")


def read_tables(context: Context) -> Iterator[pa.Table]:
    """The source's rows in order, in one or more pieces, none of them empty."""
    settings, rows = context.settings, 0
    if is_bundled(settings.data):
        tables: Iterator[pa.Table] = iter([read_bundled(settings.data)])
    else:
        tables = read_query(context) if is_database(settings) else _read_files(context)
    for table in filter(len, tables):
        rows += len(table)
        yield table
    if not rows and context.streaming:
        context.note("The table has no rows.")
    elif not rows:
        source = "The query's result" if settings.query else without_credentials(settings.data)
        raise InputError(f"{source} has no rows of data. Check the export or query that made it.")


def _read_files(context: Context) -> Iterator[pa.Table]:
    for file in open_files(context):
        if not file.head(1):
            raise InputError(f"{file.name} is empty. Check the export that wrote it.")
        form = context.settings.format or _detect(file, context)
        try:
            for table in _READERS[form](file, context):
                for key, value in file.partitions.items():
                    if key not in table.column_names:
                        cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
                        table = table.append_column(key, pa.repeat(pa.scalar(cell, pa.string()), len(table)))
                yield table
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:  # on damaged bytes the parsers raise nearly anything
            raise damaged(file, form, error) from error


def _detect(file: File, context: Context) -> Format:
    """By content first: exports are often misnamed, such as tab-separated text saved as .xls."""
    head = file.head(1 << 16)
    if form := next((form for magic, form in _MAGIC.items() if head.startswith(magic)), None):
        return form
    if head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file.path) as archive:
            return "npz" if archive.namelist()[0].endswith(".npy") else "excel"
    if head.startswith(b"SQLite format 3"):
        raise InputError(f"{file.name} is a SQLite database. Give it as sqlite:///PATH, with --query.")
    text = head.decode(marked_encoding(head) or "utf-8-sig", errors="replace")
    controls = len(re.findall(r"[\x00-\x08\x0e-\x19]", text))
    if not context.settings.encoding and (controls > 2 + len(text) // 50 or head.startswith(b"%PDF")):
        if file.named_format in ("parquet", "feather", "excel", "mat", "npz"):
            return file.named_format
        raise InputError(
            f"{file.name} is a binary file and not a table in a known format. Save it as CSV or Parquet. "
            "If it is UTF-16 text, set --encoding utf-16-le."
        )
    if re.match(r"\s*<(!doctype|html|\?xml|table)|version https://git-lfs", text, re.I):
        raise InputError(f"{file.name} is a web page, XML or a Git LFS pointer. Get the table itself.")
    lines = [line.strip() for line in text.splitlines() if line.strip() and line.lstrip()[0] not in "%#"]
    if file.named_format == "arff" or (lines and lines[0].lower().startswith("@relation")):
        return "arff"
    if file.named_format == "json" or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return "json"
    whole = lines[:20] if len(head) < 1 << 16 else lines[:-1][:20] or [text.rpartition(" ")[0]]
    if any(":" in line for line in whole) and all(map(_SVMLIGHT_LINE.fullmatch, whole)):
        return "svmlight" if not re.search(r"[,;]|\d-\d", whole[0].split()[0]) else "csv"
    return "svmlight" if file.named_format == "svmlight" else "csv"
