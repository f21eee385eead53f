"""Tables and their folds, stored under content hashes so that flows and tasks can pass references."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather
from pydantic import BaseModel

from ...data.dataset import Dataset
from ...data.digest import table_digest
from ...data.schema import TableSchema
from ...data.target import Target
from ...evaluation.results import Fold
from ...io.atomic import atomic_write
from .paths import Workspace
from .snapshot_reader import SnapshotReader
from .table_uses import start_record

FORMAT_VERSION = 1
_ROLE = "\0"  # Starts the names of the columns that are not features; no reader lets it into a name.


class Snapshot(BaseModel, frozen=True):
    digest: str  # of the values alone: the same rows give the same digest in any file format
    file: str  # within the workspace's snapshots


def store_snapshot(dataset: Dataset, folder: Path | None = None) -> Snapshot:
    """Write the table to `folder`, by default the workspace's. Writing again mends a damaged copy."""
    target = dataset.target
    role_columns = pd.DataFrame({_ROLE + role: values for role, values in dataset.roles.items()})
    classes = None if target.classes is None else target.classes.tolist()
    about_target = {"task": target.task, "classes": classes, "target_name": dataset.target_name}
    digest = table_digest(dataset)
    metadata = {
        **about_target,
        "notes": dataset.notes,
        "left_out": dataset.left_out,
        "reading": dataset.schema.to_json(),
        "timing": {key: getattr(dataset, key) for key in ("order_is_duration", "gap", "is_panel")},
        "format_version": FORMAT_VERSION,
    }
    header = json.dumps(metadata, default=str).encode()
    snapshot = Snapshot(digest=digest, file=f"{digest}-{_hash(header)[:8]}.arrow")

    frame = pd.concat([dataset.features, role_columns], axis=1)
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    if folder is None:
        folder = _prepared_folder()
        start_record(Workspace.current(), digest)
    with atomic_write(folder / snapshot.file) as scratch:
        feather.write_feather(table.replace_schema_metadata({"lafs": header}), scratch, chunksize=len(table))
    return snapshot


def load_snapshot(
    snapshot: Snapshot,
    folder: Path | None = None,
    rows: np.ndarray | None = None,
    names: list[str] | None = None,
) -> Dataset:
    """Read the table from `folder`, by default the workspace's: whole, or these rows and features."""
    reader = SnapshotReader(_locate(snapshot, folder))
    metadata = json.loads(reader.schema.metadata[b"lafs"])
    role_table = reader.read_table([name for name in reader.schema.names if name.startswith(_ROLE)], rows)
    roles = {name.removeprefix(_ROLE): role_table[name].to_numpy().copy() for name in role_table.column_names}
    features = reader.read_frame(_feature_names(reader) if names is None else names, rows)
    classes = None if metadata["classes"] is None else np.array(metadata["classes"])
    target = Target(metadata["task"], roles.pop("values"), classes, roles.pop("event", None))
    schema = TableSchema.from_json(metadata["reading"])
    about = {"notes": metadata["notes"], "left_out": metadata.get("left_out", {}), "schema": schema}
    return Dataset(features, target, metadata["target_name"], **about, **roles, **metadata.get("timing", {}))


def load_features(snapshot: Snapshot, folder: Path, rows: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
    """Read the features' rows and columns at these positions."""
    reader = SnapshotReader(_locate(snapshot, folder))
    names = _feature_names(reader)
    return reader.read_frame([names[column] for column in columns], rows)


def count_cells(snapshot: Snapshot, folder: Path | None = None) -> int:
    """The table's number of rows times its number of features."""
    reader = SnapshotReader(_locate(snapshot, folder))
    return reader.n_rows * len(_feature_names(reader))


def store_folds(folds: list[Fold], folder: Path | None = None) -> str:
    """Store the folds beside the snapshots, and return their file's name."""
    arrays: dict[str, Any] = {"repeats": np.array([fold.repeat for fold in folds])}
    for index, fold in enumerate(folds):
        arrays |= {f"train{index}": fold.train, f"test{index}": fold.test}
    sizes = np.array([len(array) for array in arrays.values()])
    file = f"folds-{_hash(sizes, *arrays.values())}.npz"
    with atomic_write((folder or _prepared_folder()) / file) as scratch, scratch.open("wb") as output:
        np.savez(output, **arrays)
    return file


def load_folds(file: str, folder: Path | None = None) -> list[Fold]:
    with np.load((folder or Workspace.current().snapshots) / file) as arrays:
        repeats = arrays["repeats"].tolist()
        return [Fold(repeat, arrays[f"train{i}"], arrays[f"test{i}"]) for i, repeat in enumerate(repeats)]


def _locate(snapshot: Snapshot, folder: Path | None) -> Path:
    return (folder or Workspace.current().snapshots) / snapshot.file


def _feature_names(reader: SnapshotReader) -> list[str]:
    return [name for name in reader.schema.names if not name.startswith(_ROLE)]


def _prepared_folder() -> Path:
    workspace = Workspace.current()
    workspace.prepare()
    return workspace.snapshots


def _hash(*parts: bytes | np.ndarray) -> str:
    content = b"".join(part if isinstance(part, bytes) else part.tobytes() for part in parts)
    return hashlib.sha256(content).hexdigest()[:32]
