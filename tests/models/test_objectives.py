"""The objectives and boosting modes of XGBoost and LightGBM."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.errors import InputError
from lafs.evaluation.metrics import score
from lafs.models.fitting import fit_model
from lafs.models.predictor import Predictor
from lafs.models.spec import ModelSpec, check_model

RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame(RNG.uniform(-1, 1, size=(1300, 2)), columns=["size", "age"])
RESPONSE = np.exp(FEATURES["size"] - FEATURES["age"] / 2 + 0.15 * RNG.normal(size=1300)).to_numpy() / 10
TRAIN, TEST = slice(300), slice(300, None)


def training(response):
    return Dataset(FEATURES[TRAIN], Target("regression", response[TRAIN]), "y")


def fit(library, response, **params):
    return fit_model(ModelSpec(library, params), training(response), quick=True)


def predict(library, response, **params):
    return fit(library, response, **params).scores(FEATURES[TEST])


@pytest.mark.parametrize(
    ("library", "objective"),
    [
        *(("xgboost", f"reg:{name}") for name in ("absoluteerror", "pseudohubererror", "squaredlogerror")),
        *(("xgboost", name) for name in ("count:poisson", "reg:gamma", "reg:tweedie")),
        *(("lightgbm", name) for name in ("mae", "huber", "fair", "mape", "poisson", "gamma", "tweedie")),
    ],
)
def test_an_objective_learns_at_any_scale(library, objective, tmp_path):
    for scale in (1e-7, 3000, 1e12):
        fit(library, scale * RESPONSE, objective=objective).save(tmp_path)
        assert r2_score(RESPONSE[TEST], Predictor.load(tmp_path).scores(FEATURES[TEST]) / scale) > 0.8


@pytest.mark.parametrize(("library", "objective"), [("xgboost", "reg:logistic"), ("lightgbm", "xentropy")])
@pytest.mark.parametrize("scale", [1, 1e-4])
def test_shares_are_learnt_however_small(library, objective, scale):
    assert r2_score(scale * RESPONSE[TEST], predict(library, scale * RESPONSE, objective=objective)) > 0.8


@pytest.mark.parametrize("level", [0.2, 0.8])
def test_a_quantile_lies_above_its_share_of_new_rows(level):
    prices = 1e5 * RESPONSE
    for spec in (
        ModelSpec("xgboost", {"objective": "reg:quantileerror", "quantile_alpha": level}),
        ModelSpec("lightgbm", {"objective": "quantile", "alpha": level}),
    ):
        predicted = fit_model(spec, training(prices)).scores(FEATURES[TEST])
        assert np.mean(prices[TEST] < predicted) == pytest.approx(level, abs=0.07)


@pytest.mark.parametrize(
    ("library", "objective", "threshold"),
    [("xgboost", "reg:pseudohubererror", "huber_slope"), ("lightgbm", "huber", "alpha")],
)
def test_a_huber_threshold_is_in_the_units_of_the_target(library, objective, threshold):
    prices = 1000 * RESPONSE
    spoilt = prices + 1e6 * (np.arange(1300) % 25 == 0)
    robust, like_the_mean = (
        predict(library, spoilt, objective=objective, **{threshold: value}) for value in (20, 1e7)
    )
    assert r2_score(prices[TEST], robust) > 0.8
    assert like_the_mean.mean() > 20_000  # The outliers add 40,000 to a mean of about 130.


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_penalties_are_in_the_units_of_the_target(library):
    gain = "gamma" if library == "xgboost" else "min_gain_to_split"
    small, large, plain = (
        predict(library, scale * RESPONSE, n_estimators=20, **params) / scale
        for scale, params in [
            (1, {gain: 0.1, "reg_alpha": 0.2}),
            (1000, {gain: 1e5, "reg_alpha": 200}),
            (1, {}),
        ]
    )
    np.testing.assert_allclose(small, large, rtol=1e-4)
    assert not np.allclose(small, plain, rtol=1e-2)


@pytest.mark.parametrize(
    ("library", "objective", "metric"),
    [("lightgbm", "poisson", {"metric": "auc"}), ("xgboost", "reg:logistic", {"eval_metric": "aucpr"})],
)
def test_trees_stop_on_their_loss_whichever_way_a_metric_runs(library, objective, metric):
    expected = predict(library, RESPONSE, objective=objective)
    np.testing.assert_array_equal(predict(library, RESPONSE, objective=objective, **metric), expected)


@pytest.mark.parametrize("task", ["classification", "multiclass", "regression"])
@pytest.mark.parametrize(
    "mode", [{"boosting": "goss"}, {"data_sample_strategy": "GOSS"}, {"boosting_type": "rf"}], ids=str
)
def test_lightgbm_samples_rows_in_each_of_its_ways(mixed, task, mode):
    spec = ModelSpec("lightgbm", mode | {"n_estimators": 30})
    new = mixed(task, seed=1)
    check_model(spec, new)
    scores = fit_model(spec, mixed(task), quick=True).scores(new.features)
    if task == "regression":
        assert score("r2", new.target, scores) > 0.65
    else:
        assert score("log_loss", new.target, scores) < 0.75 * np.log(new.target.n_classes)


@pytest.mark.parametrize(
    ("library", "params", "shift", "message"),
    [
        ("xgboost", {"objective": "reg:gamma"}, -RESPONSE[TRAIN].min(), "above 0"),
        ("lightgbm", {"objective": "poisson"}, -1, "0 or more"),
        ("xgboost", {"objective": "reg:squaredlogerror"}, -2, "above -1"),
        ("xgboost", {"objective": "reg:logistic"}, 1, "from 0 to 1"),
        ("xgboost", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, 0, "one number"),
        ("xgboost", {"objective": "rank:pairwise"}, 0, "does not suit"),
        ("lightgbm", {"objective": "tweedy"}, 0, "Did you mean 'tweedie'"),
        ("lightgbm", {"objective": "huber", "boosting": "rf"}, 0, "lightgbm refuses"),
    ],
)
def test_an_objective_that_cannot_work_is_refused_before_training(library, params, shift, message):
    with pytest.raises(InputError, match=message):
        check_model(ModelSpec(library, params), training(RESPONSE + shift))
