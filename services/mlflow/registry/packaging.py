"""Saving a fitted model as an MLflow model that runs where LAFS is not installed."""

import shutil
from importlib import import_module, metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from ....data.dataset import Dataset
from ....data.missing import MissingTexts
from ....models.predictor import BOOSTING_LIBRARIES, Predictor
from ....models.scorers import EstimatorScorer
from ...code_version import LIBRARY_FOLDER
from ...environment import environment
from ..signature import input_example, model_signature
from .trained_inputs import TrainedInputs

# The library's files that a model carries. They import only each other and the model's requirements.
_MODEL_SOURCES = (
    "errors.py",
    "data/cell_formats.py",
    "data/column_types.py",
    "data/dates.py",
    "data/missing.py",
    "data/numbers.py",
    "data/schema.py",
    "data/values.py",
    "models/cells.py",
    "models/encoding.py",
    "models/errors.py",
    "models/pickling.py",
    "models/predictor.py",
    "models/scorers.py",
    "models/stored_schema.py",
    "models/transforms.py",
)
_BASE_MODULES = ("mlflow", "numpy", "pandas")
# These are required by module, since XGBoost and MLflow each come under several package names.
_NAMED_BY_MODULE = (*_BASE_MODULES, *BOOSTING_LIBRARIES)


def save_mlflow_model(folder: Path, predictor: Predictor, dataset: Dataset) -> None:
    """Write the model, its code and its requirements to `folder`, which must not exist yet."""
    import mlflow.pyfunc

    units = {name: unit for name, unit in dataset.schema.units.items() if name in predictor.features}
    # For those who read the MLmodel file. The model itself goes by its stored schema.
    model_config = {
        "missing": sorted(MissingTexts(dataset.schema.missing).among_values),
        "percentages": [name for name, unit in units.items() if unit == "%"],
    }
    # MLflow would otherwise ship the uv project of the working directory as the model's environment.
    with TemporaryDirectory() as scratch, environment(MLFLOW_UV_AUTO_DETECT="false"):
        files = Path(scratch) / "predictor"
        predictor.save(files)
        TrainedInputs.of(dataset, predictor).save(files)
        _copy_sources(files / "code")
        mlflow.pyfunc.save_model(
            str(folder),
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts={"predictor": str(files)},
            pip_requirements=_requirements(predictor),
            model_config=model_config,
            signature=model_signature(predictor, dataset),
            input_example=input_example(predictor, dataset),
            metadata={
                "task": predictor.task,
                "features": predictor.column_types,
                "units": units,
                "model": predictor.name,
                "storage": "cloudpickle" if isinstance(predictor.scorer, EstimatorScorer) else "pickle-free",
            },
        )


def _requirements(predictor: Predictor) -> list[str]:
    """Pin the packages of the modules that the model needs."""
    modules = {*_BASE_MODULES, *predictor.scorer.modules()}
    versions = {name: import_module(name).__version__ for name in modules.intersection(_NAMED_BY_MODULE)}
    if others := modules.difference(_NAMED_BY_MODULE):
        packages = metadata.packages_distributions()
        for module in others:
            versions |= {package: metadata.version(package) for package in packages.get(module, [])}
    return [f"{name}=={version}" for name, version in sorted(versions.items())]


def _copy_sources(folder: Path) -> None:
    for name in _MODEL_SOURCES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(LIBRARY_FOLDER / name, folder / name)
