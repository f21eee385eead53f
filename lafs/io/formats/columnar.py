"""Parquet and Feather, whose columns come typed, and the tables that scikit-learn ships."""

from collections.abc import Iterator

import pyarrow as pa

from ...errors import InputError, suggest
from ..context import Context
from ..limits import batch_rows, check_memory, check_nesting, check_width
from ..names import find_columns, tidy, unique_names
from ..sources.files import File

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")


def read_parquet(file: File, context: Context) -> Iterator[pa.Table]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file.path, pre_buffer=False) as parquet:
        width = parquet.metadata.num_columns
        check_width(width, file.name)
        if not context.streaming:
            check_memory(12 * width * parquet.metadata.num_rows, file.name)
            yield _flat(parquet.read(use_threads=False), file, context)
            return
        schema, stored = parquet.schema_arrow, None
        if not any(map(pa.types.is_struct, schema.types)):  # then only the wanted columns leave the disk
            written = dict(zip(unique_names(map(tidy, schema.names)), schema.names, strict=True))
            wanted = [name for name in context.wanted if name not in file.partitions]
            if wanted and len(set(map(tidy, schema.names))) == len(written):
                stored = [written[name] for name in find_columns(wanted, written).values()]
        for batch in parquet.iter_batches(
            batch_rows(len(stored or schema)), columns=stored, use_threads=False
        ):
            yield _flat(pa.Table.from_batches([batch]), file, context)


def read_feather(file: File, context: Context) -> Iterator[pa.Table]:
    with pa.OSFile(str(file.path)) as source:
        reader = pa.ipc.open_file(source)
        check_width(len(reader.schema), file.name)
        if not context.streaming:
            check_memory(2 * source.size(), file.name)
        for number in range(reader.num_record_batches):
            yield _flat(pa.Table.from_batches([reader.get_batch(number)]), file, context)


def _flat(table: pa.Table, file: File, context: Context) -> pa.Table:
    depth = 1
    while any(map(pa.types.is_struct, table.schema.types)):
        table, depth = table.flatten(), depth + 1
        check_nesting(depth, file.name)
    written = table.column_names
    names = unique_names(map(tidy, written))
    context.unnamed |= {name for name, given in zip(names, written, strict=True) if not given}
    table = table.replace_schema_metadata(None)
    return table if names == written else table.rename_columns(names)


def read_bundled(location: str) -> pa.Table:
    from sklearn import datasets

    if (name := location.removeprefix("sklearn:")) not in BUNDLED:
        raise InputError(f"scikit-learn ships no table {name!r}. {suggest(name, BUNDLED)}")
    bunch = getattr(datasets, f"load_{name}")()
    return pa.table([*bunch.data.T, bunch.target], [*map(str, bunch.feature_names), "target"])
