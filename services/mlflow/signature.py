"""A model's MLflow signature, and its input example."""

from typing import Any

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from ...data.column_types import ColumnType
from ...data.dataset import Dataset
from ...models.predictor import Predictor

MIN_EXAMPLE_ROWS = 5  # A value that rests on fewer rows could identify one of them.
EXAMPLE_DIGITS = 3
_TYPE_BY_DTYPE_KIND = {"b": "boolean", "i": "long", "u": "long", "f": "double", "M": "datetime"}


def model_signature(predictor: Predictor, dataset: Dataset) -> ModelSignature:
    """The features by name, and the typed outputs.

    A feature is of any type, since the model reads "12%" as a number and "no" as false. For a column that is
    declared as a number or a boolean, MLflow refuses the first and turns the second into true.
    """
    inputs = [ColSpec(AnyType(), name) for name in predictor.features]
    predictions = predictor.predict(dataset.features.iloc[:0])
    outputs = [ColSpec(mlflow_type(dtype), name) for name, dtype in predictions.dtypes.items()]
    return ModelSignature(Schema(list(inputs)), Schema(list(outputs)))


def input_example(predictor: Predictor, dataset: Dataset) -> pd.DataFrame:
    """One made-up row, with each feature's typical value."""
    row = {
        name: _typical_value(dataset.features[name].dropna(), column_type)
        for name, column_type in predictor.column_types.items()
    }
    return pd.DataFrame([row], dtype=object)


def mlflow_type(dtype: Any) -> str:
    """MLflow's name for the type of a pandas or NumPy dtype."""
    return _TYPE_BY_DTYPE_KIND.get(dtype.kind, "string")


def _typical_value(values: pd.Series, column_type: ColumnType) -> Any:
    """The rounded median or the most frequent value, or None if too few rows stand behind it."""
    if len(values) < MIN_EXAMPLE_ROWS:
        return None
    if column_type == "date":
        return values.median().date().isoformat()
    if column_type == "number":
        median = float(values.median())
        if (values % 1 == 0).all():
            return round(median)
        return float(f"{median:.{EXAMPLE_DIGITS}g}")
    counts = values.value_counts()
    if counts.iloc[0] < MIN_EXAMPLE_ROWS:
        return None
    return bool(counts.index[0]) if column_type == "boolean" else str(counts.index[0])
