"""The table of metrics, and scoring with one.

To add a metric, write its function in `formulas.py` and give it an entry in `METRICS`. The config, the
leaderboard, the choice, the report, MLflow and the promotion gate all read this table.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.target import Target, Task
from ..errors import InputError, suggest
from . import formulas
from .formulas import BinaryRule, Scorer

ABSOLUTE_MARGIN = 0.01
RELATIVE_MARGIN = 0.02  # At ordinary scores, about what 0.01 of AUC or R² costs in log loss or RMSE.
_UNBOUNDED = (0, np.inf)


@dataclass(frozen=True)
class Metric:
    """All that LAFS knows about one metric."""

    name: str  # in configs, results and MLflow
    label: str  # in reports and messages
    task: Task
    make_scorer: Callable[..., Scorer]  # of a target and predictions
    greater_is_better: bool = True
    limits: tuple[float, float] = (0, 1)  # the lowest and highest possible scores
    chance: float | None = None  # the score of a model that knows nothing, if that is a constant
    has_own_scale: bool = False  # Such a score is shown by significant digits, and has a relative margin.
    takes_binary_rule: bool = False  # whether `make_scorer` takes `rule`: the positive class and threshold
    is_slow: bool = False  # It scores one resample at a time.

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that makes a higher score the better one."""
        return 1 if self.greater_is_better else -1

    def default_margin(self, champion_score: float) -> float:
        """How much worse than the champion a challenger may be, unless the config says."""
        return RELATIVE_MARGIN * abs(champion_score) if self.has_own_scale else ABSOLUTE_MARGIN


def _loss(name: str, label: str, task: Task, make_scorer: Callable[..., Scorer]) -> Metric:
    return Metric(
        name, label, task, make_scorer, greater_is_better=False, limits=_UNBOUNDED, has_own_scale=True
    )


# A leaderboard's columns come in this order.
METRICS = {
    metric.name: metric
    for metric in (
        Metric("f1", "macro F1", "classification", formulas.macro_f1, takes_binary_rule=True),
        Metric("auc", "AUC", "classification", formulas.macro_auc, chance=0.5),
        Metric(
            "average_precision",
            "average precision",
            "classification",
            formulas.average_precision,
            takes_binary_rule=True,
        ),
        Metric(
            "balanced_accuracy",
            "balanced accuracy",
            "classification",
            formulas.balanced_accuracy,
            takes_binary_rule=True,
        ),
        _loss("log_loss", "log loss", "classification", formulas.log_loss),
        _loss("brier", "Brier score", "classification", formulas.brier),
        Metric("r2", "R²", "regression", formulas.r2, limits=(-np.inf, 1), chance=0.0),
        _loss("rmse", "RMSE", "regression", formulas.rmse),
        _loss("mae", "MAE", "regression", formulas.mae),
        Metric("concordance", "concordance", "survival", formulas.concordance, chance=0.5),
    )
}
# The gate tests against chance in these, so each has a chance level, and greater is better.
DEFAULT_METRICS: dict[Task, str] = {"classification": "auc", "regression": "r2", "survival": "concordance"}


def metric_names(task: Task) -> list[str]:
    """The names of the built-in metrics that score this task."""
    return [name for name, metric in METRICS.items() if metric.task == task]


def built_in_metrics(task: Task, rule: BinaryRule | None = None) -> dict[str, Metric]:
    """The task's metrics by name. Those that depend on the positive class or the threshold follow `rule`."""
    metrics = {name: METRICS[name] for name in metric_names(task)}
    for name, metric in metrics.items():
        if rule is not None and metric.takes_binary_rule:
            metrics[name] = replace(metric, make_scorer=partial(metric.make_scorer, rule=rule))
    return metrics


def check_metric(name: str, task: Task) -> None:
    """Raise an `InputError` unless a built-in metric of this name scores this task."""
    names = metric_names(task)
    if name not in METRICS:
        raise InputError(
            f"There is no metric {name!r}. {suggest(name, names)} A function's import path also works."
        )
    if name not in names:
        raise InputError(f"The metric {name!r} does not score {task}. {suggest(name, names)}")


def score(
    metric: Metric | str, target: Target, predictions: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Score (n, C) probabilities, or (n,) responses or risks. NaN if undefined, as AUC is on one class.

    >>> score("rmse", Target("regression", np.array([1.0, 2.0])), np.array([4.0, 5.0]))
    3.0
    """
    if weights is None:
        weights = np.ones(len(target))
    return float(scorer(metric, target, predictions)(weights))


def scorer(metric: Metric | str, target: Target, predictions: np.ndarray) -> Scorer:
    """The metric as a function of row weights. Untested rows, whose predictions are NaN, are ignored."""
    if isinstance(metric, str):
        check_metric(metric, target.task)
        metric = METRICS[metric]
    predictions = np.asarray(predictions, dtype=float)
    tested = has_prediction(predictions)
    if not tested.any():
        return lambda weights: np.full(weights.shape[:-1], np.nan)
    if tested.all():
        return metric.make_scorer(target, predictions)
    rows = np.flatnonzero(tested)
    on_tested_rows = metric.make_scorer(target.take(rows), predictions[rows])
    return lambda weights: on_tested_rows(weights.take(rows, axis=-1))


def has_prediction(predictions: np.ndarray) -> np.ndarray:
    """(n,) True for the rows whose prediction holds no NaN."""
    missing = np.isnan(predictions)
    return ~missing if predictions.ndim == 1 else ~missing.any(axis=1)
