"""A whole table in memory, before its columns are typed."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ..config.data import without_credentials
from ..errors import InputError
from .arrays import is_text, stack
from .batches import read_batches
from .limits import check_width
from .notes import Notes
from .request import Batch, ReadRequest, SourceInfo


def read_table(request: ReadRequest, notes: Notes) -> Batch:
    """Return all rows as one batch."""
    return join_batches(read_batches(request, notes), request, notes)


def join_batches(batches: Iterable[Batch], request: ReadRequest, notes: Notes) -> Batch:
    """Return the batches as one, without the empty columns that have no name."""
    tables: list[pa.Table] = []
    source = SourceInfo()
    for batch in batches:
        if not len(batch.table):
            continue
        source = _merged(source, batch.source) if tables else batch.source
        tables.append(batch.table)

    name = "The query's result" if request.settings.query else without_credentials(request.settings.data)
    if not tables:
        raise InputError(f"{name} has no rows of data. Check the export or query that made it.")
    if source.is_single_object:
        raise InputError(f"{name} holds one JSON object. Write one for each row (orient='records').")
    table = stack(tables)
    check_width(table.num_columns, "The table")
    empty = [name for name in table.column_names if name in source.unnamed_columns and _is_empty(table[name])]
    if empty and len(empty) < table.num_columns:
        notes.add(f"Left out {len(empty):,} empty column{'s' * (len(empty) > 1)} with no name.")
        table = table.drop_columns(empty)
    return Batch(table, source)


def _merged(earlier: SourceInfo, later: SourceInfo) -> SourceInfo:
    """What holds for two files together. Where they disagree, the later one counts."""
    if later is earlier:
        return later
    keeps_header = earlier.is_headerless or later.has_header is None
    return replace(
        later,
        encoding=later.encoding or earlier.encoding,
        separator=later.separator or earlier.separator,
        decimal=later.decimal or earlier.decimal,
        sheet=later.sheet or earlier.sheet,
        header_rows=earlier.header_rows if keeps_header else later.header_rows,
        label_is_last=earlier.label_is_last or later.label_is_last,
        unnamed_columns=earlier.unnamed_columns | later.unnamed_columns,
        date_formats={**earlier.date_formats, **later.date_formats},
        nominal_values=earlier.nominal_values | later.nominal_values,
        weight_column=later.weight_column or earlier.weight_column,
    )


def _is_empty(column: pa.ChunkedArray) -> bool:
    if is_text(column.type):
        return not pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py()
    return bool(column.null_count == len(column))
