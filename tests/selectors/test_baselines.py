import numpy as np
import pytest
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.metrics import mutual_info_score

from lafs import InputError, make_selector
from lafs.selectors import boosting
from lafs.selectors.information import discretize, mutual_information


def test_counted_information_is_scikit_learns_and_a_weight_is_a_repeat(rng):
    codes, other, repeats = rng.integers(5, size=(6, 90)), rng.integers(3, size=90), rng.integers(1, 4, 90)
    expected = [mutual_info_score(row.repeat(repeats), other.repeat(repeats)) for row in codes]
    np.testing.assert_allclose(mutual_information(codes, other, repeats), expected, atol=1e-10)


def test_bins_are_even_and_keep_ties_together_and_rare_values_apart():
    columns = np.array([[6, 5, 4, 3, 2, 1], [1, 1, 1, 1, 1, 0], [0, 0, 0, 2, 3, 4], [np.nan, 9, 7, 9, 7, 8]])
    codes, distinct = discretize(columns, bins=3)
    assert codes.tolist() == [[3, 3, 2, 2, 1, 1], [2, 2, 2, 2, 2, 1], [1, 1, 1, 2, 3, 3], [0, 3, 1, 3, 1, 2]]
    assert distinct.tolist() == [6, 2, 4, 3]


def test_mi_equals_scikit_learns_estimates_for_continuous_and_discrete_columns(table):
    X, y = np.array(table[0], np.float32), table[1]
    X[:, 4:] = X[:, 4:] > 0
    expected = mutual_info_classif(X.astype(float), y, discrete_features=[4, 5, 6, 7], random_state=0)
    found = make_selector("mi", random_state=0).fit(X, y).feature_importances_
    np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-6)


@pytest.mark.parametrize("criterion", ["mid", "miq", "fcq"])
def test_mrmr_follows_its_definition(rng, criterion):
    X = (rng.standard_normal((400, 4)) @ rng.standard_normal((4, 10)) + rng.normal(size=(400, 10))).round()
    X, y = X.clip(-1, 1), np.digitize(X[:, :3].sum(axis=1), [-1, 2])
    if criterion == "fcq":
        relevance, overlap = f_classif(X, y)[0], np.abs(np.corrcoef(X.T))
    else:
        codes = X.T.astype(int)
        relevance = np.array([mutual_info_score(column, y) for column in codes])
        overlap = np.array([[mutual_info_score(a, b) for a in codes] for b in codes])
    picks = [relevance.argmax()]
    while len(picks) < 6:
        if criterion == "mid":
            merit = relevance - overlap[picks].mean(axis=0)
        else:
            merit = relevance / overlap[picks].clip(0.001).mean(axis=0)
        merit[picks] = -np.inf
        picks.append(merit.argmax())
    selector = make_selector("mrmr", k=6, criterion=criterion).fit(X, y)
    assert selector.subset(6).tolist() == picks
    np.testing.assert_allclose(selector.feature_importances_, relevance / relevance.sum(), atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_fsa_passes_its_published_check(seed):
    """Barbu et al.: n = d = 1000, correlation 0.9^|i-j|, and every tenth of the first 100 columns."""
    columns = np.random.default_rng(seed).standard_normal((1000, 1000))
    for j in range(1, 1000):
        columns[j] = 0.9 * columns[j - 1] + np.sqrt(1 - 0.9**2) * columns[j]
    true = np.arange(9, 100, 10)
    selector = make_selector("fsa", k=10).fit(columns.T, columns[true].sum(axis=0) > 0)
    assert selector.get_support(indices=True).tolist() == true.tolist()


@pytest.mark.parametrize(
    "method", ["mi", "mrmr", "rfe-lgbm", "lgbm-gain", "shap-rfe", "forest", "frf-fs", "lafs-paper", "random"]
)
def test_a_nested_methods_small_subset_starts_its_larger_one(method, table):
    small, large = (make_selector(method, k=k, random_state=0).fit(*table) for k in (4, 7))
    assert small.nested
    assert small.subset(4).tolist() == large.subset(4).tolist()


def test_rfe_refits_only_after_dropping_a_column_that_was_used(table, monkeypatch):
    widths, importances = [], boosting._importances
    monkeypatch.setattr(boosting, "_importances", lambda *a: widths.append(len(a[1])) or importances(*a))
    X, y = table
    make_selector("rfe-lgbm", k=2, step=2, importance="split").fit(np.hstack([X, np.zeros((300, 20))]), y)
    assert widths == [28, 6, 4, 2]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("mrmr", {"criterion": "MIF"}),
        ("rfe-lgbm", {"step": 0}),
        ("rfe-lgbm", {"step": 1.5}),
        ("rfe-lgbm", {"importance": "cover"}),
        ("fsa", {"epochs": 0}),
        ("fsa", {"annealing": np.nan}),
        ("lafs-paper", {"dropout": 1}),
        ("lafs-paper", {"batch_size": 0.5}),
        ("lafs-paper", {"device": "tpu"}),
    ],
)
def test_a_bad_option_is_named(method, params, table):
    with pytest.raises(InputError, match=next(iter(params))):
        make_selector(method, **params).fit(*table)


@pytest.mark.parametrize("seed", range(3))
def test_lightgbm_does_not_diverge_on_a_rare_class(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(10_000, 3))
    y = X[:, 2] > np.quantile(X[:, 2], 0.998)
    assert make_selector("lgbm-gain", k=1, random_state=0).fit(X, y).feature_importances_[2] > 0.7


@pytest.mark.parametrize(("rare_share", "n_groups"), [(1, 4), (0.05, 1)])
def test_binning_a_large_table_in_groups_changes_no_importance(rng, monkeypatch, rare_share, n_groups):
    X = rng.normal(size=(400, 9))
    X[:, 6:] *= rng.random((400, 3)) < rare_share
    y = X[:, [1, 4, 8]].sum(axis=1) > 0
    X[::7, 4] = np.nan
    whole = make_selector("lgbm-gain", random_state=0).fit(X, y).feature_importances_
    monkeypatch.setattr(boosting, "MAX_BINNED_VALUES", 1000)
    assert boosting._count_column_groups(X) == n_groups
    grouped = make_selector("lgbm-gain", random_state=0).fit(X, y).feature_importances_
    np.testing.assert_array_equal(grouped, whole)
