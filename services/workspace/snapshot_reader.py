"""Reading part of a snapshot, in little more memory than that part takes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

MAX_CELLS_AT_ONCE = 2_000_000


class SnapshotReader:
    """Reads columns by name, and `rows` by position or all of them for None."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with pa.OSFile(str(path)) as file:
            self.schema = pa.ipc.open_file(file).schema
        self.n_rows = len(self.read_table([self.schema.field(0).name], None))

    def read_table(self, names: list[str], rows: np.ndarray | None) -> pa.Table:
        table = feather.read_table(self.path, names, memory_map=False, use_threads=False)
        return table if rows is None else table.take(rows)

    def read_frame(self, names: list[str], rows: np.ndarray | None) -> pd.DataFrame:
        """Convert a group of columns at a time, so that Arrow's copy of the whole never exists."""
        if not names:
            return pd.DataFrame(index=range(self.n_rows if rows is None else len(rows)))
        width = max(1, MAX_CELLS_AT_ONCE // self.n_rows)
        if len(names) <= width:
            return _to_frame(self.read_table(names, rows))

        pool = pa.default_memory_pool()
        pool.release_unused()  # Arrow holds on to what earlier tables took,
        frame = self._read_in_groups(names, rows, width)
        pool.release_unused()  # and to a whole table's room after reading any part of one.
        return frame

    def _read_in_groups(self, names: list[str], rows: np.ndarray | None, width: int) -> pd.DataFrame:
        n_rows = self.n_rows if rows is None else len(rows)
        starts = range(0, len(names), width)
        groups = (_to_frame(self.read_table(names[start : start + width], rows)) for start in starts)
        first_type, *other_types = {self.schema.field(name).type for name in names}
        if other_types or not (pa.types.is_floating(first_type) or pa.types.is_integer(first_type)):
            return pd.concat(groups, axis=1)
        # In one array, which a selector can take without a copy.
        values = np.empty((n_rows, len(names)), first_type.to_pandas_dtype(), order="F")
        for start, group in zip(starts, groups, strict=True):
            values[:, start : start + width] = group.to_numpy()
        return pd.DataFrame(values, columns=names, copy=False)


def _to_frame(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas(use_threads=False)
    # Booleans with missing values come back as objects.
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = frame[name].astype("boolean")
    return frame
