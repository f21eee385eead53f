from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import false_discovery_control, hypergeom

from benchmarks.discovery_designs import DESIGNS
from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.engine.compiling import load_kernels
from lafs.engine.discovery.association import Sampling, bin_values, deviates
from lafs.engine.discovery.multiplicity import benjamini_hochberg, discoveries
from lafs.evaluation.association import measure_associations


def as_dataset(X, y, **roles):
    features = pd.DataFrame(X).add_prefix("f")
    return Dataset(features, parse_target(y), "y", **roles)


@pytest.mark.parametrize(
    ("design", "min_power"),
    [
        ("xor", 0.9),
        ("rare class", 0.7),
        ("mixed types", 0.8),
        ("survival", 0.7),
        ("grouped", 0.6),
        ("five classes", 0.6),
        ("weighted", 0.7),
        ("time series", 0.9),
    ],
)
def test_planted_columns_are_found_among_few_false_ones(design, min_power):
    true = []
    false_shares = []
    for seed in range(5):
        draw = DESIGNS[design](np.random.default_rng(seed))
        order = np.arange(len(draw.y), dtype=float) if draw.is_time_ordered else None
        dataset = as_dataset(draw.X, draw.y, groups=draw.groups, weights=draw.weights, order=order)
        is_kept = measure_associations(dataset, seed).q_values <= 0.1
        true.append(is_kept[: draw.n_related].mean())
        false_shares.append(is_kept[draw.n_related :].sum() / max(1, is_kept.sum()))
    assert np.mean(true) >= min_power
    assert np.mean(false_shares) < 0.22  # the rate, and the sampling error of five draws


@pytest.mark.parametrize("overlap", [2, 3, 5])
def test_the_tail_for_a_rare_indicator_and_a_rare_class_is_near_fishers_exact_one(overlap):
    load_kernels()
    rows = np.arange(2000)
    indicator = (rows < 20) * 1.0
    response = ((rows >= 20 - overlap) & (rows < 30 - overlap)) * 1.0
    [z] = deviates(bin_values(indicator), response, Sampling(np.ones(2000), None, False))
    exact = hypergeom.sf(overlap - 1, 2000, 20, 10)
    assert exact <= ndtr(-z) < 3 * exact  # A normal tail would be too small by a million times or more.


def test_noise_does_not_ride_along_with_a_column_that_sets_the_spread():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 30))
    X[:, 15:] = rng.random((3000, 15)) < 0.05
    y = X[:, 0] * X[:, 1] + np.exp(X[:, 2]) * rng.normal(size=3000)
    q_values = measure_associations(as_dataset(X, y), 0).q_values
    assert np.flatnonzero(q_values < 0.02).tolist() == [0, 1, 2]


def test_columns_that_only_identify_a_subject_are_unrelated_given_the_groups():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(50), 10)
    X = rng.normal(size=(50, 20))[subject] + rng.normal(size=(500, 20)) / 10
    dataset = as_dataset(X, rng.normal(size=50)[subject])
    assert (measure_associations(dataset, 0).q_values < 0.05).sum() > 10
    grouped = measure_associations(replace(dataset, groups=subject.astype(str)), 0)
    assert grouped.q_values.min() > 0.05
    assert grouped.caveat is None


def test_copies_of_a_row_are_one_observation():
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(100), 4)
    dataset = as_dataset(rng.normal(size=(100, 40))[rows], rng.integers(2, size=100)[rows])
    assert measure_associations(dataset, 0).q_values.min() > 0.05


def test_few_groups_have_a_caveat():
    rng = np.random.default_rng(0)
    dataset = as_dataset(rng.normal(size=(60, 2)), rng.normal(size=60))
    assert measure_associations(replace(dataset, order=np.arange(60.0)), 0).caveat is None
    assert "fewer than 20" in measure_associations(replace(dataset, groups=np.arange(60) % 5), 0).caveat


def test_constant_and_empty_columns_get_a_q_value_of_one():
    dataset = as_dataset(np.c_[np.ones(30), np.full(30, np.nan)], np.arange(30) % 2)
    assert measure_associations(dataset, 0).q_values.tolist() == [1, 1]


def test_q_values_agree_with_scipy():
    p_values = np.random.default_rng(0).random(50) ** 3
    assert benjamini_hochberg(p_values, 50) == pytest.approx(false_discovery_control(p_values))


def test_a_cap_does_not_admit_the_doubtful_end_of_a_long_list():
    q_values = np.r_[np.full(100, 1e-9), np.linspace(0.02, 0.1, 10), np.ones(50)]
    assert discoveries(q_values, 0.1).sum() == 110
    assert discoveries(q_values, 0.1, cap=5).sum() == 100
    assert discoveries(q_values, 0.1, cap=105).sum() == 109
