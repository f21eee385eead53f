"""Corrections for making many tests."""

import numpy as np
from scipy.special import ndtr


def two_sided_p(z: np.ndarray) -> np.ndarray:
    return 2 * ndtr(-np.abs(z))


def simes(p_values: np.ndarray, weights: np.ndarray, column: np.ndarray, n_columns: int) -> np.ndarray:
    """Combine each column's tests into one p-value, by the weighted Simes rule. A column with none gets 1.

    The weights are relative within a column. Tests that agree cost less than under Bonferroni's rule.

    >>> simes(np.array([0.01, 0.9, 0.02, 0.02]), np.ones(4), np.array([0, 0, 1, 1]), n_columns=3)
    array([0.02, 0.02, 1.  ])
    """
    totals = np.bincount(column, weights, n_columns)
    order = np.lexsort((p_values, column))
    column = column[order]
    shares = weights[order] / totals[column]
    earlier_columns = np.cumsum(totals > 0) - 1  # each has shares that sum to 1
    cumulative_shares = np.maximum(np.cumsum(shares) - earlier_columns[column], shares)
    combined = np.ones(n_columns)
    np.minimum.at(combined, column, p_values[order] / cumulative_shares)
    return combined


def benjamini_hochberg(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Return q-values. `n_tests` leaves out the p-values of 1 that stand for no test at all.

    >>> benjamini_hochberg(np.array([0.01, 0.04, 0.03, 1.0]), n_tests=3)
    array([0.03, 0.04, 0.04, 1.  ])
    """
    order = np.argsort(p_values, kind="stable")
    ranks = np.arange(1, len(order) + 1)
    scaled = p_values[order] * np.maximum(n_tests / ranks, 1)
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(q_values, 1)


def discoveries(q_values: np.ndarray, fdr: float, cap: int | None = None) -> np.ndarray:
    """Return a mask of the columns that may be kept, of which any `cap` hold the false discovery rate.

    A short list that is picked from a long one could get all of its false discoveries. So a cap admits
    only as many columns as hold `fdr * cap` expected false ones, or else the `cap` surest.

    >>> q_values = np.array([0.001, 0.002, 0.003, 0.09, 0.5])
    >>> discoveries(q_values, 0.1).sum(), discoveries(q_values, 0.1, cap=2).sum()
    (np.int64(4), np.int64(3))
    """
    is_related = q_values <= fdr
    if cap is None or is_related.sum() <= cap:
        return is_related
    rising = np.sort(q_values)
    expected_false = q_values * np.searchsorted(rising, q_values, side="right")
    return (expected_false <= fdr * cap) | (q_values <= rising[cap - 1])


def describe_no_discovery(q_values: np.ndarray, fdr: float) -> str:
    """Return the message for a table in which no column is kept."""
    return (
        f"No column is related to the target at a false discovery rate of {fdr:g}: the least q-value is "
        f"{q_values.min():.3g}. Check that the target is joined to the right rows, add rows, or raise fdr."
    )
