"""Inputs that have broken other selectors. Each must give the right columns, with every method."""

import random
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy import sparse
from threadpoolctl import threadpool_info

from lafs import InputError, make_selector
from lafs.selectors.registry import METHODS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Features .* are constant")

LEARNERS = [name for name in METHODS if name != "random"] + ["sklearn.feature_selection.SelectKBest"]
RIGHT = {"c", "f"}


@pytest.fixture(params=LEARNERS)
def make(request):
    return partial(make_selector, request.param, random_state=0)


def chosen(selector, X, y, **fit):
    return set(selector.fit(X, y, **fit).get_feature_names_out())


def test_rows_pair_by_position_not_by_index(make, table, rng):
    X, y = table
    assert chosen(make(k=2), X.set_axis(rng.permutation(300)), y.set_axis(rng.permutation(300))) == RIGHT


def test_k_equal_to_d_keeps_every_column(make, table):
    X, y = table
    selector = make(k=8).fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X), X)
    assert set(X.columns[selector.subset(2)]) == RIGHT
    assert sorted(selector.ranking_) == list(range(1, 9))
    assert selector.feature_importances_.min() >= 0
    assert selector.feature_importances_.sum() == pytest.approx(1)


def test_reordered_columns_give_the_same_names(make, table):
    X, y = table
    assert chosen(make(k=2), X[list("fhbdagec")], y) == RIGHT


@pytest.mark.parametrize("method", ["lafs", "mrmr", "rfe-lgbm", "lgbm-gain"])
def test_one_of_several_exact_copies_is_kept(method, table):
    X = table[0].assign(c2=table[0]["c"], c3=table[0]["c"])
    names = chosen(make_selector(method, k=2, random_state=0), X, 1.5 * X["c"] + X["f"] > 0)
    assert {name[0] for name in names} == RIGHT


@pytest.mark.parametrize(("dtype", "small", "large"), [("float32", 1e-9, 1e30), ("float64", 1e-200, 1e200)])
def test_scale_does_not_matter(make, table, dtype, small, large):
    X, y = table
    assert chosen(make(k=2), (X * [large, small, small, 1, 1, large, 1, 1]).astype(dtype), y) == RIGHT


def test_a_small_signal_on_a_large_offset(make, table):
    X, y = table
    X = X.assign(c=1.7e9 + X["c"], f=1_700_000_000_000_000_000 + (20 * X["f"]).astype(int), a=X["a"] + 1e12)
    assert chosen(make(k=2), X, y) == RIGHT


@pytest.mark.parametrize("method", [*LEARNERS, "random"])
def test_text_that_differs_in_every_row_ranks_last(method, table):
    X, y = table
    X.insert(0, "id", [f"{label}-{row}" for row, label in enumerate(y)])
    selector = make_selector(method, k=2, random_state=0).fit(X, y)
    assert (selector.ranking_[0], selector.feature_importances_[0]) == (9, 0)


def test_noise_with_many_categories_does_not_beat_a_signal(make, table, rng):
    X, y = table
    X = X.assign(a=rng.integers(100, size=300), b=rng.integers(15, size=300))
    X = X.astype({"a": "category", "b": "category"})
    assert chosen(make(k=2), X, y ^ (rng.random(300) < 0.1)) == RIGHT


def test_thirty_rows(make, table):
    X = table[0].head(30)
    assert chosen(make(k=1), X, X["c"] > 0) == {"c"}


def test_gaps_and_categories_carry_signal(make, table):
    X = table[0]
    y = (X["c"] > 0.5) | (X["f"].abs() < 0.4)
    X = X.assign(c=X["b"].where(X["c"] <= 0.5), f=pd.cut(X["f"], [-9, -1, -0.4, 0.4, 1, 9]))
    assert chosen(make(k=2), X, y) == RIGHT


def test_dates_booleans_and_nullable_numbers_in_pandas_and_polars(make, table):
    X = table[0]
    y = (X["c"] > 0) & (X["f"] > -0.5)
    X = X.assign(
        a=(X["a"] * 9).round().astype("Int64"),
        b=pd.to_timedelta(X["b"], "D"),
        c=pd.Timestamp("2024-05-01", tz="Asia/Tokyo") + pd.to_timedelta(X["c"], "min"),
        d=np.nan,
        f=(X["f"] > -0.5).astype("boolean").where(X["g"] > -2),
    )
    assert chosen(make(k=2), X, y) == chosen(make(k=2), pl.from_pandas(X), pl.Series(y)) == RIGHT


def test_sparse_input(make, table):
    X = table[0].where(table[0] > 0, 0)
    selector = make(k=2).fit(sparse.csr_matrix(X), X["c"] + X["f"] > 0.6)
    assert selector.get_support(indices=True).tolist() == [2, 5]


@pytest.mark.parametrize("task", ["multiclass", "regression", "survival"])
def test_other_targets(make, table, rng, task):
    X, selector = table[0], make(k=2)
    signal = X["c"] + X["f"]
    time, censored_at = rng.exponential(np.exp(-1.5 * signal)).round(2), rng.exponential(3, 300)
    y = {
        "multiclass": pd.cut(signal, [-9, -1, 0, 1, 9], labels=list("wxyz")),
        "regression": 1e20 + 1e12 * (signal + 0.3 * rng.standard_normal(300)),
        "survival": pd.DataFrame({"time": np.minimum(time, censored_at), "event": time <= censored_at}),
    }[task]
    if task == "multiclass" or task in selector.tasks:
        assert chosen(selector, X, y) == RIGHT
    else:
        with pytest.raises(InputError, match="does classification only"):
            selector.fit(X, y)


def test_weights_decide_which_rows_count(make, table):
    X = table[0]
    heavy = np.arange(300) < 100
    y = np.where(heavy, X["c"], X["f"]) > 0
    assert chosen(make(k=1), X, y, sample_weight=np.where(heavy, 30, 1)) == {"c"}
    assert chosen(make(k=1), X, y) == {"f"}


def test_forced_columns_and_groups(make, table):
    assert chosen(make(k=4, keep=["a"], column_groups=[["c", "h"]]), *table) == {"a", "c", "h", "f"}


@pytest.mark.parametrize("rows", [2, 5, 40])
def test_a_table_without_information_still_gets_a_ranking(make, rows):
    X = pd.DataFrame({"one": 1.0, "gap": np.nan, "text": ["same"] * rows})
    selector = make(k=2).fit(X, np.arange(rows) % 2)
    assert sorted(selector.ranking_) == [1, 2, 3]
    np.testing.assert_allclose(selector.feature_importances_, 1 / 3)


@pytest.mark.parametrize("seed", [0, None])
def test_a_fit_leaves_its_inputs_and_the_process_as_they_were(make, table, seed):
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        randomness = random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()
        threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        return randomness, threads, torch.get_num_threads(), float(torch.tensor(1e-40) * 2) > 0

    X, y, weights = np.array(table[0][:60], np.float32), table[1].to_numpy()[:60], np.arange(1.0, 61)
    X[0, 0] = np.nan
    selector = make(k=2, n_jobs=None if seed is None else 2).set_params(random_state=seed)
    torch.get_num_threads()  # starts torch's thread pool, which sets its size
    before, copies = state(), (X.copy(), y.copy(), weights.copy())
    selector.fit(X, y, weights)
    assert state() == before
    np.testing.assert_equal((X, y, weights), copies)
