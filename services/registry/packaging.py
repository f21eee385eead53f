"""Saving a fitted model as an MLflow model that runs where LAFS is not installed."""

import shutil
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from ... import __file__ as library_file
from ...data.schema import TableSchema
from ...io.inference.missing import MISSING_AMONG_VALUES
from ...models.predictor import Predictor
from ..environment import environment

# The library's files that a model carries. They import only each other and the requirements below.
_MODEL_SOURCES = ("data/column_types.py", "data/values.py", "models/predictor.py")
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "xgboost")


def save_mlflow_model(folder: Path, predictor: Predictor, schema: TableSchema) -> None:
    """Write the model, its code and its requirements to `folder`, which must not exist yet."""
    import mlflow.pyfunc

    reading = schema.to_json()
    units = {name: unit for name, unit in reading.get("units", {}).items() if name in predictor.features}
    model_config = {
        "missing": sorted(
            MISSING_AMONG_VALUES | {text.strip().lower() for text in reading.get("missing", [])}
        ),
        "percentages": [name for name, unit in units.items() if unit == "%"],
    }
    # MLflow would otherwise ship the uv project of the working directory as the model's environment.
    with TemporaryDirectory() as scratch, environment(MLFLOW_UV_AUTO_DETECT="false"):
        files = Path(scratch) / "predictor"
        predictor.save(files)
        _copy_sources(files / "code")
        mlflow.pyfunc.save_model(
            str(folder),
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts={"predictor": str(files)},
            # By module, since XGBoost and MLflow each come under several package names.
            pip_requirements=[f"{name}=={import_module(name).__version__}" for name in _REQUIREMENTS],
            model_config=model_config,
            metadata={"task": predictor.task, "features": predictor.encoding.kinds, "units": units},
        )


def _copy_sources(folder: Path) -> None:
    for name in _MODEL_SOURCES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(library_file).parent / name, folder / name)
