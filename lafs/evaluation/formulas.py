"""The formula of each metric.

Each function takes a target and predictions, does the sorting once, and returns the score as a function of
the row weights. A bootstrap then scores hundreds of resamples in one call, with their counts as weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..data.target import Target

# Row weights (resamples, n) to scores (resamples,), or (n,) to one score. NaN where the metric is undefined.
Scorer = Callable[[np.ndarray], np.ndarray]

_MIN_RELATIVE_VARIANCE = 1e-12  # Below this the target is constant, and its variance is rounding error.
_MIN_PROBABILITY = np.finfo(float).eps  # Log loss stays finite, as in scikit-learn.


class BinaryRule(NamedTuple):
    """For two classes: the class of interest, and the probability from which it is predicted."""

    positive: int = 1  # its code
    threshold: float | None = None  # None for the more probable class


_DEFAULT_RULE = BinaryRule()


def predicted_classes(probabilities: np.ndarray, rule: BinaryRule) -> np.ndarray:
    """(n,) the code of the class that is predicted for each row."""
    if rule.threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, rule.positive] >= rule.threshold, rule.positive, 1 - rule.positive)


def macro_f1(target: Target, probabilities: np.ndarray, rule: BinaryRule = _DEFAULT_RULE) -> Scorer:
    """F1, averaged over the classes that occur or are predicted, as in scikit-learn."""
    n_classes = probabilities.shape[1]
    predicted = predicted_classes(probabilities, rule)
    numerators = _by_class(2.0 * (target.values == predicted), target.values, n_classes)
    ones = np.ones(len(target))
    denominators = _by_class(ones, target.values, n_classes) + _by_class(ones, predicted, n_classes)
    return lambda weights: mean_defined(_ratio(weights @ numerators, weights @ denominators))


def balanced_accuracy(target: Target, probabilities: np.ndarray, rule: BinaryRule = _DEFAULT_RULE) -> Scorer:
    """Recall, averaged over the classes that occur."""
    n_classes = probabilities.shape[1]
    is_right = target.values == predicted_classes(probabilities, rule)
    hits = _by_class(is_right.astype(float), target.values, n_classes)
    sizes = _by_class(np.ones(len(target)), target.values, n_classes)
    return lambda weights: mean_defined(_ratio(weights @ hits, weights @ sizes))


def average_precision(target: Target, probabilities: np.ndarray, rule: BinaryRule = _DEFAULT_RULE) -> Scorer:
    """The positive class's average precision or, with more classes, the mean over those that occur."""
    classes = [rule.positive] if probabilities.shape[1] == 2 else np.unique(target.values).tolist()
    areas = [_binary_average_precision(target.values == code, probabilities[:, code]) for code in classes]
    return lambda weights: mean_defined(np.stack([area(weights) for area in areas], axis=-1))


def log_loss(target: Target, probabilities: np.ndarray) -> Scorer:
    """The mean negative logarithm of the probability of the actual class."""
    of_actual = probabilities[np.arange(len(target)), target.values]
    return _weighted_mean(-np.log(of_actual.clip(_MIN_PROBABILITY)))


def brier(target: Target, probabilities: np.ndarray) -> Scorer:
    """The mean squared error of the probabilities: of one class of two, or summed over more."""
    n_classes = probabilities.shape[1]
    squared_errors = (probabilities - (target.values[:, None] == np.arange(n_classes))) ** 2
    return _weighted_mean(squared_errors[:, 1] if n_classes == 2 else squared_errors.sum(axis=1))


def macro_auc(target: Target, probabilities: np.ndarray) -> Scorer:
    """The area under the ROC curve: one class against the rest, averaged over the classes that occur."""
    classes = [1] if probabilities.shape[1] == 2 else np.unique(target.values).tolist()
    areas = [_binary_auc(target.values == code, probabilities[:, code]) for code in classes]
    return lambda weights: mean_defined(np.stack([area(weights) for area in areas], axis=-1))


def rmse(target: Target, responses: np.ndarray) -> Scorer:
    """The root mean squared error."""
    squared_errors = (target.values - responses) ** 2
    return lambda weights: np.sqrt(_ratio(weights @ squared_errors, weights.sum(axis=-1)))


def mae(target: Target, responses: np.ndarray) -> Scorer:
    """The mean absolute error."""
    return _weighted_mean(np.abs(target.values - responses))


def r2(target: Target, responses: np.ndarray) -> Scorer:
    """The coefficient of determination. It is undefined for a constant target."""
    squared_errors = (target.values - responses) ** 2
    centred = target.values.astype(float) - np.median(target.values)
    squares = centred**2

    def explained_share(weights: np.ndarray) -> np.ndarray:
        sum_of_squares = weights @ squares
        variation = sum_of_squares - _ratio((weights @ centred) ** 2, weights.sum(axis=-1))
        variation = np.where(variation > _MIN_RELATIVE_VARIANCE * sum_of_squares, variation, 0)
        return 1 - _ratio(weights @ squared_errors, variation)

    return explained_share


def concordance(target: Target, risks: np.ndarray) -> Scorer:
    """Harrell's index in n log n. A row censored at the time of an event counts as outliving it."""
    assert target.event is not None
    events = np.flatnonzero(target.event)
    time_rank = 2 * np.unique(target.values, return_inverse=True)[1] + ~target.event
    risk_rank = np.unique(risks, return_inverse=True)[1]
    n_times = int(time_rank.max()) + 1

    def pairs(bucket: np.ndarray, rows: np.ndarray, partner_bucket: np.ndarray) -> Scorer:
        """The weight of the pairs in which rows[i] is outlived by a row of partner_bucket[i]."""
        keys = bucket * n_times + time_rank
        order = np.argsort(keys)
        start = np.searchsorted(keys[order], partner_bucket * n_times + time_rank[rows], side="right")
        stop = np.searchsorted(keys[order], (partner_bucket + 1) * n_times)

        def pair_weight(weights: np.ndarray) -> np.ndarray:
            totals = _running_totals(weights, order)
            later = totals.take(stop, axis=-1) - totals.take(start, axis=-1)
            return np.vecdot(weights.take(rows, axis=-1), later)

        return pair_weight

    comparable = pairs(np.zeros_like(risk_rank), events, np.zeros_like(events))
    tied = pairs(risk_rank, events, risk_rank[events])
    # Two unequal ranks first differ at exactly one bit, so each concordant pair is counted once.
    concordant_by_bit = []
    for bit in range(int(risk_rank.max()).bit_length()):
        prefix = risk_rank >> bit
        riskier = events[prefix[events] % 2 == 1]
        concordant_by_bit.append(pairs(prefix, riskier, prefix[riskier] - 1))

    def index(weights: np.ndarray) -> np.ndarray:
        concordant = tied(weights) / 2
        for at_bit in concordant_by_bit:
            concordant = concordant + at_bit(weights)
        return _ratio(concordant, comparable(weights))

    return index


def mean_defined(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean without NaNs. It is NaN, with no warning, where nothing is left."""
    return _ratio(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))


def _binary_auc(is_positive: np.ndarray, values: np.ndarray) -> Scorer:
    order = np.argsort(values, kind="stable")
    positives = order[is_positive[order]]
    negatives = order[~is_positive[order]]
    below = np.searchsorted(values[negatives], values[positives], side="left")
    up_to = np.searchsorted(values[negatives], values[positives], side="right")

    def area(weights: np.ndarray) -> np.ndarray:
        negative_totals = _running_totals(weights, negatives)
        positive_weights = weights.take(positives, axis=-1)
        # A lower negative is counted twice and a tied one once, so the number of pairs is doubled too.
        outranked = negative_totals.take(below, axis=-1) + negative_totals.take(up_to, axis=-1)
        all_pairs = 2 * positive_weights.sum(axis=-1) * negative_totals[..., -1]
        return _ratio(np.vecdot(positive_weights, outranked), all_pairs)

    return area


def _binary_average_precision(is_positive: np.ndarray, values: np.ndarray) -> Scorer:
    """The mean, over the positive rows, of the precision among the rows that score at least as high."""
    order = np.argsort(-values, kind="stable")
    positives = order[is_positive[order]]
    rows_reached = np.searchsorted(-values[order], -values[positives], side="right")
    positives_reached = np.searchsorted(-values[positives], -values[positives], side="right")

    def area(weights: np.ndarray) -> np.ndarray:
        positive_totals = _running_totals(weights, positives)
        flagged = _running_totals(weights, order).take(rows_reached, axis=-1)
        precisions = np.nan_to_num(_ratio(positive_totals.take(positives_reached, axis=-1), flagged))
        return _ratio(np.vecdot(weights.take(positives, axis=-1), precisions), positive_totals[..., -1])

    return area


def _by_class(values: np.ndarray, classes: np.ndarray, n_classes: int) -> sparse.csr_array:
    """(n, C) each row's value in the column of its class, so that a product with weights sums by class."""
    return sparse.csr_array((values, (np.arange(len(values)), classes)), shape=(len(values), n_classes))


def _weighted_mean(values: np.ndarray) -> Scorer:
    return lambda weights: _ratio(weights @ values, weights.sum(axis=-1))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _running_totals(weights: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Cumulative weights: [..., i] is the weight of the rows order[:i]."""
    totals = np.zeros((*weights.shape[:-1], len(order) + 1))
    np.cumsum(weights.take(order, axis=-1), axis=-1, out=totals[..., 1:])
    return totals
