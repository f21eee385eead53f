import numpy as np
import pytest

from lafs.engine.elimination import eliminate
from lafs.engine.scan import Coverage, plan_scan
from lafs.engine.settings import Settings


def found_in(problem):
    interactions = eliminate(problem, "cpu", Settings(steps=1)).interactions
    return [interaction.columns for interaction in interactions]


@pytest.mark.parametrize("columns", [(0, 19), (2, 3, 11), (1, 5, 6, 18)])
def test_a_parity_is_found_and_nothing_else(pose, rng, columns):
    X = rng.standard_normal((600, 20))
    assert found_in(pose(X, X[:, columns].prod(1) > 0)) == [columns]


@pytest.mark.parametrize("share", [0.5, 0.3])
def test_a_parity_of_flags_is_found(pose, rng, share):
    X = (rng.random((2000, 40)) < share).astype(np.int8)
    assert (3, 17, 30) in found_in(pose(X, X[:, [3, 17, 30]].sum(1) % 2))


def test_a_pair_is_found_among_rare_flags_and_with_one(pose, rng):
    X = np.c_[rng.standard_normal(2000), rng.random(2000) < 0.05, rng.random((2000, 300)) < 0.005]
    y = X[:, 0] * (X[:, 1] - 0.05) + 0.1 * rng.standard_normal(2000)
    assert found_in(pose(X, y))[0] == (0, 1)


def test_a_product_is_found_behind_a_strong_main_effect(pose, rng):
    X = rng.standard_normal((500, 30))
    assert found_in(pose(X, 10 * X[:, 0] + X[:, 1] * X[:, 2]))[0] == (1, 2)


@pytest.mark.parametrize("share", [0.5, 0.05])
def test_random_labels_seldom_raise_an_alarm(pose, rng, share):
    problems = [pose(rng.standard_normal((300, 15)), rng.random(300) < share) for _ in range(25)]
    assert sum(bool(found_in(problem)) for problem in problems) <= 4


def test_past_the_budget_the_scan_takes_fewer_rows_and_then_fewer_features():
    assert plan_scan(1000, 100, 2, 1e9) == Coverage(2, 100, 1000)
    assert plan_scan(5000, 1000, 2, 1e9) == Coverage(2, 1000, 1802)
    assert 100 < plan_scan(5000, 10_000, 2, 1e9).width < 1000
