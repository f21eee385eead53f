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
    """From a frame, a list of records, a dict of columns or one record. The server makes arrays of them."""
    if isinstance(rows, dict):
        return pd.DataFrame({name: np.atleast_1d(np.array(v, dtype=object)) for name, v in rows.items()})
    if isinstance(rows, np.ndarray) and rows.dtype == object:
        return pd.DataFrame(rows.tolist())
    return rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)


set_model(ServedModel())
