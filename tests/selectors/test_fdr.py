import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils import estimator_checks

from lafs import InputError, LAFSSelector

RELATED = {*(f"copy{j}" for j in range(10)), "left", "right", "colour"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 22)), columns=["left", "right", *(f"noise{j}" for j in range(20))])
    cause = rng.normal(size=500)
    for j in range(10):
        X[f"copy{j}"] = cause + rng.normal(size=500) / 10
    X["colour"] = rng.choice(["red", "green", None], 500)
    return X, cause + np.sign(X["left"] * X["right"]) + 2 * X["colour"].isna() + rng.normal(size=500) / 2


def fit(X, y, **params):
    return LAFSSelector(**{"fdr": 0.01, "random_state": 0, **params}).fit(X, y)


@pytest.mark.parametrize("k", [None, "auto", 20])
def test_every_related_column_is_kept(table, k):
    selector = fit(*table, k=k, steps=20)
    assert set(selector.get_feature_names_out()) == RELATED
    assert (selector.get_support() == (selector.q_values_ <= 0.01)).all()
    assert selector.transform(table[0]).shape == (500, 13)


def test_a_cap_keeps_the_most_useful_and_not_the_surest(table):
    kept = set(fit(*table, k=4).get_feature_names_out())
    assert len(kept) == 4
    assert {"left", "right", "colour"} < kept < RELATED


def test_forced_columns_and_whole_groups_are_added(table):
    selector = fit(*table, keep=["noise0"], column_groups=[["left", "noise1"]], steps=20)
    assert set(selector.get_feature_names_out()) == RELATED | {"noise0", "noise1"}


@pytest.mark.filterwarnings("ignore:No features were selected")
def test_an_empty_result_is_said(table):
    X, y = table
    with pytest.warns(UserWarning, match="No column is related to the target at a false discovery rate of"):
        selector = fit(X, np.random.default_rng(0).permutation(y), steps=20)
    assert selector.k_ == 0
    assert selector.transform(X).shape == (500, 0)


@pytest.mark.parametrize("noise", [0, 1])
def test_in_time_order_columns_that_only_wander_with_the_target_are_not_kept(noise):
    rng = np.random.default_rng(3)
    series = rng.normal(size=(1500, 31)).cumsum(axis=0) / 10 + noise * rng.normal(size=(1500, 31))
    X = series[:, 1:]
    y = series[:, 0] + X[:, 4] - X[:, 9]
    in_order = LAFSSelector(fdr=0.05, cv=TimeSeriesSplit(), steps=20, random_state=0).fit(X, y)
    assert in_order.get_support(indices=True).tolist() == [4, 9]
    assert LAFSSelector(fdr=0.05, steps=20, random_state=0).fit(X, y).k_ > 10


def test_few_groups_are_warned_of(table):
    with pytest.warns(UserWarning, match="fewer than 20 groups"):
        LAFSSelector(fdr=0.1, steps=20).fit(*table, groups=np.arange(500) % 4)


def test_class_weights_and_sparse_storage_change_no_q_value():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.1, (600, 30)).astype(float)
    y = X[:, 3] + rng.normal(size=600) / 2 > 1
    X[:, 0] = rng.normal(size=600)  # No two rows are equal.
    q_values = fit(X, y, steps=20).q_values_
    assert q_values.argmin() == 3
    assert fit(X, y, class_weight="balanced", steps=20).q_values_ == pytest.approx(q_values, rel=1e-3)
    assert fit(sparse.csr_array(X), y, steps=20).q_values_ == pytest.approx(q_values, rel=1e-3)


def test_a_refit_without_fdr_has_no_q_values(table):
    selector = fit(*table, steps=20).set_params(fdr=None).fit(*table)
    assert selector.k_ == 10
    assert not hasattr(selector, "q_values_")


@pytest.mark.parametrize("fdr", [0, 1, 10, -0.1, "0.1", True, np.nan])
def test_a_rate_is_between_zero_and_one(table, fdr):
    with pytest.raises(InputError, match="fdr must be a number above 0 and below 1"):
        fit(*table, fdr=fdr)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks():
    weight_checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    results = estimator_checks.check_estimator(
        LAFSSelector(fdr=0.1, steps=5, random_state=0),
        expected_failed_checks=dict.fromkeys(weight_checks, "a weight is no count of observations"),
        on_fail=None,
    )
    assert len(results) > 40
    assert {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"} == {}
