import numpy as np
import pytest
import torch

from lafs.engine.active import ActiveInputs
from lafs.engine.chance import DOUBTED, count_hidden, demote
from lafs.engine.inputs import Inputs
from lafs.engine.pruning import Pruner
from lafs.engine.settings import Settings


def observed(values, sensitivity, owner=None, forced=(), **settings):
    owner = np.arange(values.shape[1]) if owner is None else owner
    none = np.zeros(len(owner), bool)
    inputs = Inputs(values, np.tile(owner[:, None], 4), none, none)
    pruner = Pruner(inputs, np.isin(np.unique(owner), forced), Settings(**settings))
    pruner.observe(torch.tensor(sensitivity), ActiveInputs(torch.tensor(values), 100))
    return pruner


def test_a_near_copy_goes_before_a_weaker_cause_and_hands_its_weight_over(rng):
    values = rng.standard_normal((500, 3))
    values[:, 1] = values[:, 0] + 0.01 * values[:, 1]
    sensitivity = np.array([[1.0], [0.9], [0.5]])
    cut = observed(values, sensitivity).cut(1)
    assert cut.dropped.tolist() == [1]
    np.testing.assert_allclose(cut.handover, [[1], [0]], atol=0.06)
    assert observed(values, sensitivity, exact_below=0).cut(1).dropped.tolist() == [2]


@pytest.mark.parametrize("seed", range(3))
def test_one_deep_cut_equals_many_single_ones_and_a_fresh_inverse(seed):
    rng = np.random.default_rng(seed)
    values, sensitivity = rng.standard_normal((99, 12)) @ rng.random((12, 12)), rng.standard_normal((12, 30))
    deep, stepwise = (observed(values, sensitivity, np.arange(12) // 2) for _ in range(2))
    cut = deep.cut(3)
    for _ in range(3):
        stepwise.cut(1)
    np.testing.assert_allclose(deep.gram, stepwise.gram)
    handed_over = sensitivity[cut.kept] + cut.handover @ sensitivity[~cut.kept]
    fresh = observed(values[:, cut.kept], handed_over)
    np.testing.assert_allclose(deep.gram, fresh.gram)
    np.testing.assert_allclose(deep.precision, fresh.precision)


@pytest.mark.parametrize("exact_below", [0, 400])
def test_a_forced_unit_is_never_dropped(rng, exact_below):
    sensitivity = np.array([[0.0], [2], [1]])
    pruner = observed(rng.standard_normal((50, 3)), sensitivity, forced=[0], exact_below=exact_below)
    assert pruner.cut(2).dropped.tolist() == [2, 1]


def test_many_weak_effects_are_not_taken_for_noise(rng):
    z = rng.standard_normal(500)
    assert count_hidden(z**2) == DOUBTED
    assert count_hidden((z + 2 * (np.arange(500) < 50)) ** 2) == np.inf
    assert count_hidden(z[:5] ** 2) == np.inf


def test_noise_goes_last_with_the_most_tempting_at_the_end():
    clear, scores = np.arange(10) == 9, np.r_[1, np.full(9, 0.1)]
    order, worthy = demote(np.arange(10), clear, scores, relevance=10 - np.arange(10), doubted=5)
    assert order.tolist() == [0, 9, 1, 2, 3, 4, 5, 8, 7, 6]
    assert worthy == 7
