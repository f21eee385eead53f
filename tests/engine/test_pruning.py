import numpy as np
import pytest

from lafs.engine.inputs import Inputs
from lafs.engine.pruning import Pruner
from lafs.engine.settings import Settings


def observed(values, sensitivity, owner=None, bonus=None, **settings):
    owner = np.arange(values.shape[1]) if owner is None else owner
    inputs = Inputs(
        np.ascontiguousarray(values, np.float32), np.tile(owner[:, None], 4), np.zeros(len(owner), bool)
    )
    bonus = np.zeros(len(set(owner))) if bonus is None else np.array(bonus)
    pruner = Pruner(inputs, bonus, np.zeros(len(bonus)), Settings(**settings))
    pruner.observe(sensitivity)
    return pruner


def test_a_near_copy_goes_before_a_weaker_cause_and_hands_its_weight_over(rng):
    values = rng.standard_normal((500, 3))
    values[:, 1] = values[:, 0] + 0.01 * values[:, 1]
    sensitivity = np.array([[1.0], [0.9], [0.5]])
    weights = sensitivity.astype(np.float32)
    assert observed(values, sensitivity, ridge=0.05).cut(1, weights).dropped.tolist() == [1]
    np.testing.assert_allclose(weights[[0, 2], 0], [1.9, 0.5], atol=0.06)
    assert observed(values, sensitivity, max_obs_inputs=0).cut(1, weights).dropped.tolist() == [2]


@pytest.mark.parametrize("seed", range(3))
def test_one_deep_cut_equals_many_single_ones_and_a_fresh_inverse(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((99, 12)) @ rng.random((12, 12))
    sensitivity = rng.standard_normal((12, 30))
    deep = observed(values, sensitivity, np.arange(12) // 2)
    stepwise = observed(values, sensitivity, np.arange(12) // 2)
    updated = sensitivity.astype(np.float32)  # sensitivities are linear in the weights, so they change alike
    cut = deep.cut(3, updated)
    for n_inputs in (12, 10, 8):
        stepwise.cut(1, np.zeros((n_inputs, 1), np.float32))
    np.testing.assert_allclose(deep.gram, stepwise.gram, atol=1e-5)
    fresh = observed(values[:, cut.inputs], updated[cut.inputs])
    np.testing.assert_allclose(deep.gram, fresh.gram, atol=1e-5)
    np.testing.assert_allclose(deep.precision, fresh.precision, atol=1e-5)


@pytest.mark.parametrize("max_obs_inputs", [0, 400])
def test_a_forced_group_is_never_dropped(rng, max_obs_inputs):
    sensitivity = np.array([[0.0], [2], [1]])
    pruner = observed(
        rng.normal(size=(50, 3)), sensitivity, bonus=[np.inf, 0, 0], max_obs_inputs=max_obs_inputs
    )
    assert pruner.cut(2, np.zeros((3, 1), np.float32)).dropped.tolist() == [2, 1]
