"""Which files of a folder, a glob or an archive make up a table. The others are named in a note."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ...config.data import Format, is_url
from ...errors import InputError, suggest
from ..notes import Notes
from .http import is_http, open_http
from .lakehouse import enclosing_table, refuse_lakehouse_files

SUFFIXES: dict[Format, tuple[str, ...]] = {
    "csv": (".csv", ".tsv", ".tab", ".psv", ".txt", ".data", ".dat"),
    "parquet": (".parquet", ".pq"),
    "feather": (".feather", ".arrow", ".arrows"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".jsonl", ".ndjson", ".json"),
    "arff": (".arff",),
    "svmlight": (".svm", ".svmlight", ".libsvm"),
    "mat": (".mat",),
    "npz": (".npz",),
}
_FORMAT_OF = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.I)
_PARQUET_MAGIC = b"PAR1"
_WILDCARD = re.compile(r"[*?\[]")
# ~$ starts Excel's lock files. A folder such as _day=1 is a partition, as it is for Spark.
_HIDDEN = re.compile(r"(^|/)(\.|_(?![^/]*=[^/]*/)|~\$)")
# What Spark, Hadoop, macOS and Git put beside the data. These never hold rows, so no note names them.
_MARKER = re.compile(
    r"(^|/)(_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|\.[^/]*\.crc|\._[^/]*|\.DS_Store|\.gitkeep)$"
)
# README.csv and LICENSE-MIT.txt, but not licenses.csv, license_2024.txt or the folder license_type=A.
_PROSE = re.compile(r"(^|/)(readme|licen[cs]e)(\.\w+|([-_ ][a-z]+)*(\.(txt|md|rst))?)$", re.I)

Opener = Callable[[str], IO[bytes]]


@dataclass(frozen=True)
class Listing:
    root: str  # the folder to which the files' names are relative, or the one file itself
    paths: list[str]  # sorted
    open_remote: Opener | None = None  # None for local files


def named_format(path: str) -> Format | None:
    """Return the format that a file's suffix names."""
    plain = _PACKED_SUFFIX.sub("", path.split("?")[0] if is_url(path) else path)
    return _FORMAT_OF.get(PurePosixPath(plain).suffix.lower())


def is_hidden(name: str) -> bool:
    """Whether a folder's table leaves out the file of this relative name."""
    return bool(_HIDDEN.search(name) or _PROSE.search(name))


def file_system(location: str) -> tuple[Any, str]:
    """Return the fsspec file system of a URL or a local path, and the path within it."""
    import fsspec

    if is_url(location):
        return fsspec.core.url_to_fs(location)
    return fsspec.filesystem("file"), Path(location).expanduser().absolute().as_posix()


def list_files(location: str, redacted: str, notes: Notes) -> Listing:
    """Return the files of the table at a path, a glob or a URL."""
    if is_http(location):  # here "?" is no wildcard
        return Listing(location, [location], open_http)
    system, path = file_system(location)
    open_remote = system.open if is_url(location) else None
    is_folder = system.isdir(path)
    is_glob = not is_folder and _WILDCARD.search(path) and not system.exists(path)
    if not is_folder and not is_glob:
        if not open_remote and not Path(path).exists():
            raise _no_such_file(Path(path), redacted)
        if named_format(path) == "parquet" and (table := enclosing_table(system, [path])):
            format_name, table_name = table
            notes.add(f"Read one file of the {format_name} table {{}}; its rows may be outdated.", table_name)
        return Listing(path, [path], open_remote)

    if is_folder:
        root = path
        files, others = (system.find(path), []) if open_remote else _walk(Path(path))
    else:
        root, matches = _glob_remote(system, path) if open_remote else _glob_local(Path(path))
        files = [match for match, is_file in matches.items() if is_file]
        entered = {str(folder) for file in files for folder in PurePosixPath(file).parents}
        others = [match for match, is_file in matches.items() if not is_file and match not in entered]
    visible = [file for file in files if not _HIDDEN.search(_relative(file, root))]
    refuse_lakehouse_files(system, visible, redacted)
    tables = choose_tables(files, root, system.open, redacted, notes, others=others, any_suffix=not is_folder)
    return Listing(root, tables, open_remote)


def choose_tables(
    files: list[str],
    root: str,
    opener: Opener,
    redacted: str,
    notes: Notes,
    *,
    others: Sequence[str] = (),
    any_suffix: bool = False,
) -> list[str]:
    """Return the files that hold rows, sorted. Name the rest, and the `others`, which are no files."""
    tables = []
    left_out = []
    for path in sorted(files):
        name = _relative(path, root)
        if not is_hidden(name) and (any_suffix or _is_named_like_table(path) or _is_parquet(path, opener)):
            tables.append(path)
        elif not _MARKER.search(name):
            left_out.append(name)

    if left_out:
        notes.add_files("Left out the file(s) {}, as hidden or not named like a table.", *left_out)
    if others:
        names = sorted(_relative(path, root) for path in others)
        notes.add_files("Left out {}, as folders or links that were not entered.", *names)
    if not tables:
        remedy = "Check the path, or name one file, or a pattern such as 'exports/**/part-*'."
        raise InputError(" ".join([f"Found no table file in {redacted}.", *notes.sentences(), remedy]))
    return tables


def _relative(path: str, root: str) -> str:
    return path.removeprefix(root).lstrip("/")


def _is_named_like_table(path: str) -> bool:
    return bool(named_format(path) or _PACKED_SUFFIX.search(path))


def _is_parquet(path: str, opener: Opener) -> bool:
    """Hive, Trino and Athena give their parts no suffix."""
    with suppress(OSError), opener(path) as stream:
        return stream.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC
    return False


def _no_such_file(path: Path, redacted: str) -> InputError:
    beside = [other.name for other in path.parent.glob("*") if named_format(other.name)]
    hint = suggest(path.name, beside) if beside else "Check the path."
    return InputError(f"There is no file {redacted}. {hint}")


def _walk(root: Path) -> tuple[list[str], list[str]]:
    """Return the files below a folder, and the folders and links that cannot be or are not entered."""
    files = []
    others: list[str] = []
    for folder, subfolders, names in os.walk(root, onerror=lambda error: others.append(str(error.filename))):
        for path in map(partial(Path, folder), [*subfolders, *names]):
            if path.is_file():
                files.append(path.as_posix())
            elif path.is_symlink() or not path.is_dir():  # A link such as `latest` would repeat rows.
                others.append(path.as_posix())
    return files, others


def _glob_local(pattern: Path) -> tuple[str, dict[str, bool]]:
    """Return the folder in which a pattern starts, and for each match whether it is a file."""
    folder = next(parent for parent in pattern.parents if parent.is_dir())  # its name may hold brackets
    inner = pattern.relative_to(folder).as_posix()
    matches = glob.glob(inner, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    return folder.as_posix(), {(folder / match).as_posix(): (folder / match).is_file() for match in matches}


def _glob_remote(system: Any, pattern: str) -> tuple[str, dict[str, bool]]:
    root = _WILDCARD.split(pattern)[0].rpartition("/")[0]
    return root, {name: info["type"] == "file" for name, info in system.glob(pattern, detail=True).items()}
