import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from lafs.engine.encoding import LEVELS, to_levels
from lafs.engine.inputs import Inputs
from lafs.engine.objectives import BinaryCrossEntropy, SquaredError
from lafs.engine.ridge import PENALTIES, fit_ridge
from lafs.engine.settings import Settings
from lafs.engine.teacher import teach
from lafs.engine.trees import DEPTH, L2_PENALTY, N_BINS, boost, draw_features, grow_tree, pack_derivatives


def describe(X):
    """The levels and the inputs of a table."""
    levels, _ = to_levels(X.T.astype(np.float32), np.arange(len(X)))
    groups = np.tile(np.arange(X.shape[1])[:, None], 4)
    return levels, Inputs((X - X.mean(0)).astype(np.float32), groups, np.zeros(X.shape[1], bool))


def teacher_for(X, y, rng):
    weights = np.ones(len(y))
    objective = SquaredError(y, weights)
    return objective, teach(*describe(X), objective, np.zeros(len(y), int), weights, Settings(), rng)


@pytest.mark.parametrize("n_columns", [5, 80])
def test_the_ridge_fit_is_scikit_learns_at_one_of_the_penalties(rng, n_columns):
    _, inputs = describe(rng.standard_normal((50, n_columns)))
    y = inputs.values[:, 0] + rng.standard_normal(50, np.float32)
    weights = rng.random(50) + 0.5
    [fitted] = fit_ridge(inputs, y[None], weights).fitted
    models = [Ridge(n_columns * penalty, fit_intercept=False) for penalty in PENALTIES]
    expected = [model.fit(inputs.values, y, weights).predict(inputs.values) for model in models]
    assert abs(fitted - expected).max(1).min() < 1e-3


@pytest.mark.parametrize("n_columns", [5, 80])
def test_the_ridges_held_out_predictions_are_those_without_the_row(rng, n_columns):
    _, inputs = describe(rng.standard_normal((50, n_columns)))
    x, y = inputs.values, inputs.values[:, 0] + rng.standard_normal(50, np.float32)
    [fitted], [held_out] = fit_ridge(inputs, y[None], np.ones(50))
    models = [Ridge(n_columns * penalty, fit_intercept=False).fit(x, y) for penalty in PENALTIES]
    model = min(models, key=lambda model: abs(model.predict(x) - fitted).max())
    # The target's mean, which was taken out beforehand, adds 1 / n to each row's leverage.
    freedom = (y - fitted) / (y - held_out) + 1 / 50
    expected = cross_val_predict(model, x, y, cv=LeaveOneOut())
    np.testing.assert_allclose(y - (y - fitted) / freedom, expected, atol=5e-3)


def test_the_ridge_penalty_follows_the_noise(rng):
    _, inputs = describe(rng.standard_normal((300, 40)))
    clean, noise = inputs.values.sum(1), rng.standard_normal(300)
    assert fit_ridge(inputs, clean[None], np.ones(300)).fitted.std() > 0.97 * clean.std()
    assert fit_ridge(inputs, noise[None], np.ones(300)).fitted.std() < 0.15


@pytest.mark.parametrize("n_tried", [1, 5, 16])
def test_a_tree_splits_where_an_exhaustive_search_would(rng, n_tried):
    levels = rng.integers(LEVELS, size=(n_tried, 500), dtype=np.uint8)
    gradient = rng.standard_normal((1, 500), np.float32) + (levels[-1] > 30)
    hessian, weights = rng.random((1, 500), np.float32), rng.random(500, np.float32)
    packed, units = np.empty((1, 500), np.int64), np.empty((1, 2), np.float32)
    pack_derivatives(gradient, hessian, weights, packed, units)
    leaf, gain = np.empty(500, np.uint8), np.zeros(n_tried)
    grow_tree(levels, np.tile(np.arange(n_tried), (DEPTH, 1)), packed[0], units[0], leaf, gain)

    def score(masks):
        return (masks @ (gradient[0] * weights)) ** 2 / (masks @ (hessian[0] * weights) + L2_PENALTY)

    def search(rows, depth):
        above = (levels[:, None] > np.arange(LEVELS)[:, None]).reshape(-1, 500)
        gains = score(above & rows) + score(~above & rows) - score(rows)
        if depth == 0 or gains.max() < 1e-6:
            return 0
        best = above[gains.argmax()]
        return gains.max() + search(rows & best, depth - 1) + search(rows & ~best, depth - 1)

    assert gain.sum() == pytest.approx(search(np.ones(500, bool), DEPTH), rel=1e-3)


def test_the_trees_have_a_bin_for_each_level():
    assert N_BINS == LEVELS


def test_trees_find_a_step_and_learn_nothing_from_held_out_labels(rng):
    X = rng.standard_normal((600, 4))
    levels, _ = describe(X)
    labels = (X[:, 2] > 0.5).astype(int)
    rows = rng.permutation(600)
    spoilt = labels.copy()
    spoilt[rows[300:]] = rng.integers(2, size=300)
    objective = BinaryCrossEntropy(spoilt, np.ones(600))
    boosted = boost(levels, objective, np.ones(600), rows[:300], rows[300:], draw_features(4, rng))
    assert boosted.gain.argmax() == 2
    assert np.mean((boosted.predictions[0] > 0.5) == labels) > 0.95


def test_the_denoised_target_is_nearer_to_the_truth(rng):
    X = rng.standard_normal((1500, 20))
    truth = X[:, 0] + (X[:, 1] > 0)
    objective, teacher = teacher_for(X, truth + 3 * rng.standard_normal(1500), rng)
    assert np.corrcoef(objective.targets[0], truth)[0, 1] < 0.45
    assert np.corrcoef(teacher.targets[0], truth)[0, 1] > 0.7
    assert set(np.argsort(teacher.explained)[-2:]) == {0, 1}


def test_a_teacher_without_skill_leaves_the_target_alone(rng):
    influences = [
        teacher_for(rng.normal(size=(400, 10)), rng.normal(size=400), rng)[1].influence for _ in range(9)
    ]
    assert np.median(influences) == 0


def test_rebalancing_raises_a_rare_class_but_not_one_that_the_weights_play_down():
    labels = (np.arange(1000) < 10).astype(int)
    _, weights = BinaryCrossEntropy(labels, np.ones(1000)).rebalanced(np.ones(1000), 0.5)
    assert weights[0] / weights[-1] == pytest.approx(np.sqrt(99))
    labels = np.arange(1000) % 2
    given = np.where(labels, 1e-4, 1)
    _, weights = BinaryCrossEntropy(labels, given).rebalanced(given, 0.5)
    assert weights[1] / weights[0] < 2e-4
