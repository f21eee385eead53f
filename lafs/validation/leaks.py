"""Signs that one column gives the target away. Blocks are (columns, rows), with the rows shuffled."""

import numpy as np
from scipy.stats import rankdata

from ..data.target import Target

# With fewer changes of class than this expected by chance, luck alone can separate the classes.
MIN_EXPECTED_CHANGES = 10
# For a column to count as a function of the class:
MIN_ROWS_PER_CLASS = 3
MIN_DIFFERING_ROWS = 5
# For a column to count as filled in after an outcome:
MIN_FILLED_SHARE = 0.48  # of the rows with the outcome
MAX_EXCEPTION_SHARE = 0.075  # of the other rows
MIN_FILLED_ROWS = 15
MIN_OTHER_ROWS = 50
MAX_OUTCOMES = 5
MAX_OUTCOME_SHARE = 0.6


def target_predictability(block: np.ndarray, target: Target) -> np.ndarray:
    """How well each column alone tells the target: about 0 for not at all, and 1 for fully.

    Rows that are neighbours in such a column's order have the same class, or nearly the same rank of
    the response. This holds for any shape of the relation, for category codes and for missing values.
    """
    order = np.argsort(block, axis=1, kind="stable")
    if target.task == "classification":
        return _class_agreement(target.values, order)
    agreement = _rank_agreement(target.values, order)
    return agreement if target.event is None else np.maximum(agreement, _class_agreement(target.event, order))


def is_function_of_class(block: np.ndarray, target: Target) -> np.ndarray:
    """Whether each column varies between classes but never within one."""
    classes, first, inverse = np.unique(target.values, return_index=True, return_inverse=True)
    if target.task != "classification" or len(target) < MIN_ROWS_PER_CLASS * len(classes):
        return np.zeros(len(block), bool)
    block = np.where(np.isnan(block), np.inf, block)
    by_class = block[:, first]
    # Differing in a few rows of a rare class is no evidence.
    differing = (block != np.median(block, axis=1, keepdims=True)).sum(axis=1)
    return (block == by_class[:, inverse]).all(axis=1) & (differing >= MIN_DIFFERING_ROWS)


def is_filled_for_outcome(block: np.ndarray, target: Target) -> np.ndarray:
    """Whether each column has one value, such as missing or 0, unless a certain outcome occurred.

    That is the sign of a reason for cancelling or of an amount recovered, even if some are wrong or absent.
    """
    block = np.where(np.isnan(block), np.inf, block)
    found = np.zeros(len(block), bool)
    for has_outcome, is_positive in _outcomes(target):
        others = block[:, ~has_outcome]
        if others.shape[1] < MIN_OTHER_ROWS:
            continue
        usual = np.quantile(others[:, :999], 0.5, axis=1, keepdims=True, method="lower")
        n_filled = (block[:, has_outcome] != usual).sum(axis=1)
        is_filled = n_filled >= max(MIN_FILLED_ROWS, MIN_FILLED_SHARE * has_outcome.sum())
        if not is_positive and has_outcome.mean() > MAX_OUTCOME_SHARE:
            # A value that rules the rare outcome out, as a long contract does churn, is no sign of a leak.
            is_filled &= np.isinf(usual[:, 0])
        n_exceptions = (others != usual).sum(axis=1) + 2  # Few rows prove less.
        found |= is_filled & (n_exceptions <= MAX_EXCEPTION_SHARE * others.shape[1])
    return found


def _outcomes(target: Target) -> list[tuple[np.ndarray, bool]]:
    """(n,) masks of a few classes, of the event or of an unusual amount, and whether each is the positive."""
    if target.event is not None:
        return [(target.event, True), (~target.event, False)]
    values, counts = np.unique(target.values, return_counts=True)
    if target.task == "regression":
        return [(target.values != values[counts.argmax()], False)]
    return [(target.values == value, value == 1) for value in values] if len(values) <= MAX_OUTCOMES else []


def _class_agreement(classes: np.ndarray, order: np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(classes, return_inverse=True, return_counts=True)
    unavoidable = len(counts) - 1
    by_chance = len(codes) - (counts**2).sum() / len(codes) - unavoidable
    if by_chance < MIN_EXPECTED_CHANGES:
        return np.zeros(len(order))
    changes = np.count_nonzero(np.diff(codes.astype(np.int32)[order], axis=1), axis=1)
    return 1 - (changes - unavoidable) / by_chance


def _rank_agreement(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Chatterjee's rank correlation, scaled by the mean distance between two random rows."""
    ranks = rankdata(values).astype(np.float32)
    n = len(ranks)
    by_chance = 2 * float(np.sort(ranks) @ (2 * np.arange(n) - n + 1)) / n
    if by_chance == 0:
        return np.zeros(len(order))
    return 1 - np.abs(np.diff(ranks[order], axis=1)).sum(axis=1) / by_chance
