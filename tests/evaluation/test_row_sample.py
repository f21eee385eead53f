import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.evaluation.row_sample import sample_rows

N_ROWS = 20_000


def table(y, **roles):
    return Dataset(pd.DataFrame({"row": np.arange(N_ROWS)}), parse_target(y), "y", **roles)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_common_classes_keep_their_shares_and_need_no_weights(rng):
    dataset = table(rng.random(N_ROWS) < 0.3)
    sample = sample_rows(dataset, 2000, seed=0)
    assert sample.features["row"].nunique() == len(sample) == pytest.approx(2000, abs=1)
    assert sample.weights is None
    assert sample.target.values.mean() == pytest.approx(dataset.target.values.mean(), abs=0.001)


@pytest.mark.parametrize("task", ["classification", "survival"])
def test_a_rare_outcome_is_kept_whole_and_weighted_to_its_true_share(rng, task):
    is_rare = rng.random(N_ROWS) < 0.005
    dataset = table(is_rare if task == "classification" else {"time": rng.random(N_ROWS), "event": is_rare})
    sample = sample_rows(dataset, 2000, seed=0)
    drawn = is_rare[sample.features["row"]]
    assert drawn.sum() == is_rare.sum()
    assert np.average(drawn, weights=sample.weights) == pytest.approx(is_rare.mean(), rel=0.01)


def test_the_sample_stands_for_the_weighted_rows(rng):
    weights = rng.lognormal(sigma=2, size=N_ROWS) * (rng.random(N_ROWS) < 0.8)
    dataset = table(np.log1p(weights) + rng.normal(size=N_ROWS), weights=weights)
    sample = sample_rows(dataset, 2000, seed=0)
    rows = sample.features["row"]
    assert weights[rows].all() and weights.argmax() in set(rows)
    mean = np.average(dataset.target.values, weights=weights)
    assert np.average(sample.target.values, weights=sample.weights) == pytest.approx(mean, abs=0.06)


@pytest.mark.parametrize("role", ["groups", "order"])
def test_every_group_and_period_has_its_share(rng, role):
    codes = rng.permutation(N_ROWS) // 20
    dataset = table(rng.normal(size=N_ROWS), **{role: codes.astype(str if role == "groups" else float)})
    sample = sample_rows(dataset, 2000, seed=0)
    assert set(np.bincount(codes[sample.features["row"]], minlength=1000)) == {2}
