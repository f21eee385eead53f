"""A run's table in a file that is named by its content, so that each process reads only what it needs."""

import hashlib
import json
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather
from pydantic import BaseModel

from ..data.dataset import Dataset
from ..data.digest import table_digest
from ..data.sampling import Sample
from ..data.schema import TableSchema
from ..data.target import Target
from ..io.atomic import atomic_write
from ..io.memory import return_unused_memory
from ..io.tall.whole import WholeTable

FORMAT_VERSION = 1
MAX_KEPT_CELLS = 10_000_000  # A larger table is not kept in memory while jobs run.
MAX_CELLS_AT_ONCE = 2_000_000
_ROLE = "\0"  # Starts the names of the columns that are not features; no reader lets it into a name.
_TIMING_FIELDS = ("order_is_duration", "gap", "is_panel", "half_life")


class Snapshot(BaseModel, frozen=True):
    """The name of a stored table, which flows and jobs pass in place of its rows."""

    digest: str  # of the values alone: the same rows give the same digest in any file format
    file: str


class StoredTable:
    """A snapshot's file in `folder`. If that is a sample, the process that drew it has the `whole` table."""

    def __init__(self, snapshot: Snapshot, folder: Path, whole: WholeTable | None = None) -> None:
        self.snapshot = snapshot
        self.whole = whole
        self.path = folder / snapshot.file
        with pa.OSFile(str(self.path)) as file:
            self._schema = pa.ipc.open_file(file).schema
        self.names = [name for name in self._schema.names if not name.startswith(_ROLE)]
        self.n_rows = len(self._read_arrow([self._schema.field(0).name], None))
        self.n_cells = self.n_rows * len(self.names)
        self.is_large = self.n_cells > MAX_KEPT_CELLS

    @classmethod
    def write(
        cls, dataset: Dataset, folder: Path, digest: str | None = None, whole: WholeTable | None = None
    ) -> "StoredTable":
        """Store the table. Writing it again mends a damaged copy."""
        target = dataset.target
        metadata = {
            "task": target.task,
            "classes": None if target.classes is None else target.classes.tolist(),
            "target_name": dataset.target_name,
            "notes": dataset.notes,
            "left_out": dataset.left_out,
            "reading": dataset.schema.to_json(),
            "timing": {key: getattr(dataset, key) for key in _TIMING_FIELDS},
            **({"sample": asdict(dataset.sample)} if dataset.sample else {}),
            "format_version": FORMAT_VERSION,
        }
        header = json.dumps(metadata, default=str).encode()
        digest = digest or table_digest(dataset)
        snapshot = Snapshot(digest=digest, file=f"{digest}-{hashlib.sha256(header).hexdigest()[:8]}.arrow")

        roles = pd.DataFrame({_ROLE + role: values for role, values in dataset.roles.items()})
        frame = pd.concat([dataset.features, roles], axis=1)
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        with atomic_write(folder / snapshot.file) as scratch:
            table = table.replace_schema_metadata({"lafs": header})
            feather.write_feather(table, scratch, chunksize=len(table))
        return cls(snapshot, folder, whole)

    @cached_property
    def dataset(self) -> Dataset:
        """The whole table, which is kept until `release`."""
        return self._read_file(None, self.names)

    def release(self) -> None:
        """Leave a large table's memory to the workers. It is read again when it is next needed."""
        if self.is_large:
            vars(self).pop("dataset", None)
            return_unused_memory()

    def read(self, rows: np.ndarray | None = None, names: list[str] | None = None) -> Dataset:
        """These rows and features, by default all. A small table is read only once."""
        names = self.names if names is None else names
        if self.is_large:
            return self._read_file(rows, names)
        part = replace(self.dataset, features=self.dataset.features[names])
        return part if rows is None else part.take(rows)

    def read_features(self, rows: np.ndarray, names: list[str]) -> pd.DataFrame:
        """As `read`, without the target, which a fold's test rows must not show."""
        if self.is_large:
            return self._read_columns(rows, names)
        return self.dataset.features[names].iloc[rows].reset_index(drop=True)

    def _read_file(self, rows: np.ndarray | None, names: list[str]) -> Dataset:
        metadata = json.loads(self._schema.metadata[b"lafs"])
        stored = self._read_arrow([name for name in self._schema.names if name.startswith(_ROLE)], rows)
        roles = {name.removeprefix(_ROLE): stored[name].to_numpy().copy() for name in stored.column_names}
        classes = None if metadata["classes"] is None else np.array(metadata["classes"])
        return Dataset(
            self._read_columns(rows, names),
            Target(metadata["task"], roles.pop("values"), classes, roles.pop("event", None)),
            metadata["target_name"],
            notes=metadata["notes"],
            left_out=metadata.get("left_out", {}),
            schema=TableSchema.from_json(metadata["reading"]),
            sample=Sample(**metadata["sample"]) if "sample" in metadata else None,
            **roles,
            **metadata.get("timing", {}),
        )

    def _read_columns(self, rows: np.ndarray | None, names: list[str]) -> pd.DataFrame:
        """Convert a group of columns at a time, so that Arrow's copy of the whole never exists."""
        n_rows = self.n_rows if rows is None else len(rows)
        if not names:
            return pd.DataFrame(index=range(n_rows))
        width = max(1, MAX_CELLS_AT_ONCE // self.n_rows)
        if len(names) <= width:
            return _to_frame(self._read_arrow(names, rows))

        pa.default_memory_pool().release_unused()  # Arrow holds on to what earlier tables took,
        starts = range(0, len(names), width)
        groups = (_to_frame(self._read_arrow(names[start : start + width], rows)) for start in starts)
        first_type, *other_types = {self._schema.field(name).type for name in names}
        if other_types or not (pa.types.is_floating(first_type) or pa.types.is_integer(first_type)):
            frame = pd.concat(groups, axis=1)
        else:  # In one array, which a selector can take without a copy.
            values = np.empty((n_rows, len(names)), first_type.to_pandas_dtype(), order="F")
            for start, group in zip(starts, groups, strict=True):
                values[:, start : start + width] = group.to_numpy()
            frame = pd.DataFrame(values, columns=names, copy=False)
        pa.default_memory_pool().release_unused()  # and to a whole table's room after reading a part.
        return frame

    def _read_arrow(self, names: list[str], rows: np.ndarray | None) -> pa.Table:
        table = feather.read_table(self.path, names, memory_map=False, use_threads=False)
        return table if rows is None else table.take(rows)


def _to_frame(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas(use_threads=False)
    # Booleans with missing values come back as objects.
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[name] = frame[name].astype("boolean")
    return frame
