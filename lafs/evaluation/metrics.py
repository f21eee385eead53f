"""The table of metrics, and scoring by a metric's name.

To add a metric, write its function in `scorers.py` and give it an entry in `METRICS`. The leaderboard, the
choice, the report, MLflow and the promotion gate all read this table. `RunConfig.metric` lists the names
that a config may give, so that a mistyped one is refused when the config is loaded.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data.target import Target, Task
from ..errors import InputError, suggest
from . import scorers
from .scorers import Scorer


@dataclass(frozen=True)
class Metric:
    """All that LAFS knows about one metric."""

    label: str  # its name in reports and messages
    task: Task
    make_scorer: Callable[[Target, np.ndarray], Scorer]
    greater_is_better: bool = True
    limits: tuple[float, float] = (0, 1)  # the lowest and highest possible scores
    chance: float | None = None  # the score of a model that knows nothing, if that is a constant
    in_target_units: bool = False  # Such a score is shown by significant digits, not by decimals.

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that makes a higher score the better one."""
        return 1 if self.greater_is_better else -1


# By the name in configs and results. A leaderboard's columns come in this order.
METRICS = {
    "f1": Metric("F1", "classification", scorers.macro_f1),
    "auc": Metric("AUC", "classification", scorers.macro_auc, chance=0.5),
    "r2": Metric("R²", "regression", scorers.r2, limits=(-np.inf, 1), chance=0.0),
    "rmse": Metric(
        "RMSE", "regression", scorers.rmse, greater_is_better=False, limits=(0, np.inf), in_target_units=True
    ),
    "concordance": Metric("concordance", "survival", scorers.concordance, chance=0.5),
}
# The gate tests against chance in these, so each has a chance level, and greater is better.
DEFAULT_METRICS: dict[Task, str] = {"classification": "auc", "regression": "r2", "survival": "concordance"}


def metric_names(task: Task) -> list[str]:
    """The names of the metrics that score this task."""
    return [name for name, metric in METRICS.items() if metric.task == task]


def check_metric(metric: str, task: Task) -> None:
    """Raise an `InputError` unless the metric scores this task."""
    names = metric_names(task)
    if metric not in names:
        raise InputError(f"The metric {metric!r} does not score {task}. {suggest(metric, names)}")


def score(metric: str, target: Target, predictions: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Score (n, C) probabilities, or (n,) responses or risks. NaN if undefined, as AUC is on one class.

    >>> score("rmse", Target("regression", np.array([1.0, 2.0])), np.array([4.0, 5.0]))
    3.0
    """
    if weights is None:
        weights = np.ones(len(target))
    return float(scorer(metric, target, predictions)(weights))


def scorer(metric: str, target: Target, predictions: np.ndarray) -> Scorer:
    """The metric as a function of row weights. Untested rows, whose predictions are NaN, are ignored."""
    check_metric(metric, target.task)
    make_scorer = METRICS[metric].make_scorer
    predictions = np.asarray(predictions, dtype=float)
    tested = has_prediction(predictions)
    if not tested.any():
        return lambda weights: np.full(weights.shape[:-1], np.nan)
    if tested.all():
        return make_scorer(target, predictions)
    rows = np.flatnonzero(tested)
    on_tested_rows = make_scorer(target.take(rows), predictions[rows])
    return lambda weights: on_tested_rows(weights.take(rows, axis=-1))


def has_prediction(predictions: np.ndarray) -> np.ndarray:
    """(n,) True for the rows whose prediction holds no NaN."""
    missing = np.isnan(predictions)
    return ~missing if predictions.ndim == 1 else ~missing.any(axis=1)
