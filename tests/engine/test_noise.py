import numpy as np

from lafs.engine.noise import MIN_SPARED, count_weak_effects, demote_noise


def test_many_weak_effects_are_not_taken_for_noise(rng):
    z = rng.standard_normal(500)
    assert count_weak_effects(z**2) == MIN_SPARED
    assert count_weak_effects((z + 2 * (np.arange(500) < 50)) ** 2) == np.inf
    assert count_weak_effects(z[:5] ** 2) == np.inf


def test_noise_goes_last_with_the_most_tempting_at_the_end():
    clear, scores = np.arange(10) == 9, np.r_[1, np.full(9, 0.1)]
    order, n_signal = demote_noise(
        np.arange(10), clear, scores, spurious_relevance=10 - np.arange(10), n_spared=5
    )
    assert order.tolist() == [0, 9, 1, 2, 3, 4, 5, 8, 7, 6]
    assert n_signal == 7
