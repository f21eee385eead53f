import math

import numpy as np
import pytest

from lafs.evaluation.candidates import selection_frequency, stability
from lafs.evaluation.statistics.bootstrap import bootstrap_scores, resample_counts
from lafs.evaluation.statistics.choice import bias_corrected_score, choose
from lafs.evaluation.statistics.significance import corrected_estimate, friedman, holm


@pytest.mark.parametrize("sign", [1, -1])
def test_corrected_t_test_by_hand(sign):
    # Mean 0.02, variance 0.0001. With 2 degrees of freedom, p = 1 - t / sqrt(2 + t²) and t(0.975) = 4.3027.
    error = math.sqrt((1 / 3 + 1 / 2) * 0.0001)
    t = 0.02 / error
    estimate = corrected_estimate(sign * np.array([0.01, 0.02, np.nan, 0.03]), test_to_train=1 / 2)
    assert estimate.t == pytest.approx(sign * t)
    assert estimate.p == pytest.approx(1 - t / math.sqrt(2 + t**2))
    assert estimate.high == pytest.approx(sign * 0.02 + 4.3027 * error, abs=1e-5)
    assert estimate.low == pytest.approx(sign * 0.02 - 4.3027 * error, abs=1e-5)


def test_no_variance_and_too_few_folds():
    assert corrected_estimate(np.zeros(5), 0.25).p == 1
    constant = corrected_estimate(np.full(5, -0.5), 0.25)
    assert (constant.t, constant.p) == (-math.inf, 0)
    assert math.isnan(corrected_estimate(np.array([0.3, np.nan]), 0.25).p)


def test_holm_by_hand():
    adjusted = holm(np.array([0.04, np.nan, 0.005, 0.6, 0.035, 0.7]))
    np.testing.assert_allclose(adjusted, [0.14, np.nan, 0.025, 1, 0.14, 1])


def test_friedman_by_hand():
    # Rank sums 5, 8, 11 give chi² = 12 / (4·3·4) · 210 - 3·4·4 = 4.5, and p = exp(-chi² / 2).
    ranks, p = friedman(np.array([[9, 8, 7], [9, 8, 7], [8, 9, 7], [9, 7, 8]]))
    assert ranks.tolist() == [1.25, 2, 2.75]
    assert p == pytest.approx(math.exp(-2.25))
    assert math.isnan(friedman(np.ones((4, 3)))[1])


@pytest.mark.parametrize(
    ("masks", "expected"),
    [("1100 1100", 1), ("1100 1010", 0), ("1100 0011", -1), ("1100 1100 1010", 1 / 3), ("1111 1111", None)],
)
def test_stability_by_hand(masks, expected):
    subsets = [np.flatnonzero([bit == "1" for bit in mask]) for mask in masks.split()]
    assert stability(subsets, 4) == pytest.approx(expected)


def test_selection_frequency():
    assert selection_frequency([np.array([2, 0]), np.array([2, 1])], 4).tolist() == [0.5, 0.5, 1, 0]


@pytest.mark.parametrize(("error", "expected"), [(0, 4), (0.03, 3), (0.2, 1)])
def test_choice(error, expected):
    assert choose([5, 5, 10, 10, 20], [np.nan, 0.8, 0.89, 0.9, 0.91], error) == expected


def test_bias_correction_by_hand():
    # Each candidate wins one resample, and then scores 0.7 and 0.6 on the rows left out.
    in_bag = np.array([[0.9, 0.7], [0.7, 0.9], [0.5, 0.5]])
    out_of_bag = np.array([[0.7, 1.0], [0.9, 0.6], [np.nan, np.nan]])
    assert bias_corrected_score([5, 5], np.array([0.8, 0.8]), 0, in_bag, out_of_bag) == pytest.approx(0.65)


def test_groups_are_drawn_whole():
    counts = np.concatenate(list(resample_counts(5, 50, 0, groups=np.array(list("abacb")))))
    assert np.array_equal(counts[:, [0, 1]], counts[:, [2, 4]])
    assert counts[:, [0, 1, 3]].sum(axis=1).tolist() == [3] * 50


def test_the_bootstrap_gives_the_standard_error_of_a_mean_and_leaves_out_a_third():
    values = np.random.default_rng(0).normal(size=900)
    scorers = [lambda w: w @ values / w.sum(axis=1), lambda w: w.mean(axis=1)]
    in_bag = bootstrap_scores(scorers, 900, resamples=1000, seed=0)
    assert in_bag.shape == (1000, 2)
    assert in_bag[:, 0].std() == pytest.approx(values.std() / 30, rel=0.08)
    out = bootstrap_scores(scorers, 900, resamples=100, seed=0, weights=np.full(900, 2.0), out_of_bag=True)
    assert out[:, 1].mean() == pytest.approx(2 / math.e, abs=0.01)
