import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.errors import InputError
from lafs.evaluation.splits import make_folds


def table(labels, features=None, **roles):
    labels = np.asarray(labels)
    if features is None:
        features = np.random.default_rng(0).normal(size=(len(labels), 4))
    frame = pd.DataFrame(features).rename(columns=str).reset_index(drop=True)
    return Dataset(frame, Target("classification", labels, np.unique(labels)), "y", **roles)


def straddles(folds, codes):
    return any(set(codes[fold.train]) & set(codes[fold.test]) for fold in folds)


@pytest.mark.parametrize("seed", range(5))
def test_every_repeat_tests_each_row_once_with_even_classes(seed):
    labels = np.repeat(np.arange(5), [61, 23, 7, 2, 1])
    folds = make_folds(table(labels), 5, 2, seed)
    for repeat in (0, 1):
        own = [fold for fold in folds if fold.repeat == repeat]
        assert sorted(np.concatenate([fold.test for fold in own])) == list(range(94))
        assert all(sorted([*fold.train, *fold.test]) == list(range(94)) for fold in own)
        counts = np.array([np.bincount(labels[fold.test], minlength=5) for fold in own])
        assert np.ptp(counts, axis=0).max() <= 1
        assert np.ptp(counts.sum(axis=1)) <= 1
    assert set(folds[0].test) != set(folds[5].test)
    assert np.array_equal(folds[3].test, make_folds(table(labels), 5, 2, seed)[3].test)


@pytest.mark.parametrize("copies", [2, 4])
def test_copies_stay_together_whatever_the_column_types(copies):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (50, 300)).astype(float)).mask(rng.random((50, 300)) < 0.1)
    frame["text"] = pd.Categorical(rng.choice(["a", "b", None], 50))
    frame["day"] = pd.to_datetime(rng.integers(0, 9, 50), unit="D")
    frame["flag"] = rng.random(50) < 0.5
    source = rng.permutation(50 * copies) % 50
    assert not straddles(make_folds(table(source % 2, frame.iloc[source]), 5, 1, 0), source)


def test_rows_that_differ_only_in_a_late_column_are_not_copies():
    features = np.c_[np.zeros((40, 400)), np.arange(40)]
    assert [len(fold.test) for fold in make_folds(table(np.arange(40) % 2, features), 4, 1, 0)] == [10] * 4


def test_every_fold_trains_on_every_pattern_of_a_table_with_few_patterns():
    bits = np.random.default_rng(0).integers(0, 2, (400, 3))
    for fold in make_folds(table(bits[:, 0] ^ bits[:, 1], bits), 5, 1, 0):
        assert len(np.unique(bits[fold.train], axis=0)) == 8


def test_one_very_common_row_does_not_swamp_a_fold():
    features = np.random.default_rng(0).normal(size=(100, 5))
    features[:45] = 0
    assert {len(fold.test) for fold in make_folds(table(np.arange(100) % 2, features), 5, 1, 0)} == {20}


@pytest.mark.parametrize("n_groups", [30, 6000])
def test_groups_stay_whole_and_folds_stay_even(n_groups):
    group = np.repeat(np.arange(n_groups), np.random.default_rng(0).integers(1, 9, n_groups))
    labels = (group % 3 == 0).astype(int)
    folds = make_folds(table(labels, groups=group.astype(str)), 5, 2, 0)
    assert not straddles(folds, group)
    assert [len(fold.test) / len(group) for fold in folds] == pytest.approx([0.2] * 10, abs=0.04)
    assert [labels[fold.test].mean() for fold in folds] == pytest.approx([labels.mean()] * 10, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_time_ordered_folds_train_strictly_on_the_past(seed):
    rng = np.random.default_rng(seed)
    order = np.minimum(rng.geometric(0.3, 300), 6 + seed).astype(float)
    folds = make_folds(table(rng.integers(0, 2, 300), order=order), 5, 3, 0)
    assert len(folds) == 5
    for fold in folds:
        assert np.array_equal(fold.train, np.flatnonzero(order < order[fold.test].min()))
    assert sorted(np.concatenate([folds[0].train, *(fold.test for fold in folds)])) == list(range(300))


def test_time_and_groups_together():
    rows = np.arange(120)
    folds = make_folds(table(rows % 2, order=rows * 1.0, groups=(rows // 7).astype(str)), 3, 1, 0)
    assert not straddles(folds, rows // 7)
    assert all(fold.train.max() < fold.test.min() for fold in folds)


def test_events_and_responses_are_spread_evenly():
    features, values = table(np.arange(200)).features, np.arange(200.0)
    for fold in make_folds(Dataset(features, Target("survival", values, event=values < 10), "t"), 5, 1, 0):
        assert (fold.test < 10).sum() == 2
    for fold in make_folds(Dataset(features, Target("regression", values), "y"), 5, 1, 0):
        assert (fold.test >= 180).sum() == 4


ROWS = np.arange(40)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (table(ROWS[:7] % 2), "7 rows are too few"),
        (table(ROWS % 2, groups=(ROWS % 3).astype(str)), "need 5 groups, and there are 3"),
        (table(ROWS % 2, order=ROWS // 10 * 1.0), "6 different times, and there are 4"),
        (table(ROWS // 20, order=ROWS * 1.0), "fold 1 have only one class"),
        (table(ROWS % 2, order=ROWS * 1.0, groups=np.full(40, "a")), "not by both"),
        (
            table(ROWS % 2, order=ROWS * 1.0, gap=36.0),
            "covers 39, which is too short for 5 folds after a gap of 36",
        ),
    ],
)
def test_impossible_splits_are_refused(dataset, message):
    with pytest.raises(InputError, match=message):
        make_folds(dataset, 5, 1, 0)
