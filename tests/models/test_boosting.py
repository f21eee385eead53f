from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.errors import InputError
from lafs.models.fitting import fit_model
from lafs.models.predictor import Predictor
from lafs.models.spec import ModelSpec

pytestmark = pytest.mark.parametrize("library", ["xgboost", "lightgbm"])


def binary(features, labels, **fields):
    return Dataset(
        features, Target("classification", np.asarray(labels, int), np.array([0, 1])), "y", **fields
    )


def noise(rng, rows):
    return pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")


def count_trees(predictor):
    return [
        booster.num_trees() if hasattr(booster, "num_trees") else booster.num_boosted_rounds()
        for booster in predictor.scorer.boosters
    ]


def test_on_noise_the_log_loss_is_that_of_the_base_rate(library):
    excess = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        labels = rng.random(60) < 0.3
        scores = fit_model(ModelSpec(library), binary(noise(rng, 60), labels)).scores(noise(rng, 2000))[:, 1]
        new = rng.random(2000) < 0.3
        excess.append(log_loss(new, scores) / log_loss(new, np.full(2000, labels.mean())) - 1)
        assert len(np.unique(scores)) > 100  # The ranking survives.
    assert np.median(excess) < 0.002
    assert np.mean(excess) < 0.02


def test_sixty_rows_are_enough_for_a_clear_signal(library):
    features = noise(np.random.default_rng(0), 1060)
    labels = features["x0"] + features["x1"] > 0
    scores = fit_model(ModelSpec(library), binary(features[:60], labels[:60])).scores(features[60:])[:, 1]
    assert roc_auc_score(labels[60:], scores) > 0.95
    assert log_loss(labels[60:], scores) < 0.35


@pytest.mark.parametrize("declared", [True, False])
def test_groups_and_copies_are_not_learnt_by_heart(library, declared):
    person = np.repeat(np.arange(60), 6)
    spreads = []
    for seed in range(7):  # In some draws, chance gives 60 people a real pattern.
        rng = np.random.default_rng(seed)
        features = noise(rng, 60).iloc[person].reset_index(drop=True)
        if declared:
            features += 0.01 * noise(rng, 360)
        dataset = binary(features, person % 2, groups=person.astype(str) if declared else None)
        spreads.append(fit_model(ModelSpec(library), dataset).scores(noise(rng, 500))[:, 1].std())
    assert np.median(spreads) < 0.03


def test_a_pattern_that_does_not_last_is_not_trusted_under_a_time_order(library):
    rng = np.random.default_rng(2)
    time = np.arange(600.0)
    dataset = binary(pd.DataFrame({"time": time}), (time // 20) % 2, order=time)
    future = pd.DataFrame({"time": 600 + rng.random(5)})
    ordered = fit_model(ModelSpec(library), dataset).scores(future)[:, 1]
    shuffled = fit_model(ModelSpec(library), replace(dataset, order=None)).scores(future)[:, 1]
    assert np.abs(ordered - 0.5).max() < 0.1 < np.abs(shuffled - 0.5).min()


def test_a_thousand_categories_keep_their_own_means(library):
    rng = np.random.default_rng(3)
    shop = rng.integers(1000, size=12000)
    response = 2 * rng.normal(size=1000)[shop] + 0.5 * rng.normal(size=12000)
    features = pd.DataFrame({"shop": pd.Categorical(shop.astype(str))})
    fitted = fit_model(
        ModelSpec(library), Dataset(features[:9000], Target("regression", response[:9000]), "y")
    )
    assert r2_score(response[9000:], fitted.scores(features[9000:])) > 0.91


@pytest.mark.parametrize("sign", [1, -1])
def test_a_signal_in_the_last_fifth_of_a_percent_is_found(library, sign):
    amount = np.random.default_rng(4).lognormal(size=10000)
    labels = amount > np.quantile(amount, 0.998)
    features = pd.DataFrame({"amount": sign * amount})
    predicted = fit_model(ModelSpec(library), binary(features, labels)).predict(features)["prediction"]
    assert predicted[labels].mean() >= 0.75
    assert predicted[~labels].sum() <= 5


def test_a_class_with_one_row_is_no_obstacle(library):
    features = noise(np.random.default_rng(5), 200)
    codes = np.append(np.digitize(features["x0"][:-1], [-0.5, 0.5]), 3)
    fitted = fit_model(
        ModelSpec(library), Dataset(features, Target("classification", codes, np.arange(5)), "y")
    )
    assert (fitted.predict(features)["prediction"] == codes).mean() > 0.9
    assert (fitted.scores(features) > 0).all()


def test_a_given_number_of_trees_is_the_whole_model(library, mixed):
    dataset = mixed()
    fitted = fit_model(ModelSpec(library, {"n_estimators": 7}), dataset)
    assert count_trees(fitted) == [7]
    stump = fit_model(ModelSpec(library, {"n_estimators": 1, "max_depth": 1}), dataset)
    assert len(np.unique(stump.scores(dataset.features)[:, 1])) == 2


def test_aliases_override_the_defaults_alike(library, mixed):
    dataset = mixed()
    one, other, default = [
        fit_model(ModelSpec(library, params), dataset).scores(dataset.features)
        for params in ({"eta": 0.5, "lambda": 9}, {"learning_rate": 0.5, "reg_lambda": 9}, {})
    ]
    np.testing.assert_array_equal(one, other)
    assert not np.allclose(one, default)


@pytest.mark.parametrize("positive", ["no", "yes"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_constraint_holds_even_against_the_data(library, mixed, sign, positive):
    dataset = mixed()
    spec = ModelSpec(library, {"monotone_constraints": {"x [m]": sign, "not in this subset": 1}})
    fitted = fit_model(spec, dataset, positive=positive)
    grid = dataset.features.iloc[np.repeat(np.arange(10), 30)].copy()
    grid["x [m]"] = np.tile(np.linspace(10, 90, 30), 10)
    steps = sign * np.diff(fitted.predict(grid)[f"probability_{positive}"].to_numpy().reshape(10, 30))
    assert steps.min() >= 0
    if (sign == 1) == (positive == "yes"):
        assert steps.sum(axis=1).mean() > 0.3


def test_a_monotone_constraint_is_refused_for_three_classes(library, mixed):
    with pytest.raises(InputError, match="3 classes"):
        fit_model(ModelSpec(library, {"monotone_constraints": {"x [m]": 1}}), mixed("multiclass"))


def test_the_users_own_objective_keeps_its_link(library, tmp_path):
    rng = np.random.default_rng(6)
    features = noise(rng, 600)
    rate = np.exp(features["x0"].clip(-2, 2))
    spec = ModelSpec(library, {"objective": "count:poisson" if library == "xgboost" else "poisson"})
    fit_model(spec, Dataset(features, Target("regression", 1.0 * rng.poisson(rate)), "y")).save(tmp_path)
    predicted = Predictor.load(tmp_path).scores(features)
    assert predicted.min() > 0
    assert r2_score(rate, predicted) > 0.8


def test_calibration_keeps_scale_pos_weight(library):
    features = noise(np.random.default_rng(7), 200)
    fitted = fit_model(ModelSpec(library, {"scale_pos_weight": 4}), binary(features, np.arange(200) < 40))
    assert fitted.scores(features)[:, 1].mean() == pytest.approx(0.5, abs=0.05)
