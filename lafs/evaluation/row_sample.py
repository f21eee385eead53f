"""Samples of a fold's training rows, on which a slow method selects and a quick model trains."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset

MIN_SAMPLE_ROWS = 4000
SAMPLED_SHARE = 1 / 8  # of more rows than that needs
MIN_SAVING = 2  # A sample that is not so many times smaller than the rows is not worth its loss.
MAX_QUICK_ROWS = 30_000


def sample_size(n_rows: int) -> int:
    """On how many of these rows a slow method selects.

    >>> sample_size(6000), sample_size(16_000), sample_size(160_000)
    (6000, 4000, 20000)
    """
    size = max(MIN_SAMPLE_ROWS, round(SAMPLED_SHARE * n_rows))
    return size if MIN_SAVING * size <= n_rows else n_rows


def sample_rows(dataset: Dataset, size: int, seed: int) -> Dataset:
    """About `size` rows, weighted to stand for all of them.

    A rare class, or the events, get more than their share, and a row is drawn in proportion to its weight.
    The draw is systematic, so every group and period has its share.
    """
    if size >= len(dataset):
        return dataset
    target = dataset.target
    labels = np.zeros(len(dataset)) if target.task == "regression" else target.values
    strata = np.unique(labels if target.event is None else target.event, return_inverse=True)[1]
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    counts = np.bincount(strata)
    quotas = np.maximum(counts * size / len(dataset), size / (4 * len(counts)))
    chances = np.zeros(len(dataset))
    for stratum, quota in enumerate(quotas * size / quotas.sum()):
        chances[strata == stratum] = _inclusion_probabilities(weights[strata == stratum], quota)

    rng = np.random.default_rng(seed)
    groups = None if dataset.groups is None else pd.factorize(dataset.groups, use_na_sentinel=False)[0]
    keys = [rng.random(len(dataset)), dataset.order, groups, strata]
    sequence = np.lexsort([key for key in keys if key is not None])
    passed = np.floor(np.r_[0, chances[sequence].cumsum()] + rng.random())
    rows = np.sort(sequence[np.diff(passed) > 0])
    weights = weights[rows] / chances[rows]
    is_even = np.allclose(weights, weights[0], atol=0)  # Some methods estimate otherwise under weights.
    return replace(dataset.take(rows), weights=None if is_even else weights)


def _inclusion_probabilities(weights: np.ndarray, total: float) -> np.ndarray:
    """Probabilities in proportion to the weights but at most 1, which sum to `total` if they can.

    >>> _inclusion_probabilities(np.array([100.0, 1, 1, 0]), 2).tolist()
    [1.0, 0.5, 0.5, 0.0]
    """
    if total >= np.count_nonzero(weights):
        return (weights > 0).astype(float)
    heaviest_first = np.sort(weights[weights > 0])[::-1]
    # For each number of rows that are taken for certain, the factor that spreads the rest over the others.
    factors = (total - np.arange(len(heaviest_first))) / heaviest_first[::-1].cumsum()[::-1]
    return np.minimum(1, weights * factors[np.argmax(factors * heaviest_first <= 1)])
