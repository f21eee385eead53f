"""JSON records: one object a line, or one array of objects."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from ...data.values import tidy
from ...errors import InputError
from ..arrays import array_of_cells
from ..limits import MAX_NESTING, check_memory, check_nesting, check_width, rows_per_batch
from ..names import unique_names
from ..notes import Notes
from ..request import Batch, ReadRequest, SourceInfo
from ..sources.files import File
from .text import find_encoding, non_unicode, read_lines


def read_json(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    """One object a line, or one array of objects. Nested fields become columns such as `address.city`."""
    encoding = find_encoding(file, request, notes)
    keys: dict[str, None] = {}  # a first pass, as a field may first occur in the last line
    count = 0
    for record in _records(file, encoding):
        count += 1
        keys.update(dict.fromkeys(record))
        check_width(len(keys), file.name)
    source = SourceInfo(encoding=non_unicode(encoding), is_single_object=count == 1 and file.is_only_file)
    names = unique_names(map(tidy, keys))
    records = _records(file, encoding)
    while keys and (batch := list(islice(records, rows_per_batch(len(keys))))):
        columns = [array_of_cells([record.get(key) for record in batch]) for key in keys]
        yield Batch(pa.table(columns, names), source)


def _records(file: File, encoding: str) -> Iterator[dict[str, Any]]:
    first = next((line.strip() for line in read_lines(file, encoding) if line.strip()), "")
    numbered: Iterator[tuple[int, Any]]
    if first.startswith("["):
        check_memory(10 * file.path.stat().st_size, f"{file.name}, being one JSON array,")
        numbered = enumerate(_decoded("".join(read_lines(file, encoding)), 1, file), 1)
    else:
        lines = enumerate(read_lines(file, encoding), 1)
        numbered = ((at, _decoded(line.strip(), at, file)) for at, line in lines if line.strip())
    for number, record in numbered:
        if not isinstance(record, dict):
            raise InputError(
                f"Record {number:,} of {file.name} is not a JSON object. Write one object a row."
            )
        yield _flattened(record, file) if dict in set(map(type, record.values())) else record


def _decoded(text: str, line: int, file: File) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        check_nesting(MAX_NESTING + 1, file.name)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {line + error.lineno - 1:,} of {file.name} is not complete JSON ({error.msg}). "
            "Write one object a line, or copy the file again if it is cut off."
        ) from None


def _flattened(record: dict[str, Any], file: File, prefix: str = "", depth: int = 1) -> dict[str, Any]:
    check_nesting(depth, file.name)
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, file, f"{prefix}{key}.", depth + 1)
        else:
            flat[prefix + key] = value
    return flat
