"""Recognising Delta Lake, Iceberg and Hudi tables.

Their folders keep the files of deleted and replaced rows, so they must never be read file by file.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from ...errors import InputError

DELTA_LAKE = "Delta Lake"
_ICEBERG_METADATA = re.compile(r"/(v\d+|\d{5,}-[\w-]+)(\.gz)?\.metadata\.json(\.gz)?$")


def table_format(system: Any, folder: str) -> str | None:
    """Return the name of the table format whose root is this folder of an fsspec file system."""
    folder = folder.rstrip("/")
    with suppress(OSError):  # One may have access to a folder, but not to those above it.
        if system.isdir(f"{folder}/_delta_log"):
            return DELTA_LAKE
        if system.isdir(f"{folder}/.hoodie"):
            return "Apache Hudi"
        if system.isdir(f"{folder}/metadata"):
            names = system.ls(f"{folder}/metadata", detail=False)
            if any(map(_ICEBERG_METADATA.search, names)):
                return "Apache Iceberg"
    return None


def enclosing_table(system: Any, paths: Iterable[str]) -> tuple[str, str] | None:
    """Return the format and the name of a table with a log within which one of the paths lies."""
    own_folders = {PurePosixPath(path).parent for path in paths}
    for folder in sorted(own_folders.union(*(folder.parents for folder in own_folders))):
        if folder.name and (found := table_format(system, str(folder))):
            return found, folder.name
    return None


def refuse_lakehouse_files(system: Any, paths: Iterable[str], redacted: str) -> None:
    """Raise InputError if one of the paths lies within a table that has a log."""
    table = enclosing_table(system, paths)
    if table is None:
        return
    format_name, table_name = table
    if format_name == DELTA_LAKE:
        remedy = "Name that table's own folder, unpacked, and it is read through its log."
    else:
        remedy = "LAFS cannot read its log: export the table to Parquet, or give a database URL and --query."
    raise InputError(
        f"{redacted} leads to files of the {format_name} table {table_name!r}, "
        f"which may hold deleted and replaced rows. {remedy}"
    )
