import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from lafs import InputError, LAFSSelector, make_selector
from lafs.data.target import parse_target
from lafs.selectors.splits import make_splits

pytestmark = pytest.mark.filterwarnings("ignore:There is no signal")


def auto(cv=None):
    return LAFSSelector("auto", steps=40, cv=cv, random_state=0)


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_columns_that_only_identify_the_subject_are_no_signal(rng, cv):
    subjects = np.repeat(np.arange(40), 10)
    X = rng.standard_normal((40, 4))[subjects] + 0.01 * rng.standard_normal((400, 4))
    y = rng.integers(2, size=40)[subjects]
    assert auto(3).fit(X, y).k_ > 0
    assert auto(cv).fit(X, y, groups=[f"patient {number}" for number in subjects]).k_ == 0


def test_a_clock_helps_in_shuffled_folds_but_not_in_the_future(rng):
    X = np.c_[np.arange(480) + 0.5, rng.standard_normal(480)]  # Whole numbers would be row ids.
    y = X[:, 1] + np.tile(np.repeat([2, -2], 40), 6) + 0.1 * rng.standard_normal(480)
    shuffled = auto(3).fit(X, y).size_trials_["loss"]
    in_order = auto(TimeSeriesSplit(5)).fit(X, y).size_trials_["loss"]
    assert shuffled.iloc[-1] < 0.3 * shuffled[0]
    assert in_order.iloc[-1] > 0.7 * in_order[0]


def test_listed_splits_count_the_rows_of_weight_zero_too(table):
    X, y = table
    splits = list(KFold(2).split(X))
    used = np.arange(300) >= 20
    shifted = [(train[train >= 20] - 20, test[test >= 20] - 20) for train, test in splits]
    weighted = auto(splits).fit(X, y, sample_weight=used * 1.0)
    assert weighted.size_trials_.equals(auto(iter(shifted)).fit(X[used], y[used]).size_trials_)


def test_default_folds_keep_groups_whole_and_share_out_a_rare_class():
    groups = np.arange(200) // 4
    target = parse_target(np.arange(200) % 40 == 0)
    splits = make_splits(None, None, target, groups, 0)
    assert (splits[:, 1].sum(0) == 1).all()
    for train, test in splits:
        assert set(groups[train]).isdisjoint(groups[test])
        assert target.values[test].sum() == 1


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (1, None, "at least 2"),
        ("time", None, "a splitter"),
        ([], None, "no splits"),
        ([([0, 1], [300])], None, "from 0 to 299"),
        ([0, 1], None, "must be a pair"),
        ([([0, 1], [1, 2])], None, "both training and test"),
        (GroupKFold(2), None, "groups"),
        (None, np.zeros(300), "at least two groups"),
        (None, [1, 2], "one group for each row"),
        (None, [None] + ["a"] * 299, "missing in 1 row"),
    ],
)
def test_unusable_splits_and_groups_are_explained(table, cv, groups, message):
    with pytest.raises(InputError, match=message):
        auto(cv).fit(*table, groups=groups)


def test_every_selector_takes_groups(table):
    selector = make_selector("mrmr", k=2).fit(*table, groups=np.arange(300) // 3)
    assert selector.get_feature_names_out().tolist() == ["c", "f"]
