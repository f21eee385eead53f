"""Whether writing a file would damage a table."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from fsspec.utils import glob_translate

from ..config.data import ReadSettings, is_url
from ..errors import InputError
from .batches import read_batches
from .limits import MIN_BATCH_ROWS
from .names import match_columns
from .notes import Notes
from .request import ReadRequest
from .sources.credentials import expand
from .sources.listing import is_hidden, list_files


def is_part_of(path: Path, location: str) -> bool:
    """Whether the table at a location includes this file under any name, or would once it is written."""
    with suppress(InputError, OSError):  # A table that cannot be listed is reported when it is read.
        location = expand(location).removeprefix("file://")
        if is_url(location):
            return False
        table = Path(location).expanduser().resolve()
        written = path.parent.resolve() / path.name
        if table.is_dir() and written.is_relative_to(table):
            return not is_hidden(written.relative_to(table).as_posix())
        if path.exists():
            return any(map(path.samefile, list_files(location, location, Notes()).paths))
        is_pattern = table != written and not table.exists()
        return (
            is_pattern
            and not is_hidden(path.name)
            and bool(re.match(glob_translate(str(table)), str(written)))
        )
    return False


def holds_columns(path: Path, names: Sequence[str]) -> bool:
    """Whether a file is a table that has all of these columns."""
    request = ReadRequest(
        ReadSettings(data=str(path)), expected_columns=tuple(names), batch_cells=MIN_BATCH_ROWS
    )
    with suppress(InputError), closing(read_batches(request, Notes())) as batches:
        for batch in batches:
            return len(match_columns(names, batch.table.column_names)) == len(names)
    return False
