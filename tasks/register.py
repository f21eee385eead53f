"""Registering a feature set and its model as one version."""

import shutil
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient

from .. import predictor as predictor_module
from ..dataset import Dataset
from ..evaluation.comparison import Comparison
from ..predictor import Predictor
from ..promotion.drift import training_profile
from ..promotion.formats import to_json
from ..promotion.rows import TrainingRows
from ..promotion.version import VersionRecord, row_roles
from ..reading.cells import GAPS
from .drift import drift_suite
from .environment import environment
from .registry import CHALLENGER, Registry
from .versions import library_versions

_SERVING = ("mlflow", "numpy", "pandas", "xgboost")


def register_version(
    client: MlflowClient,
    *,
    name: str,
    run_id: str,
    dataset: Dataset,
    data_digest: str,
    config: dict[str, Any],
    comparison: Comparison,
    predictor: Predictor,
) -> int:
    """Log the model to the run, register it, and mark it `@challenger`. `config` holds no credentials.

    The version is created last, so a crash or a full disk leaves either all of it or none.
    """
    record = VersionRecord(
        features=predictor.features,
        method=comparison.chosen.method,
        k=comparison.chosen.k,
        metric=comparison.metric,
        leaderboard=comparison.leaderboard(),
        rows=len(dataset),
        data_digest=data_digest,
        config=config,
        reading=dataset.reading,
        libraries=library_versions(),
    )
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _save_model(folder / "model", predictor, dataset.reading)
        _save_record(folder / "version", record, dataset)
        client.log_artifacts(run_id, scratch)
    registry = Registry(client, name)
    registry.create()
    tags = {
        "method": record.method,
        "k": record.k,
        record.metric: record.scores[record.metric],
        "rows": record.rows,
        "data_digest": data_digest,
    }
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    created = client.create_model_version(
        name, source, run_id, {key: str(value) for key, value in tags.items()}, await_creation_for=0
    )
    client.set_registered_model_alias(name, CHALLENGER, created.version)
    return int(created.version)


def _save_model(folder: Path, predictor: Predictor, reading: dict[str, Any]) -> None:
    import mlflow.pyfunc

    units = {name: unit for name, unit in reading.get("units", {}).items() if name in predictor.features}
    spelling = {
        "missing": sorted(GAPS | {text.strip().lower() for text in reading.get("missing", [])}),
        "percentages": [name for name, unit in units.items() if unit == "%"],
    }
    # MLflow would otherwise ship the uv project of the working directory as the model's environment.
    with TemporaryDirectory() as scratch, environment(MLFLOW_UV_AUTO_DETECT="false"):
        files = Path(scratch) / "predictor"
        predictor.save(files)
        shutil.copyfile(predictor_module.__file__, files / "predictor.py")
        mlflow.pyfunc.save_model(
            str(folder),
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts={"predictor": str(files)},
            # By module, since XGBoost and MLflow each come under several package names.
            pip_requirements=[f"{name}=={import_module(name).__version__}" for name in _SERVING],
            model_config=spelling,
            metadata={"task": predictor.task, "features": predictor.encoding.kinds, "units": units},
        )


def _save_record(folder: Path, record: VersionRecord, dataset: Dataset) -> None:
    folder.mkdir()
    TrainingRows.of(dataset, record.features, row_roles(record.config)).save(folder / "rows.npz")
    contents = {
        "version": asdict(record),
        "profile": training_profile(dataset.features),
        "suite": {"suite": drift_suite(record.features)},
    }
    for name, content in contents.items():
        (folder / f"{name}.json").write_text(to_json(content), encoding="utf-8")
