"""Arrow's rarer types, as the plain ones that the rest of the reader takes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

import pandas as pd
import pyarrow as pa

_UUID_STORAGE = pa.binary(16)
_INTERVAL = "pandas.interval"


@contextmanager
def without_interval_type() -> Iterator[None]:
    """Hide pandas' interval type from Arrow, which otherwise cannot open a file with `pd.cut` bins."""
    try:
        pa.unregister_extension_type(_INTERVAL)
        was_registered = True
    except KeyError:
        was_registered = False
    try:
        yield
    finally:
        if was_registered:
            pa.register_extension_type(pa.array(pd.arrays.IntervalArray.from_breaks([0, 1])).type)


def with_plain_types(table: pa.Table) -> pa.Table:
    """Return the table with UUIDs and bins as text, and with no extension types or string views."""
    if not any(map(_is_rare, table.schema.types)):
        return table
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        if _is_rare(field.type):
            chunks = column.chunks or [pa.nulls(0, field.type)]
            column = pa.chunked_array([_plain(chunk, field) for chunk in chunks])
        columns.append(column)
    return pa.table(columns, table.column_names)


def _is_rare(arrow_type: pa.DataType) -> bool:
    if pa.types.is_dictionary(arrow_type):
        return _is_rare(arrow_type.value_type) or pa.types.is_struct(arrow_type.value_type)
    is_extension = isinstance(arrow_type, pa.BaseExtensionType)
    return is_extension or arrow_type == _UUID_STORAGE or pa.types.is_string_view(arrow_type)


def _plain(array: pa.Array, field: pa.Field) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return pa.DictionaryArray.from_arrays(array.indices, _plain_categories(array.dictionary, field))
    if isinstance(array.type, pa.BaseExtensionType):
        return _plain(array.storage, field)
    if array.type == _UUID_STORAGE:
        return pa.array([cell and str(UUID(bytes=cell)) for cell in array.to_pylist()], pa.string())
    if pa.types.is_string_view(array.type):  # Most of Arrow's text functions do not take it.
        return array.cast(pa.large_string())
    return array


def _plain_categories(categories: pa.Array, field: pa.Field) -> pa.Array:
    """The bins of `pd.cut` get the texts that they have in a frame and in a CSV file, such as (0, 3]."""
    metadata = field.metadata or {}
    if getattr(categories.type, "extension_name", None) == _INTERVAL:  # in memory
        closed = categories.type.closed
        categories = categories.storage
    elif metadata.get(b"ARROW:extension:name") == _INTERVAL.encode():  # from a file
        closed = json.loads(metadata[b"ARROW:extension:metadata"])["closed"]
    else:
        return _plain(categories, field)
    left, right = (ends.to_pandas() for ends in categories.flatten())
    return pa.array(map(str, pd.IntervalIndex.from_arrays(left, right, closed)), pa.string())
