"""Intervals and tests for scores from folds that share training rows, and for methods across tables."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval, and the two-sided test of a mean of zero. NaN where folds are too few."""

    mean: float
    low: float
    high: float
    t: float
    p: float


def corrected_estimate(values: np.ndarray, test_to_train: float) -> Estimate:
    """Student's t with the variance of Nadeau and Bengio (2003), for fold scores or paired differences.

    Training sets overlap, so J folds are worth less than J samples: the variance of their mean is taken as
    (1/J + test rows / training rows) times the variance between them. Folds with NaN are left out.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        mean = float(values[0]) if len(values) else np.nan
        return Estimate(mean, np.nan, np.nan, np.nan, np.nan)
    mean = float(values.mean())
    degrees_of_freedom = len(values) - 1
    standard_error = float(np.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1)))
    if standard_error:
        t = mean / standard_error
    elif mean:
        t = float(np.copysign(np.inf, mean))
    else:
        t = 0.0
    half_width = float(stats.t.ppf(0.975, degrees_of_freedom)) * standard_error
    p = float(2 * stats.t.sf(abs(t), degrees_of_freedom))
    return Estimate(mean, mean - half_width, mean + half_width, t, p)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. NaN stays, and does not count as a test.

    >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    n_tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:n_tests]
    scaled = p_values[order] * np.arange(n_tests, 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted


def friedman(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Mean ranks (1 is the highest score) and Friedman's p-value, from scores (tables, methods)."""
    ranks = stats.rankdata(-scores, axis=1)
    if len(scores) < 2 or scores.shape[1] < 3 or not np.ptp(ranks):
        return ranks.mean(axis=0), float("nan")
    return ranks.mean(axis=0), float(stats.friedmanchisquare(*scores.T).pvalue)
