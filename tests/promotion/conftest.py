"""Small tables, and a pipeline without Prefect that trains on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.evaluation.comparison import Comparison, compare
from lafs.evaluation.results import FoldResult
from lafs.evaluation.splits import make_folds
from lafs.models.fitting import fit_model
from lafs.models.predictor import Predictor
from lafs.models.spec import ModelSpec
from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.registry.registration import register_version
from lafs.services.mlflow.registry.versions import Registry


def _dataset(rows=400, task="classification", signal=("x0", "x1"), noise=0.5, seed=0):
    """A longer table of the same seed starts with the rows of a shorter one."""
    draws = np.random.default_rng(seed).normal(size=(rows, 8))
    features = pd.DataFrame(draws[:, :6]).add_prefix("x")
    response = features[list(signal)].sum(axis=1).to_numpy() + noise * draws[:, 6]
    target = {
        "classification": Target(task, (response > 0).astype(int), np.array(["no", "yes"])),
        "regression": Target(task, response),
        "survival": Target(task, np.exp(-response), event=draws[:, 7] < 1),
    }[task]
    return Dataset(features, target, "y")


@dataclass
class Trained:
    folds: list
    results: dict
    comparison: Comparison
    predictor: Predictor


def _train(dataset, features, params=None, spec=None, folds=None):
    """Cross-validate a model on a given feature set, and fit it on all rows."""
    spec = spec or ModelSpec("xgboost-paper", params or {"n_estimators": 20, "max_depth": 3})
    table, k = dataset.features[list(features)], len(features)
    subset = {k: dataset.features.columns.get_indexer(features)}
    folds, results = folds or make_folds(dataset, 3, 1, 0), []
    for fold in folds:
        fitted = fit_model(spec, Dataset(table.iloc[fold.train], dataset.target.take(fold.train), "y"))
        predictions = {k: fitted.scores(table.iloc[fold.test])}
        results.append(FoldResult(np.ones(len(dataset.names)), subset, predictions, {k: 0}, {k: 0}))
    comparison = compare(dataset, folds, {"mi": results}, failures={})
    return Trained(folds, {"mi": results}, comparison, fit_model(spec, Dataset(table, dataset.target, "y")))


@pytest.fixture(scope="session")
def make_dataset():
    return _dataset


@pytest.fixture(scope="session")
def train():
    return _train


@pytest.fixture
def registry(workspace):
    return Registry(mlflow_client(), "churn")


@pytest.fixture(scope="session")
def register():
    def register(registry, features=("x0", "x1"), dataset=None, spec=None):
        dataset, client = dataset or _dataset(60), registry.client
        trained = _train(dataset, features, spec=spec)
        return register_version(
            client,
            name=registry.name,
            run_id=client.create_run(experiment_id(client, "registry")).info.run_id,
            dataset=dataset,
            data_digest="digest",
            config={"seed": 0},
            comparison=trained.comparison,
            predictor=trained.predictor,
        )

    return register
