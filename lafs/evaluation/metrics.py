"""Scores of predictions, as functions of row weights, so that a bootstrap sorts only once."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..data.target import Target, Task
from ..errors import InputError, suggest

METRICS: dict[Task, tuple[str, ...]] = {
    "classification": ("f1", "auc"),
    "regression": ("r2", "rmse"),
    "survival": ("concordance",),
}
METRIC_LABELS = {"f1": "F1", "auc": "AUC", "r2": "R²", "rmse": "RMSE", "concordance": "concordance"}

# Row weights (resamples, n) to scores (resamples,), or (n,) to one score. NaN where the metric is undefined.
Scorer = Callable[[np.ndarray], np.ndarray]


def default_metric(task: Task) -> str:
    return {"classification": "auc", "regression": "r2", "survival": "concordance"}[task]


def check_metric(metric: str, task: Task) -> None:
    if metric not in METRICS[task]:
        raise InputError(f"The metric {metric!r} does not score {task}. {suggest(metric, METRICS[task])}")


def direction(metric: str) -> int:
    """1 if higher is better, else -1."""
    return -1 if metric == "rmse" else 1


def score(metric: str, target: Target, predictions: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Score (n, C) probabilities, or (n,) responses or risks. NaN if undefined, as AUC is on one class.

    >>> score("rmse", Target("regression", np.array([1.0, 2.0])), np.array([4.0, 5.0]))
    3.0
    """
    return float(scorer(metric, target, predictions)(np.ones(len(target)) if weights is None else weights))


def scorer(metric: str, target: Target, predictions: np.ndarray) -> Scorer:
    """The metric as a function of row weights. Untested rows, whose predictions are NaN, are ignored."""
    check_metric(metric, target.task)
    predictions = np.asarray(predictions, dtype=float)
    untested = np.isnan(predictions) if predictions.ndim == 1 else np.isnan(predictions).any(axis=1)
    if untested.all():
        return lambda weights: np.full(weights.shape[:-1], np.nan)
    if untested.any():
        rows = np.flatnonzero(~untested)
        on_tested = scorer(metric, target.take(rows), predictions[rows])
        return lambda weights: on_tested(weights.take(rows, axis=-1))
    build = {"f1": _macro_f1, "auc": _macro_auc, "r2": _r2, "rmse": _rmse, "concordance": _concordance}
    return build[metric](target, predictions)


def mean_defined(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean without NaNs. It is NaN, with no warning, where nothing is left."""
    return _ratio(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def _running_totals(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """[..., i] is the weight of the rows order[:i]."""
    totals = np.zeros((*weights.shape[:-1], len(order) + 1))
    np.cumsum(weights.take(order, axis=-1), axis=-1, out=totals[..., 1:])
    return totals


def _macro_f1(target: Target, probabilities: np.ndarray) -> Scorer:
    """Averaged over the classes that occur or are predicted, as in scikit-learn."""
    n, n_classes = probabilities.shape
    truth, guess = target.values, probabilities.argmax(axis=1)

    def by_class(values: np.ndarray, classes: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values, (np.arange(n), classes)), shape=(n, n_classes))

    hits = by_class(2.0 * (truth == guess), truth)
    sizes = by_class(np.ones(n), truth) + by_class(np.ones(n), guess)
    return lambda weights: mean_defined(_ratio(weights @ hits, weights @ sizes))


def _macro_auc(target: Target, probabilities: np.ndarray) -> Scorer:
    """One against the rest, averaged over the classes that occur."""
    classes = [1] if probabilities.shape[1] == 2 else np.unique(target.values).tolist()
    curves = [_auc(target.values == code, probabilities[:, code]) for code in classes]
    return lambda weights: mean_defined(np.stack([curve(weights) for curve in curves], axis=-1))


def _auc(is_positive: np.ndarray, values: np.ndarray) -> Scorer:
    order = np.argsort(values, kind="stable")
    positives, negatives = order[is_positive[order]], order[~is_positive[order]]
    below = np.searchsorted(values[negatives], values[positives], side="left")
    up_to = np.searchsorted(values[negatives], values[positives], side="right")

    def area(weights: np.ndarray) -> np.ndarray:
        totals, own = _running_totals(weights, negatives), weights.take(positives, axis=-1)
        beaten = totals.take(below, axis=-1) + totals.take(up_to, axis=-1)  # twice over: a tie counts half
        return _ratio(np.vecdot(own, beaten), 2 * own.sum(axis=-1) * totals[..., -1])

    return area


def _rmse(target: Target, responses: np.ndarray) -> Scorer:
    errors = (target.values - responses) ** 2
    return lambda weights: np.sqrt(_ratio(weights @ errors, weights.sum(axis=-1)))


def _r2(target: Target, responses: np.ndarray) -> Scorer:
    errors = (target.values - responses) ** 2
    centred = target.values.astype(float) - np.median(target.values)
    squares = centred**2

    def explained(weights: np.ndarray) -> np.ndarray:
        total = weights @ squares
        spread = total - _ratio((weights @ centred) ** 2, weights.sum(axis=-1))
        # A constant target leaves only rounding error, and nothing to explain.
        return 1 - _ratio(weights @ errors, np.where(spread > 1e-12 * total, spread, 0))

    return explained


def _concordance(target: Target, risks: np.ndarray) -> Scorer:
    """Harrell's index in n log n. A row censored at the time of an event counts as outliving it."""
    assert target.event is not None
    events = np.flatnonzero(target.event)
    moment = 2 * np.unique(target.values, return_inverse=True)[1] + ~target.event
    rank = np.unique(risks, return_inverse=True)[1]
    span = int(moment.max()) + 1

    def pairs(bucket: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> Scorer:
        """The weight of pairs in which one of `rows` is outlived by a row of the bucket that it wants."""
        keys = bucket * span + moment
        order = np.argsort(keys)
        start = np.searchsorted(keys[order], wanted * span + moment[rows], side="right")
        stop = np.searchsorted(keys[order], (wanted + 1) * span)

        def weigh(weights: np.ndarray) -> np.ndarray:
            totals = _running_totals(weights, order)
            later = totals.take(stop, axis=-1) - totals.take(start, axis=-1)
            return np.vecdot(weights.take(rows, axis=-1), later)

        return weigh

    comparable = pairs(np.zeros_like(rank), events, np.zeros_like(events))
    tied = pairs(rank, events, rank[events])
    # Two unequal ranks first differ at exactly one bit, so each concordant pair is counted once.
    concordant = []
    for bit in range(int(rank.max()).bit_length()):
        prefix = rank >> bit
        riskier = events[prefix[events] % 2 == 1]
        concordant.append(pairs(prefix, riskier, prefix[riskier] - 1))
    return lambda weights: _ratio(
        sum((level(weights) for level in concordant), tied(weights) / 2), comparable(weights)
    )
