import numpy as np
import pytest

from lafs import make_selector
from lafs.selectors.fuzzy import _select_forward
from lafs.selectors.fuzzy_forest import Rows, grow_forest
from lafs.selectors.fuzzy_partitions import Memberships, _gain_ratio, fuzzify


def fuzzy_rows(X, y, rng):
    selector = make_selector("frf-fs")
    problem, _ = selector._build_problem(X, None, selector._parse_target(y), None, None)
    return Rows(fuzzify(problem, rng), problem.target.values, np.ones(len(y)))


def test_partitions_rise_with_the_value_and_change_at_the_class_boundaries(rng):
    x = np.append(np.linspace(0, 1, 640), np.nan)
    memberships = fuzzy_rows(x[:, None], np.digitize(x, [0.25, 0.75]), rng).memberships
    position = (memberships.lower + memberships.share)[0]
    assert position[-1] == 0
    assert (np.diff(position[:-1]) >= 0).all()
    assert 0 <= memberships.share.min() <= memberships.share.max() < 1
    assert 0 < len(changes := x[np.flatnonzero(np.diff(position[:-1].round()))]) <= 2
    assert np.abs(changes[:, None] - [0.25, 0.75]).min(axis=1).max() < 0.02


def test_noisy_classes_get_sets_that_overlap(table, rng):
    assert (fuzzy_rows(*table, rng).memberships.share > 0).mean() > 0.01


def test_fitness_is_gain_over_partition_entropy():
    totals, above = np.array([[4.0, 4.0]]), np.array([[[[3.0, 4.0], [1.0, 3.0]]]])
    entropy_of_a_quarter = -(0.25 * np.log2(0.25) + 0.75 * np.log2(0.75))
    second_cut_only = np.array([[[False, True]]])
    assert _gain_ratio(above, second_cut_only, totals)[0, 0] == pytest.approx(1 - entropy_of_a_quarter)


def test_a_row_between_two_sets_gets_the_votes_of_both(rng):
    lower, share = np.array([[1, 2, 1]], np.uint8), np.array([[0, 0, 0.25]], np.float32)
    rows = Rows(Memberships(lower, share), np.array([0, 1, 0]), np.ones(3))
    forest = grow_forest(rows, np.array([0]), np.array([[5, 5, 0]]), rng)
    np.testing.assert_allclose(forest.votes[0], [[1, 0], [0, 1], [0.75, 0.25]])
    assert forest.gains[0, 0] == pytest.approx(10 * np.log(2))


def test_forward_selection_passes_over_a_column_that_adds_nothing(rng):
    a, b, noise = rng.integers(2, size=(3, 300))
    rows = fuzzy_rows(np.column_stack([a, a, b, noise]), 2 * a + b, rng)
    assert _select_forward(rows, np.arange(4), n_forced=0, seed=0).tolist() == [0, 2]


def test_it_finds_an_interaction_that_no_column_shows_alone(rng):
    X = rng.integers(2, size=(400, 8))
    selector = make_selector("frf-fs", k=2, random_state=0).fit(X, X[:, 2] ^ X[:, 6])
    assert selector.get_support(indices=True).tolist() == [2, 6]
