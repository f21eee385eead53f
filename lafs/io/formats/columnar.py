"""Parquet and Feather, whose columns come typed, and the tables that scikit-learn ships."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ...data.schema import TableSchema
from ...data.values import tidy
from ...errors import InputError, suggest
from ..limits import check_memory, check_nesting, check_width
from ..names import unique_names
from ..notes import Notes
from ..request import Batch, ReadRequest, SourceInfo
from ..sources.files import File
from .arrow_types import with_plain_types, without_interval_type
from .periods import with_periods_as_dates

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")
MAX_PARQUET_GROUP_CELLS = 8_000_000
ARROW_FILE_MAGIC = b"ARROW1"
ARROW_STREAM_MAGIC = b"\xff\xff\xff\xff"


def read_parquet(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    import pyarrow.parquet

    # Spark's INT96 times would be read as nanoseconds, in which 9999-12-31 wraps round to 1816.
    with pyarrow.parquet.ParquetFile(
        file.path, pre_buffer=False, coerce_int96_timestamp_unit="us"
    ) as parquet:
        n_rows = parquet.metadata.num_rows
        n_columns = parquet.metadata.num_columns
        check_width(n_columns, file.name)
        file.check_fits(request, n_rows, n_columns)
        schema = parquet.schema_arrow
        unread = _unneeded_columns(schema, request)
        columns = [name for name in schema.names if name not in unread] if unread else None
        batch_size = request.batch_rows(n_rows, n_columns - len(unread))
        for rows in _parquet_tables(parquet, columns, batch_size):
            batch = flat_batch(rows, file.name, request.schema)
            yield Batch(batch.table, replace(batch.source, unread_columns=tuple(unread.values())))


def _parquet_tables(parquet: Any, columns: list[str] | None, batch_size: int) -> Iterator[pa.Table]:
    """The rows in batches. All rows at once are read by groups of columns: each decoder holds megabytes."""
    names = columns or parquet.schema_arrow.names
    n_rows = parquet.metadata.num_rows
    is_large_batch = n_rows <= batch_size and n_rows * len(names) > MAX_PARQUET_GROUP_CELLS
    is_nested = any(map(pa.types.is_nested, parquet.schema_arrow.types))
    if not is_large_batch or is_nested or len(set(names)) < len(names):  # A name must mean one column.
        for rows in parquet.iter_batches(batch_size, columns=columns, use_threads=False):
            yield pa.Table.from_batches([rows])
        return
    width = max(1, MAX_PARQUET_GROUP_CELLS // n_rows)
    groups = [parquet.read(names[at : at + width], use_threads=False) for at in range(0, len(names), width)]
    schema = pa.schema([field for group in groups for field in group.schema])
    yield pa.Table.from_arrays([column for group in groups for column in group.columns], schema=schema)


def _unneeded_columns(schema: pa.Schema, request: ReadRequest) -> dict[str, str]:
    """The tidied names, by stored name, of the columns that can stay on the disk."""
    names = {name: tidy(name) for name in schema.names}
    is_renamed = len(set(names.values()) - {""}) < len(schema)
    stored_types = (getattr(arrow_type, "storage_type", arrow_type) for arrow_type in schema.types)
    if is_renamed or any(map(pa.types.is_struct, stored_types)):  # then the names depend on each other
        return {}
    unneeded = {stored: name for stored, name in names.items() if not request.needs(name)}
    if len(unneeded) == len(schema):  # one column must tell the number of rows
        unneeded.popitem()
    return unneeded


def read_feather(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    """Read Arrow's own format, as a file with an index or as a stream."""
    is_stream = file.head(len(ARROW_FILE_MAGIC)) != ARROW_FILE_MAGIC
    with pa.OSFile(str(file.path)) as stream:
        with without_interval_type():
            reader = pa.ipc.open_stream(stream) if is_stream else pa.ipc.open_file(stream)
        record_batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        check_width(len(reader.schema), file.name)
        n_batches = 1 if is_stream else reader.num_record_batches
        if not is_stream:  # A batch is read whole.
            check_memory(2 * stream.size() / max(n_batches, 1), file.name)
        for rows in record_batches:
            file.check_fits(request, n_batches * len(rows), rows.num_columns)
            n_batches = 0  # The first one has given the estimate.
            yield flat_batch(pa.Table.from_batches([rows]), file.name, request.schema)


def flat_batch(table: pa.Table, source_name: str, schema: TableSchema) -> Batch:
    """Return an Arrow table with its structs as columns such as `address.city`, and with unique names."""
    depth = 1
    table, date_formats = with_periods_as_dates(table, schema)
    table = with_plain_types(table)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = with_plain_types(table.flatten())
        depth += 1
        check_nesting(depth, source_name)
    written = table.column_names
    names = unique_names(map(tidy, written))
    unnamed = frozenset(name for name, given in zip(names, written, strict=True) if not given)
    table = table.replace_schema_metadata(None)
    if names != written:
        table = table.rename_columns(names)
    return Batch(table, SourceInfo(unnamed_columns=unnamed, date_formats=date_formats))


def read_bundled(location: str) -> pa.Table:
    from sklearn import datasets

    if (name := location.removeprefix("sklearn:")) not in BUNDLED:
        raise InputError(f"scikit-learn ships no table {name!r}. {suggest(name, BUNDLED)}")
    bunch = getattr(datasets, f"load_{name}")()
    return pa.table([*bunch.data.T, bunch.target], [*map(str, bunch.feature_names), "target"])
