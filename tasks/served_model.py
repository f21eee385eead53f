"""The entry point that a registered model carries. MLflow runs this file where LAFS is not installed."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel


class ServedModel(PythonModel):
    # It has no MLflow signature or type hints, as either would refuse ints for floats, nulls and categories.
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        folder = Path(context.artifacts["predictor"])
        code = runpy.run_path(str(folder / "predictor.py"))  # Not imported: each version has its own copy.
        self.predictor = code["Predictor"].load(folder)

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        try:
            return self.predictor.predict(_as_frame(model_input).rename(columns=str))
        except ValueError as error:  # The scoring server shows only MLflow's own errors to the caller.
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _as_frame(rows: Any) -> pd.DataFrame:
    """From a frame, a dict of columns, one record or a list of them."""
    if isinstance(rows, dict):
        rows = _without_arrays(rows)
        return pd.DataFrame(rows if any(map(pd.api.types.is_list_like, rows.values())) else [rows])
    if isinstance(rows, list):
        return pd.DataFrame([_without_arrays(row) if isinstance(row, dict) else row for row in rows])
    return rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)


def _without_arrays(values: dict[str, Any]) -> dict[str, Any]:
    """The scoring server wraps even a single value in an array."""
    return {name: v.tolist() if isinstance(v, np.ndarray) and not v.ndim else v for name, v in values.items()}


set_model(ServedModel())
