import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from lafs import InputError, LAFSSelector


def kept(X, y, k, **params):
    return LAFSSelector(k, random_state=1, **params).fit(X, y).get_support(indices=True).tolist()


def as_target(signal, task, rng):
    if task != "survival":
        return signal if task == "regression" else signal > np.median(signal)
    time = np.ceil(20 * rng.exponential(np.exp(-signal)))
    return pd.DataFrame({"time": time, "event": rng.random(len(time)) < 0.8})


@pytest.mark.parametrize("task", ["classification", "regression", "survival"])
def test_linear_symmetric_and_joint_effects_are_found(rng, task):
    X = rng.standard_normal((800, 100))
    signal = X[:, 5] + 1.5 * abs(X[:, 20]) + X[:, 40] * X[:, 99]
    assert kept(X, as_target(signal, task, rng), 4) == [5, 20, 40, 99]


def test_every_prefix_is_the_best_subset_and_importances_fall_along_it(rng):
    X = rng.standard_normal((600, 30))
    selector = LAFSSelector(20, random_state=1).fit(X, X[:, :4] @ [1, 2, 4, 8])
    assert selector.subset(4).tolist() == [3, 2, 1, 0]
    assert (np.diff(selector.feature_importances_[selector.subset(6)]) < 0).all()


def test_near_copies_do_not_crowd_out_a_weak_cause(rng):
    causes = rng.standard_normal((600, 3))
    X = np.repeat(causes, 10, axis=1) + 0.1 * rng.standard_normal((600, 30))
    assert [column // 10 for column in kept(X, causes @ [3, 2, 0.7] > 0, 3)] == [0, 1, 2]


def test_the_others_are_judged_given_the_forced_columns(rng):
    X = rng.standard_normal((400, 10))
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]
    assert kept(X, 3 * X[:, 0] + X[:, 2], 2) == [0, 2]
    assert kept(X, 3 * X[:, 0] + X[:, 2], 2, keep=[1]) == [1, 2]


def test_a_group_is_judged_as_one(rng):
    X = rng.standard_normal((600, 12))
    y = X[:, :4].sum(1) + 1.4 * X[:, 8]
    assert kept(X, y, 1) == [8]
    assert kept(X, y, 4, column_groups=[[0, 1, 2, 3]]) == [0, 1, 2, 3]


def test_a_column_of_many_categories_is_found_among_others_like_it(rng):
    codes = rng.integers(150, size=(2000, 6))
    y = rng.standard_normal(150)[codes[:, 4]] + rng.standard_normal(2000) > 0
    assert kept(pd.DataFrame(codes).astype("category"), y, 1, steps=100) == [4]


def test_a_masked_column_passes_the_shortlist_of_a_wide_table(rng):
    X = rng.standard_normal((200, 3000))
    X[:, 0] += 0.3 * X[:, 1]
    assert kept(X, X[:, 0] - 0.3 * X[:, 1], 2) == [0, 1]


def test_the_whole_ranking_is_the_same_for_reordered_and_for_sparse_columns(rng):
    X, order = rng.random((150, 60)) * (rng.random((150, 60)) < 0.5), rng.permutation(60)
    y = X[:, 0] + rng.random(150) > 0.7
    ranking, reordered, from_sparse = (
        LAFSSelector(steps=60, random_state=1).fit(table, y).ranking_
        for table in (X, X[:, order], sparse.csr_array(X))
    )
    assert ranking[order].tolist() == reordered.tolist()
    assert ranking.tolist() == from_sparse.tolist()


def test_the_path_and_the_history_describe_the_fit(table):
    selector = LAFSSelector(2, steps=100, random_state=1).fit(*table)
    path, history = selector.elimination_path_[selector.subset(8)], selector.history_
    assert path[0] == 100 and (np.diff(path) <= 0).all()
    assert history["units"].tolist() == [(path >= step).sum() for step in history["step"]]
    assert history["loss"].min() < history["loss"].iloc[-1] / 2  # the last column cannot do alone
    assert selector.scan_coverage_["width"].tolist() == [8, 8, 8]


@pytest.mark.parametrize("task", ["classification", "regression", "survival"])
def test_auto_keeps_just_the_columns_that_matter(rng, task):
    X = rng.standard_normal((400, 10))
    assert kept(X, as_target(X[:, [2, 4, 7]].sum(1), task, rng), "auto", steps=100) == [2, 4, 7]


def test_auto_says_that_random_labels_hold_no_signal(rng):
    X, y = rng.standard_normal((100, 300)), rng.integers(2, size=100)
    with pytest.warns(UserWarning, match="no signal"):
        selector = LAFSSelector("auto", steps=50, random_state=1).fit(X, y)
    assert selector.k_ == 0 == selector.size_trials_["size"][0]
    assert not hasattr(selector.set_params(k=1).fit(X, y), "size_trials_")


def test_auto_counts_forced_columns_and_takes_categories_and_a_class_of_one_row(table, rng):
    X, y = table
    X, y = X.assign(c=pd.cut(X["c"], 6).astype(str)), np.r_[2, y[1:]]
    assert kept(X, y, "auto", keep=["a"], steps=100) == [0, 2, 5]


def test_torchs_threads_and_random_state_are_left_as_they_were(table):
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    LAFSSelector(2, steps=5, n_jobs=threads + 1).fit(*table)
    assert torch.get_num_threads() == threads and torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("params", [{"steps": 0}, {"entropy_weight": -1}, {"device": "gpu"}])
def test_a_bad_parameter_is_named(table, params):
    with pytest.raises(InputError, match=next(iter(params))):
        LAFSSelector(2, **params).fit(*table)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_missing_gpu_is_explained(table):
    with pytest.raises(InputError, match="finds no CUDA device"):
        LAFSSelector(2, device="cuda").fit(*table)
