"""The entry point that a registered model carries. MLflow runs this file where LAFS is not installed."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType


class ServedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        folder = Path(context.artifacts["predictor"])
        package = _register_package(folder / "code")
        self.predictor = import_module(f"{package}.models.predictor").Predictor.load(folder)
        self.predictor.check_usable()
        self.schema = import_module(f"{package}.models.stored_schema").load_schema(folder)
        self.convert_rows = import_module(f"{package}.models.cells").convert_rows
        self.require_columns = import_module(f"{package}.models.encoding").require_columns
        self.name_key = import_module(f"{package}.data.values").name_key
        _pass_rows_unchanged(Schema([ColSpec(AnyType(), name) for name in self.predictor.features]))

    # By any other hint MLflow would check the rows, and refuse ints for floats, nulls and categories.
    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        try:
            rows = self._with_trained_names(_as_frame(model_input).rename(columns=str))
            self.require_columns(rows, self.predictor.features)
            return self.predictor.predict(self.convert_rows(rows, self.schema))
        except ValueError as error:  # The scoring server shows only MLflow's own errors to the caller.
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _with_trained_names(self, rows: pd.DataFrame) -> pd.DataFrame:
        """As in `lafs predict`, a name's case and spacing matter only where two columns differ in them."""
        features = self.predictor.column_types
        absent = {self.name_key(name): name for name in features if name not in rows}
        others = [name for name in rows if name not in features] if absent else []
        return rows.rename(columns={name: absent.get(self.name_key(name), name) for name in others})


def _pass_rows_unchanged(schema: Schema) -> None:
    """Make MLflow hand over the rows as they came, for models with exactly this input schema.

    Even for columns of any type, MLflow drops one whose name differs in case or spacing, misreads a dict of
    lists of text, and refuses a Polars frame and every CSV request. It has no setting against that, so two
    of its functions are wrapped, once in a process. An MLflow that lacks them enforces the signature.
    """
    wrappers = [
        ("mlflow.pyfunc", "_enforce_schema", _skip_enforcement),
        ("mlflow.pyfunc.scoring_server", "parse_csv_input", _skip_csv_types),
    ]
    for module_name, function_name, wrap in wrappers:
        module = import_module(module_name)
        function = getattr(module, function_name, None)
        if function is None:
            continue
        if not hasattr(function, "lafs_schemas"):
            schemas: list[Schema] = []
            function = wrap(function, schemas)
            vars(function)["lafs_schemas"] = schemas
            setattr(module, function_name, function)
        if schema not in vars(function)["lafs_schemas"]:
            vars(function)["lafs_schemas"].append(schema)


def _skip_enforcement(enforce: Callable[..., Any], schemas: list[Schema]) -> Callable[..., Any]:
    def enforce_others(pf_input: Any, input_schema: Schema, *args: Any, **kwargs: Any) -> Any:
        return pf_input if input_schema in schemas else enforce(pf_input, input_schema, *args, **kwargs)

    return enforce_others


def _skip_csv_types(parse: Callable[..., Any], schemas: list[Schema]) -> Callable[..., Any]:
    def parse_csv(csv_input: Any, schema: Schema | None = None) -> Any:
        return parse(csv_input, None if schema in schemas else schema)

    return parse_csv


def _register_package(folder: Path) -> str:
    """Make the model's code importable, under a new name: each version has its own copy."""
    package = ModuleType(f"lafs_model_{uuid4().hex}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    return package.__name__


def _as_frame(rows: Any) -> pd.DataFrame:
    """From a frame, a dict of columns, one record or a list of them."""
    rows = _without_arrays(rows)
    if isinstance(rows, dict) and not any(map(pd.api.types.is_list_like, rows.values())):
        rows = [rows]
    if hasattr(rows, "to_pandas"):
        return rows.to_pandas()
    # As objects, cells keep their own types: a null would turn a column's long codes into floats.
    return pd.DataFrame(rows, dtype=object if isinstance(rows, list | dict) else None)


def _without_arrays(value: Any) -> Any:
    """The scoring server wraps even single values in arrays."""
    if isinstance(value, np.ndarray) and value.dtype.kind != "M":
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _without_arrays(item) for key, item in value.items()}
    return [_without_arrays(item) for item in value] if isinstance(value, list) else value


set_model(ServedModel())
