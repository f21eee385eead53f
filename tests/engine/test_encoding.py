import numpy as np
import pytest
from scipy import sparse

from lafs.engine.column_groups import find_groups
from lafs.engine.curves import BEND, CURVES, LINE, fit_curves, read_curves
from lafs.engine.encoding import KNOTS, LEVELS, describe_categories, encode, to_levels
from lafs.engine.rows import draw_batches, thin_rows
from lafs.engine.screening import screen_sparse
from lafs.engine.settings import Settings


def features_of(problem):
    y, d = problem.target.values, problem.values.shape[1]
    residuals, weights = ((y - y.mean()) / y.std())[:, None], np.ones(len(y))
    features = encode(problem, np.arange(d), residuals, weights, np.random.default_rng(0))
    return features, fit_curves(features, residuals, weights, Settings())


def test_levels_keep_the_order_of_values_and_put_gaps_in_the_middle(rng):
    values = np.r_[np.sort(rng.standard_cauchy(499)), np.nan][None]
    [levels], _ = to_levels(values, np.arange(500))
    assert (levels[0], levels[-2], levels[-1]) == (0, LEVELS - 1, KNOTS)
    assert (np.diff(levels[:-1].astype(int)) >= 0).all()


def test_a_rare_value_outside_the_sample_keeps_a_level_of_its_own():
    [levels], [typical] = to_levels(np.r_[np.zeros(99), 7][None], np.arange(50))
    assert typical[levels[[0, -1]]].tolist() == [0, 7]


def test_a_categorys_mean_never_holds_the_rows_own_residual(rng):
    codes, residuals, folds = rng.integers(300, size=900), rng.standard_normal((900, 1)), np.arange(900) % 10
    means = describe_categories(codes * 1.0, residuals, np.ones(900), folds)[-1]
    residuals[folds == 0] += 100
    changed = describe_categories(codes * 1.0, residuals, np.ones(900), folds)[-1]
    np.testing.assert_allclose(changed[folds == 0], means[folds == 0], atol=1e-9)
    assert not np.allclose(changed, means)


def test_constants_and_copies_get_no_group_and_a_forced_copy_wins(pose, rng):
    x, other = rng.standard_normal((2, 80))
    problem = pose(np.c_[x, np.ones(80), 2 * x, other, other], x > 0, forced=np.arange(5) == 2)
    groups = find_groups(problem, features_of(problem)[0])
    assert (groups.of_column >= 0).tolist() == [False, False, True, True, False]


def test_curves_are_uncorrelated_and_each_shows_its_own_kind_of_effect(pose, rng):
    X = rng.random((2000, 5))
    X[:, 4] = X[:, 4] > 0.5
    y = 2 * X[:, 0] + 4 * abs(X[:, 1] - 0.5) + np.cos(12 * np.pi * X[:, 2])
    features, curves = features_of(pose(X, y))
    assert curves.evidence.argmax(0)[:3].tolist() == [LINE, BEND, BEND + 1]
    assert curves.relevance[:3].min() > 100 > 10 > curves.relevance[3:].max()
    assert curves.variance[BEND:, 4].max() < 1e-3  # two values leave no room for a curve
    values = read_curves(curves, features.levels, np.arange(CURVES), np.full(CURVES, 2))
    np.testing.assert_allclose(values @ values.T / 2000, np.diag(curves.variance[:, 2]), atol=1e-4)


@pytest.mark.parametrize("count", [1, 50])
def test_a_stray_code_does_not_flatten_the_other_values(pose, rng, count):
    x = rng.standard_normal(1000)
    _, curves = features_of(pose(np.c_[x, np.r_[np.full(count, -1e9), x[count:]]], x))
    assert curves.relevance[1] > 0.6 * curves.relevance[0]


def test_batches_hold_rows_in_proportion_to_their_weights(rng):
    counts = np.bincount(draw_batches(np.array([1.0, 3, 0.5, 3.5]), 400, 4, rng).ravel())
    np.testing.assert_allclose(counts, [200, 600, 100, 700], atol=25)


def test_thinning_keeps_a_rare_class_whole_and_its_share_of_the_weight(pose, rng):
    thinned = thin_rows(pose(np.zeros((20_000, 1)), np.arange(20_000) < 100), 2000, rng)
    assert thinned.target.values.sum() == 100 and len(thinned.target) < 2300
    assert np.average(thinned.target.values, weights=thinned.weights) == pytest.approx(0.005, rel=0.1)


def test_the_sparse_cut_keeps_signal_forced_columns_and_whole_groups(pose, rng):
    X, groups = rng.random((300, 200)) * (rng.random((300, 200)) < 0.2), np.r_[np.arange(199), 7]
    y = X[:, 7] > 0
    problem = pose(sparse.csc_array(X), y, forced=np.arange(200) == 50, groups=groups)
    assert screen_sparse(problem, (y - y.mean())[:, None], np.ones(300), 1).tolist() == [7, 50, 199]
