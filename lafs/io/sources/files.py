"""From a file, folder, glob or URL to plain local files, one at a time."""

import bz2
import gzip
import lzma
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
from fsspec.implementations.zip import ZipFileSystem

from ...config.data import Format, without_credentials
from ...errors import InputError, format_names
from ..limits import MAX_FILES, check_memory
from ..notes import Notes
from ..request import ReadRequest
from .credentials import expand, guarded
from .lakehouse import refuse_lakehouse_files
from .listing import choose_tables, list_files, named_format

MAX_DISK_SHARE = 0.9  # of the free space, for a downloaded or unpacked copy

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
    part_name: str  # within its folder or glob
    table_name: str
    share: float  # of the bytes of all of the table's files

    def check_fits(self, request: ReadRequest, n_rows: float, n_columns: int, text_bytes: float = 0) -> None:
        """Refuse the whole table, by the size of this file, if the request cannot hold its rows."""
        request.check_fits(n_rows / self.share, n_columns, self.table_name, text_bytes)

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
    listing = guarded(partial(list_files, expand(location), redacted, notes), location)
    root = listing.root
    paths = listing.paths
    if len(paths) > MAX_FILES:
        raise InputError(f"{redacted} holds {len(paths):,} files and the limit is {MAX_FILES:,}. Merge them.")
    if len(paths) > 1:
        notes.add(f"Read {len(paths):,} files as one table.")
    sizes = guarded(
        lambda: [1 if listing.open_remote else Path(path).stat().st_size for path in paths], location
    )
    total = sum(sizes)
    for number, path in enumerate(paths):
        part_name = path.removeprefix(root).lstrip("/")
        name = redacted if path == root else f"{part_name} in {redacted}"
        folders = [part.partition("=") for part in PurePosixPath(part_name).parent.parts]
        partitions = {key: unquote(value) for key, equals, value in folders if equals}
        share = sizes[number] / total if total else 1.0
        file = File(
            Path(path), name, named_format(path), partitions, len(paths) == 1, part_name, redacted, share
        )
        with ExitStack() as cleanup:
            if listing.open_remote:
                copy = partial(_copy, partial(listing.open_remote, path), name, cleanup)
                file = replace(file, path=guarded(copy, location))
            elif not file.path.is_file():
                file = replace(file, path=guarded(partial(_copy_of_pipe, file, request), location))
            yield _unpacked(file, guarded(partial(file.head, 8), location), cleanup, request, notes)


def _copy_of_pipe(file: File, request: ReadRequest) -> Path:
    if file.name not in request.pipe_copies:
        cleanup = ExitStack()  # Its temporary folder is removed when the request is freed.
        request.pipe_copies[file.name] = _copy(lambda: file.path.open("rb"), file.name, cleanup), cleanup
    return request.pipe_copies[file.name][0]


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
                file = replace(file, named_format=named_format(member))
        if source is None:
            return file
        return replace(file, path=_copy(source, file.name, cleanup, request.holds_all_rows))
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise damaged(file, "zip" if magic.startswith(b"PK") else "compressed", error) from None


def _zipped_table(archive: zipfile.ZipFile, name: str, notes: Notes) -> str | None:
    """The one table in a zip file, or None for the formats that are zip files themselves."""
    members = [member for member in archive.namelist() if not member.endswith("/")]
    if {"[Content_Types].xml", "mimetype"} & set(members) or all(m.endswith(".npy") for m in members):
        check_memory(2 * sum(member.file_size for member in archive.infolist()), name)
        return None
    if len(members) == 1:
        return members[0]
    refuse_lakehouse_files(ZipFileSystem(archive.filename, skip_instance_cache=True), members, name)
    tables = choose_tables(members, "", archive.open, name, notes)
    if len(tables) > 1:
        raise InputError(f"{name} holds several tables: {format_names(tables)}. Unpack it and name one.")
    return tables[0]


def _copy(
    source: Callable[[], IO[bytes]],
    name: str,
    cleanup: ExitStack,
    must_fit_memory: bool = False,
) -> Path:
    """Copy a stream into a temporary file, which `cleanup` removes."""
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lafs-"))) / "table"
    room = shutil.disk_usage(path.parent).free * MAX_DISK_SHARE
    with source() as stream, path.open("wb") as copy:
        while block := stream.read(1 << 24):
            copy.write(block)
            if must_fit_memory:
                check_memory(2 * copy.tell(), f"The start of {name}, unpacked,", "Set sample to auto.")
            if copy.tell() > room:
                raise InputError(f"{name} does not fit in the temporary folder. Set TMPDIR to a larger disk.")
    return path


def damaged(file: File, format_name: str, error: BaseException) -> InputError:
    reason = " ".join(str(error).replace(str(file.path), "it").split())[:200] or type(error).__name__
    return InputError(
        f"{file.name} cannot be read as {format_name} data ({reason}). It may be cut off or damaged: "
        "save or copy it again, or set --format."
    )
