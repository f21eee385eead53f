"""The current rows of a Delta Lake table, through its log."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...config.data import is_url, without_credentials
from ...errors import InputError
from ..limits import check_width, rows_per_batch
from ..notes import Notes
from .credentials import expand, guarded
from .http import is_http
from .lakehouse import DELTA_LAKE, table_format
from .listing import file_system


def is_delta_table(location: str) -> bool:
    expanded = expand(location)
    if is_http(expanded):
        return False
    return guarded(lambda: table_format(*file_system(expanded)), location) == DELTA_LAKE


def read_delta(location: str, notes: Notes) -> Iterator[pa.Table]:
    """Yield the rows of the table's latest version. One version always gives them in the same order."""
    if find_spec("deltalake") is None:
        raise InputError(
            f"{without_credentials(location)} is a Delta Lake table, which needs deltalake. "
            "Install LAFS with its [delta] extra."
        )
    reader = guarded(lambda: _scan(location, notes), location)
    while (rows := guarded(lambda: next(reader, None), location)) is not None:
        yield pa.Table.from_batches([rows])


def _scan(location: str, notes: Notes) -> Any:
    from deltalake import DeltaTable, QueryBuilder

    expanded = expand(location)
    table = DeltaTable(expanded if is_url(expanded) else Path(expanded).expanduser().absolute())
    n_columns = len(table.schema().fields)
    check_width(n_columns, without_credentials(location))
    notes.add(f"Read version {table.version()} of the Delta Lake table.")
    options = {
        # A parallel scan shuffles the rows, which would change the folds and the digest from run to run.
        "datafusion.execution.target_partitions": "1",
        "datafusion.execution.batch_size": str(rows_per_batch(n_columns)),
    }
    rows = QueryBuilder(options).register("source", table).execute("SELECT * FROM source")
    return pa.RecordBatchReader.from_stream(rows)
