"""A version's score on new rows, against the one that it recorded."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import t as student

from ..data.dataset import Dataset
from ..data.target import Target
from ..evaluation.backtest import CLEAR_Z, bootstrap_on_rows, standard_error
from ..evaluation.formulas import BinaryRule
from ..evaluation.metrics import DEFAULT_METRICS, Metric, built_in_metrics, score
from .rows import MonitoredVersion

MIN_ROWS = 30  # for a score
_MIN_OUTCOMES = 5  # events, or rows outside the commonest class
_MIN_PERIODS = 5  # to tell their usual spread
_MEDIAN_STEP = 0.954  # between two independent normal values, in standard deviations
_MAX_RMSE_RATIO = 1.05  # to the recorded one, for errors that are as small as ever


@dataclass(frozen=True)
class Score:
    """A score and its standard error. Both are NaN if it is undefined."""

    value: float = np.nan
    error: float = np.nan

    def interval(self, metric: Metric) -> tuple[float, float]:
        low, high = np.clip(self.value + CLEAR_Z * self.error * np.array([-1, 1]), *metric.limits)
        return float(low), float(high)


@dataclass(frozen=True)
class Recorded:
    """What cross-validation measured."""

    metric: Metric
    score: Score
    fold_spread: float  # the standard deviation between folds that are periods, or else 0
    margin: float  # a loss that does not matter
    n_rows: int
    rmse: float | None


def recorded_score(version: MonitoredVersion, dataset: Dataset) -> Recorded:
    """In the version's own metric. The task's default stands in for a user's, whose code is not stored."""
    record, predictor, task = version.model.record, version.model.predictor, dataset.target.task
    positive = 1 if predictor.positive is None else predictor.classes.index(predictor.positive)
    metrics = built_in_metrics(task, BinaryRule(positive, predictor.threshold))
    metric = metrics.get(record.metric, metrics[DEFAULT_METRICS[task]])
    scores, config = record.scores, record.config
    value = np.nan if scores.get(metric.name) is None else scores[metric.name]
    is_own = metric.name == record.metric
    folds = config.get("folds") or 2
    n_scores = max(2, folds * (config.get("repeats") or 1))
    bounds = [scores[key] for key in ("low", "high") if is_own and scores.get(key) is not None]
    error = max((abs(bound - value) for bound in bounds), default=0) / student.ppf(0.975, n_scores - 1)
    # That interval is Nadeau and Bengio's, and forward folds test about 2 / folds of what they train on.
    fold_spread = error / np.sqrt(1 / n_scores + 2 / folds) if config.get("order_by") else 0.0
    margin = config["margin"] if is_own and config.get("margin") is not None else metric.default_margin(value)
    return Recorded(metric, Score(value, error), fold_spread, margin, record.rows, scores.get("rmse"))


def score_rows(dataset: Dataset, rows: np.ndarray, metric: Metric, predictions: np.ndarray) -> Score:
    """The score on the rows at these positions."""
    if len(rows) < MIN_ROWS or _count_outcomes(dataset.target.take(rows)) < _MIN_OUTCOMES:
        return Score()
    (value,), resampled = bootstrap_on_rows(dataset, rows, metric, [predictions])
    error = standard_error(resampled[:, 0])
    if dataset.order is not None:  # The few stretches of time that were resampled may agree by luck.
        _, resampled = bootstrap_on_rows(replace(dataset, order=None), rows, metric, [predictions])
        error = np.fmax(error, standard_error(resampled[:, 0]))
    return Score(float(value), float(error)) if np.isfinite(value) else Score()


def _count_outcomes(target: Target) -> int:
    if target.classes is not None:
        return int(len(target) - np.bincount(target.values).max())
    return len(target) if target.event is None else int(target.event.sum())


def spread_between(scores: list[Score]) -> float:
    """The standard deviation between periods, from the median step, which one lasting fall does not move."""
    values = [each.value for each in scores if np.isfinite(each.value)]
    return float(np.median(np.abs(np.diff(values))) / _MEDIAN_STEP) if len(values) >= _MIN_PERIODS else 0.0


def standardised_loss(recorded: Recorded, found: Score, n_rows: int, period_error: float) -> float:
    """The loss beyond the margin, in standard errors of both scores and of the spread between periods."""
    # A few folds may agree by luck, but the recorded score is no surer than its number of rows allows.
    recorded_error = max(recorded.score.error, found.error * np.sqrt(n_rows / recorded.n_rows))
    own_error = np.max([found.error, period_error, recorded.fold_spread, np.finfo(float).eps])
    loss = recorded.metric.sign * (recorded.score.value - found.value)
    return float((loss - recorded.margin) / np.hypot(own_error, recorded_error))


def only_varies_less(recorded: Recorded, dataset: Dataset, rows: np.ndarray, predictions: np.ndarray) -> bool:
    """R² also falls when the errors are as small as ever and the response varies less, as in one segment."""
    if recorded.metric.name != "r2" or recorded.rmse is None:
        return False
    weights = None if dataset.weights is None else dataset.weights[rows]
    return (
        score("rmse", dataset.target.take(rows), predictions[rows], weights)
        <= _MAX_RMSE_RATIO * recorded.rmse
    )
