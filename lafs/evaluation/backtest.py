"""Comparing two sets of predictions on a table's latest rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..data.time_order import forward_split, in_time_order
from .metrics import Metric, has_prediction, scorer
from .results import Fold
from .splits import split_units
from .statistics.bootstrap import bootstrap_scores

CLEAR_Z = 2.0  # the standard errors that make a difference clear
_N_STRETCHES = 10
_N_RESAMPLES = 200
_MIN_CLASS_ROWS = 10
_MAX_RARE_CLASS_SHARE = 0.02


@dataclass(frozen=True)
class Gain:
    """Two scores on the same rows. What is undefined is NaN, and is never clear."""

    score: float
    other: float
    value: float  # positive where `score` is the better one, also for a metric where lower is better
    error: float  # the standard error of `value`
    n_rows: int

    @property
    def low(self) -> float:
        return self.value - CLEAR_Z * self.error

    @property
    def high(self) -> float:
        return self.value + CLEAR_Z * self.error


def latest_rows(order: np.ndarray, n_rows: int) -> np.ndarray:
    """(n,) True for the last `n_rows` rows in time, and any others of the same time."""
    return order >= np.sort(order)[-min(max(n_rows, 1), len(order))]


def backtest_folds(dataset: Dataset, is_tested: np.ndarray, starts: Sequence[float]) -> list[Fold]:
    """Test the rows of a mask in steps, which start at these shares of them, and train on all that may be.

    That is every earlier row or, without a time order, every row of other groups. A step with fewer training
    rows than test rows is left out, since it says little about a model of the whole table.
    """
    order = dataset.order
    if order is None:
        units = split_units(dataset, len(starts))
        steps = np.random.default_rng(0).integers(len(starts), size=units.max() + 1)[units]
        tests = [is_tested & (steps == step) for step in range(len(starts))]
        splits = [(np.flatnonzero(~np.isin(units, units[test])), np.flatnonzero(test)) for test in tests]
    else:
        times = np.unique(np.quantile(order[is_tested], starts, method="higher"))
        steps = times.searchsorted(order, "right") - 1
        splits = [
            forward_split(order, is_tested & (steps == step), dataset.gap, dataset.groups_to_separate(), step)
            for step in range(len(times))
        ]
    return [Fold(0, train, test) for train, test in splits if len(train) >= len(test) > 0]


def measure_gain(dataset: Dataset, metric: Metric, predictions: np.ndarray, other: np.ndarray) -> Gain:
    """How much better `predictions` are than `other`, on the rows that both predict."""
    rows = np.flatnonzero(has_prediction(predictions) & has_prediction(other))
    scores, resampled = bootstrap_on_rows(dataset, rows, metric, [predictions, other])
    error = standard_error(resampled[:, 0] - resampled[:, 1])
    return Gain(scores[0], scores[1], metric.sign * (scores[0] - scores[1]), error, len(rows))


def bootstrap_on_rows(
    dataset: Dataset,
    rows: np.ndarray,
    metric: Metric,
    predictions: Sequence[np.ndarray],
    resamples: int = _N_RESAMPLES,
) -> tuple[list[float], np.ndarray]:
    """The score of each set of (n,) predictions on these rows, and (resamples, sets) scores of resamples.

    Neighbours in time err together, so an ordered table is resampled in stretches, and any other by group.
    """
    rows = rows[_in_common_class(dataset)[rows]]
    if not len(rows):
        return [np.nan] * len(predictions), np.full((1, len(predictions)), np.nan)
    units = None if dataset.groups is None else dataset.groups[rows]
    if dataset.order is not None:
        rows = rows[in_time_order(dataset.order[rows])]
        units = np.arange(len(rows)) * _N_STRETCHES // len(rows)
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    scorers = [scorer(metric, dataset.target.take(rows), each[rows]) for each in predictions]
    resampled = bootstrap_scores(
        scorers, len(rows), resamples=resamples, seed=0, groups=units, weights=weights
    )
    return [float(each(weights)) for each in scorers], resampled


def standard_error(resampled: np.ndarray) -> float:
    """The standard deviation of the values that are defined, or NaN if most are not."""
    defined = resampled[np.isfinite(resampled)]
    return float(defined.std(ddof=1)) if 2 * len(defined) > len(resampled) > 1 else np.nan


def _in_common_class(dataset: Dataset) -> np.ndarray:
    """(n,) False for the rows of a class too rare to score, such as a mistyped label, if two remain."""
    target = dataset.target
    if target.classes is not None:
        is_common = np.bincount(target.values) >= min(_MIN_CLASS_ROWS, _MAX_RARE_CLASS_SHARE * len(target))
        if is_common.sum() >= 2:
            return is_common[target.values]
    return np.ones(len(target), dtype=bool)
