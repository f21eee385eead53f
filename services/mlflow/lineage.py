"""A run's table as an MLflow dataset: its schema, its size and where its snapshot is."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mlflow import entities

from ...config.run import RunConfig
from ...data.dataset import Dataset
from ...pipeline.table import StoredTable
from .client import mlflow_client
from .runs import Run, parent_run
from .signature import mlflow_type

# MLflow fetches the schema whenever it reads the run, so that of a very wide table is cut.
MAX_SCHEMA_LENGTH = 100_000


@contextmanager
def training_run(config: RunConfig, table: StoredTable, flow_run_id: str) -> Iterator[Run]:
    """Start the MLflow run that trains on this table. It ends as finished, failed or killed on leaving."""
    with parent_run(mlflow_client(), config.model_name, config.redacted(), flow_run_id) as run:
        shape = {"rows": table.dataset.table_rows, "columns": len(table.names)}
        if table.dataset.sample:
            shape["sample_rows"] = table.n_rows
        run.log(params={"data_digest": table.snapshot.digest, **shape, "task": table.dataset.target.task})
        run.log_dataset(training_input(config.model_name, table))
        yield run


def training_input(name: str, table: StoredTable) -> entities.DatasetInput:
    """The dataset input of a run that trains on this table."""
    dataset = table.dataset
    columns = _column_specs(dataset)
    n_rows, n_features = dataset.table_rows, len(dataset.names)
    profile = {"num_rows": n_rows, "num_elements": n_rows * (n_features + 1), "target": dataset.target_name}
    if len(columns) <= n_features:
        profile["columns_not_in_schema"] = n_features + 1 - len(columns)
    source = {"uri": table.path.as_uri()}
    described = entities.Dataset(
        name,
        table.snapshot.digest,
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
