"""A run's table as an MLflow dataset: its schema, its size and where its snapshot is."""

import json
from typing import Any

from mlflow import entities

from ...data.dataset import Dataset
from ..workspace.paths import Workspace
from ..workspace.snapshots import Snapshot
from .signature import mlflow_type

# MLflow fetches the schema whenever it reads the run, so that of a very wide table is cut.
MAX_SCHEMA_LENGTH = 100_000


def training_input(name: str, dataset: Dataset, snapshot: Snapshot) -> entities.DatasetInput:
    """The dataset input of a run that trains on this snapshot."""
    columns = _column_specs(dataset)
    n_rows, n_features = dataset.features.shape
    profile = {"num_rows": n_rows, "num_elements": n_rows * (n_features + 1), "target": dataset.target_name}
    if len(columns) <= n_features:
        profile["columns_not_in_schema"] = n_features + 1 - len(columns)
    source = {"uri": (Workspace.current().snapshots / snapshot.file).as_uri()}
    described = entities.Dataset(
        name,
        snapshot.digest,
        source_type="local",
        source=json.dumps(source),
        schema=json.dumps({"mlflow_colspec": columns}),
        profile=json.dumps(profile),
    )
    return entities.DatasetInput(described, [entities.InputTag("mlflow.data.context", "training")])


def _column_specs(dataset: Dataset) -> list[dict[str, Any]]:
    """The target, and then as many features as fit. A column with missing values is not `required`."""
    target = dataset.target
    labels = target.values if target.classes is None else target.classes
    specs = [{"type": mlflow_type(labels.dtype), "name": dataset.target_name, "required": True}]
    length = 0
    for name, column in dataset.features.items():
        spec = {"type": mlflow_type(column.dtype), "name": name, "required": not column.hasnans}
        length += len(json.dumps(spec))
        if length > MAX_SCHEMA_LENGTH:
            break
        specs.append(spec)
    return specs
