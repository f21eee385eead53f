"""A stored estimator after an upgrade of scikit-learn."""

import hashlib
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.models.fitting import fit_model
from lafs.models.predictor import ModelInputError, Predictor
from lafs.models.spec import ModelSpec

RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame({"a": RNG.normal(size=80), "b": RNG.choice([1, 2, 7, np.nan], 80)})
DATASET = Dataset(FEATURES, parse_target(FEATURES["a"] + RNG.normal(size=80) > 0), "y")


def store_as_older(folder, content, version=3):
    """Put a pickle into a stored model, as if scikit-learn 1.0.2 had made it."""
    fit_model(ModelSpec(LogisticRegression()), DATASET).save(folder)
    description = json.loads((folder / "predictor.json").read_text())
    description["libraries"]["sklearn"] = "1.0.2"
    description["files"]["estimator.pkl"] = hashlib.sha256(content).hexdigest()
    if version == 2:
        del description["scorer"]["preparation"]
    (folder / "predictor.json").write_text(json.dumps(description | {"format_version": version}))
    (folder / "estimator.pkl").write_bytes(content)


def test_only_the_users_estimator_is_pickled(tmp_path):
    fit_model(ModelSpec(LogisticRegression()), DATASET).save(tmp_path)
    assert type(pickle.loads((tmp_path / "estimator.pkl").read_bytes())) is LogisticRegression


@pytest.mark.parametrize(
    ("scaler", "model"),
    [(StandardScaler(), LogisticRegression()), (MinMaxScaler(clip=True), MultinomialNB())],
)
def test_format_2_scores_as_before_without_running_its_imputer(scaler, model, tmp_path, monkeypatch):
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    pipeline = Pipeline([("impute", imputer), ("scale", scaler), ("model", model)])
    new = pd.concat([FEATURES, 3 * FEATURES.assign(a=np.nan)])
    expected = pipeline.fit(FEATURES, DATASET.target.values).predict_proba(new)
    store_as_older(tmp_path, pickle.dumps(pipeline), version=2)
    monkeypatch.delattr(SimpleImputer, "transform")
    np.testing.assert_allclose(Predictor.load(tmp_path).scores(new), expected)
    np.testing.assert_allclose(fit_model(ModelSpec(model), DATASET).scores(new), expected)


@pytest.mark.parametrize("content", [b"csklearn.gone\nModel\n.", pickle.dumps(LogisticRegression())])
def test_a_pickle_that_fails_names_both_versions_and_can_still_be_read(content, tmp_path):
    store_as_older(tmp_path, content)
    predictor = Predictor.load(tmp_path)
    assert predictor.features == ["a", "b"]
    message = rf"scikit-learn 1\.0\.2, and {sklearn.__version__} is installed.*lafs retrain"
    with pytest.raises(ModelInputError, match=message):
        predictor.scores(FEATURES)
    with pytest.raises(ModelInputError, match=message):
        predictor.check_usable()
