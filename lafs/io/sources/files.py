"""From a file, folder, glob or URL to plain local files, one at a time."""

import bz2
import glob
import gzip
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from ...config.data import Format, is_url, without_credentials
from ...errors import InputError, format_names, suggest
from ..limits import MAX_FILES, check_memory
from ..notes import Notes
from ..request import ReadRequest
from .credentials import expand, guarded

MAX_DISK_SHARE = 0.9  # of the free space, for a downloaded or unpacked copy

SUFFIXES: dict[Format, tuple[str, ...]] = {
    "csv": (".csv", ".tsv", ".tab", ".psv", ".txt", ".data", ".dat"),
    "parquet": (".parquet", ".pq"),
    "feather": (".feather", ".arrow"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".jsonl", ".ndjson", ".json"),
    "arff": (".arff",),
    "svmlight": (".svm", ".svmlight", ".libsvm"),
    "mat": (".mat",),
    "npz": (".npz",),
}
_FORMAT_OF = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.I)
_HIDDEN = re.compile(r"(^|/)(\.|_|~\$)")  # ~$ starts Excel's lock files
# README.csv and LICENSE-MIT.txt, but not licenses.csv, license_2024.txt or the folder license_type=A.
_PROSE = re.compile(r"(^|/)(readme|licen[cs]e)(\.\w+|([-_ ][a-z]+)*(\.(txt|md|rst))?)$", re.I)
_UNPACKERS: dict[bytes, Callable[[str], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": partial(pa.input_stream, compression="zstd"),
}


@dataclass(frozen=True)
class File:
    path: Path  # local and uncompressed
    name: str  # for messages: no credentials
    named_format: Format | None  # what the file's suffix says
    partitions: dict[str, str]  # from folders such as year=2024
    is_only_file: bool

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)

    def tail(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(max(0, self.path.stat().st_size - size))
            return stream.read()


def open_files(request: ReadRequest, notes: Notes) -> Iterator[File]:
    """The table's files, sorted by name. Each is valid until the next is asked for."""
    location = request.settings.data
    redacted = without_credentials(location)
    expanded = expand(location)
    find = _find_remote if is_url(expanded) else _find_local
    opener, root, paths = guarded(partial(find, expanded, redacted, notes), location)
    if len(paths) > MAX_FILES:
        raise InputError(f"{redacted} holds {len(paths):,} files and the limit is {MAX_FILES:,}. Merge them.")
    if len(paths) > 1:
        notes.add(f"Read {len(paths):,} files as one table.")
    for path in paths:
        inner = PurePosixPath(path.removeprefix(root))
        name = redacted if path == root else f"{inner.name} in {redacted}"
        folders = [part.partition("=") for part in inner.parent.parts]
        partitions = {key: unquote(value) for key, equals, value in folders if equals}
        file = File(Path(path), name, _named_format(path), partitions, len(paths) == 1)
        with ExitStack() as cleanup:
            if opener or not file.path.is_file():  # a pipe can be read only once
                source: Any = partial(opener or open, path, "rb")
                file = replace(file, path=guarded(partial(_copy, source, name, cleanup), location))
            yield _unpacked(file, guarded(partial(file.head, 8), location), cleanup, request, notes)


def _named_format(path: str) -> Format | None:
    plain = _PACKED_SUFFIX.sub("", path.split("?")[0] if is_url(path) else path)
    return _FORMAT_OF.get(PurePosixPath(plain).suffix.lower())


def _glob_root(pattern: str) -> str:
    return re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]


def _find_local(location: str, redacted: str, notes: Notes) -> tuple[Any, str, list[str]]:
    path = Path(location).expanduser().absolute()
    root = path.as_posix()
    if path.exists() and not path.is_dir():
        return None, root, [root]
    if path.is_dir():
        return (
            None,
            root,
            _tables_among([p.as_posix() for p in path.rglob("*") if p.is_file()], root, redacted, notes),
        )
    if not re.search(r"[*?\[]", location):
        beside = [p.name for p in path.parent.glob("*") if _named_format(p.name)]
        hint = suggest(path.name, beside) if beside else "Check the path."
        raise InputError(f"There is no file {redacted}. {hint}")
    folder = next(parent for parent in path.parents if parent.is_dir())  # its name may hold brackets
    matches = glob.glob(path.relative_to(folder).as_posix(), root_dir=folder, recursive=True)  # noqa: PTH207
    files = [(folder / match).as_posix() for match in matches if (folder / match).is_file()]
    return None, folder.as_posix(), _tables_among(files, folder.as_posix(), redacted, notes, any_suffix=True)


def _find_remote(url: str, redacted: str, notes: Notes) -> tuple[Any, str, list[str]]:
    import fsspec

    system, path = fsspec.core.url_to_fs(url)
    if url.lower().startswith(("http://", "https://")):  # here "?" is no wildcard; size 0 streams
        return partial(system.open, block_size=0), path, [path]
    if system.isdir(path):
        return system.open, path, _tables_among(system.find(path), path, redacted, notes)
    if re.search(r"[*?\[]", path) and not system.exists(path):
        root = _glob_root(path)
        files = [name for name, info in system.glob(path, detail=True).items() if info["type"] == "file"]
        return system.open, root, _tables_among(files, root, redacted, notes, any_suffix=True)
    return system.open, path, [path]


def _tables_among(
    paths: list[str], root: str, redacted: str, notes: Notes, any_suffix: bool = False
) -> list[str]:
    """Leave out hidden files and prose, and name them. Markers such as _SUCCESS go unmentioned."""
    tables = []
    for path in sorted(paths):
        name = path.removeprefix(root).lstrip("/")
        is_hidden = _HIDDEN.search(name)
        has_table_suffix = _named_format(path) or _PACKED_SUFFIX.search(path)
        if not is_hidden and not _PROSE.search(name) and (any_suffix or has_table_suffix):
            tables.append(path)
        elif has_table_suffix or not is_hidden:
            notes.add("Left out the file(s) {}, as hidden or not named like a table.", name)
    if not tables:
        raise InputError(f"Found no table file in {redacted}. Check the path, or name one file.")
    return tables


def _unpacked(file: File, magic: bytes, cleanup: ExitStack, request: ReadRequest, notes: Notes) -> File:
    source = None
    for signature, unpack in _UNPACKERS.items():
        if magic.startswith(signature):
            source = partial(unpack, str(file.path))
    try:
        if magic.startswith(b"PK\x03\x04"):
            archive = cleanup.enter_context(zipfile.ZipFile(file.path))
            if member := _zipped_table(archive, file.name, notes):
                source = partial(archive.open, member)
                file = replace(file, named_format=_named_format(member))
        if source is None:
            return file
        return replace(file, path=_copy(source, file.name, cleanup, request.check_fits))
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise damaged(file, "zip" if magic.startswith(b"PK") else "compressed", error) from None


def _zipped_table(archive: zipfile.ZipFile, name: str, notes: Notes) -> str | None:
    """The one table in a zip file, or None for the formats that are zip files themselves."""
    members = [member for member in archive.namelist() if not member.endswith("/")]
    if {"[Content_Types].xml", "mimetype"} & set(members) or all(m.endswith(".npy") for m in members):
        check_memory(2 * sum(member.file_size for member in archive.infolist()), name)
        return None
    tables = members if len(members) == 1 else _tables_among(members, "", name, notes)
    if len(tables) > 1:
        raise InputError(f"{name} holds several tables: {format_names(tables)}. Unpack it and name one.")
    return tables[0]


def _copy(
    source: Callable[[], IO[bytes]],
    name: str,
    cleanup: ExitStack,
    check_fits: Callable[[float, str], None] | None = None,
) -> Path:
    """Copy a stream into a temporary file, which `cleanup` removes."""
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lafs-"))) / "table"
    room = shutil.disk_usage(path.parent).free * MAX_DISK_SHARE
    with source() as stream, path.open("wb") as copy:
        while block := stream.read(1 << 24):
            copy.write(block)
            if check_fits:
                check_fits(2 * copy.tell(), f"The start of {name}, unpacked,")
            if copy.tell() > room:
                raise InputError(f"{name} does not fit in the temporary folder. Set TMPDIR to a larger disk.")
    return path


def damaged(file: File, format_name: str, error: BaseException) -> InputError:
    reason = " ".join(str(error).replace(str(file.path), "it").split())[:200] or type(error).__name__
    return InputError(
        f"{file.name} cannot be read as {format_name} data ({reason}). It may be cut off or damaged: "
        "save or copy it again, or set --format."
    )
