"""Permutation tests of the covariance between coded variables and a response.

Shapes: n rows, s features, m variables, G groups of rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compiling import kernel
from ..encoding import LEVELS, sum_by_level
from .dependence import MIN_GROUPS, effective_groups
from .drift import without_drift
from .saddlepoint import fill_deviates

N_BINS = 14
BIN_SCALE = 0.7  # standard deviations, beyond which the bins widen
MIN_VARIANCE = 1e-12


@dataclass(frozen=True)
class Variables:
    """m functions of the features' levels, each with mean 0 and variance 1 on the table's rows."""

    levels: np.ndarray  # (s, n) uint8
    counts: np.ndarray  # (s, LEVELS) rows at each level
    feature: np.ndarray  # (m,)
    scores: np.ndarray  # (m, LEVELS)


@dataclass(frozen=True)
class Sampling:
    """How the rows depart from an independent sample of equal weight."""

    weights: np.ndarray  # (n,) with mean 1
    groups: np.ndarray | None  # (n,) codes 0, 1, ... of rows that belong together
    is_heteroscedastic: bool  # whether a response's spread may follow a column that is unrelated
    is_time_ordered: bool = False

    @cached_property
    def group_sizes(self) -> np.ndarray:
        return np.ones(len(self.weights)) if self.groups is None else np.bincount(self.groups).astype(float)


def standardise_scores(scores: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (m, LEVELS) scores of mean 0 and variance 1, and an (m,) mask of those that are not constant."""
    shares = counts / counts.sum(1, keepdims=True)
    centred = scores - np.einsum("ml,ml->m", shares, scores)[:, None]
    variance = np.einsum("ml,ml,ml->m", shares, centred, centred)
    varies = variance > MIN_VARIANCE
    return centred * (varies / np.sqrt(np.maximum(variance, MIN_VARIANCE)))[:, None], varies


def bin_values(values: np.ndarray) -> Variables:
    """Return (n,) values as one variable with at most N_BINS levels, each scored by its mean."""
    centred = values - values.mean(dtype=float)
    centred = centred / (np.sqrt(centred @ centred / len(values)) or 1)
    position = np.arcsinh(centred.astype(np.float32) / BIN_SCALE)
    position -= position.min()
    levels = (position * ((N_BINS - 0.001) / (position.max() or 1))).astype(np.uint8)
    counts = np.bincount(levels, minlength=LEVELS).astype(float)[None]
    scores, _ = standardise_scores(np.bincount(levels, centred, LEVELS) / counts.clip(1), counts)
    return Variables(levels[None], counts, np.zeros(1, int), scores)


def deviates(
    variables: Variables, response: np.ndarray, sampling: Sampling, min_z: np.ndarray | float = 0.0
) -> np.ndarray:
    """Return (m,) signed z-scores, whose normal tails are the p-values of permuting each variable's rows.

    A variable whose plain z-score is below its `min_z` gets 0, which saves the work of an exact tail.
    """
    weights = sampling.weights
    centred = weights * (response - weights @ response / len(weights))
    binned = bin_values(without_drift(centred) if sampling.is_time_ordered else centred)
    values = binned.scores[0, binned.levels[0]]
    sums = sum_by_level(variables.levels, values[None])
    statistics = np.einsum("ml,ml->m", variables.scores, sums[0, variables.feature])
    tested = np.flatnonzero(np.abs(statistics) > min_z * np.sqrt(len(values)))
    feature = variables.feature[tested]
    scores = variables.scores[tested]
    design_effects = _design_effects(variables.levels, feature, scores, values, statistics[tested], sampling)
    found = np.empty(len(tested))
    counts = variables.counts[feature]
    fill_deviates(
        counts, scores, binned.counts[0], binned.scores[0], statistics[tested], design_effects, found
    )
    z = np.zeros(len(statistics))
    z[tested] = found
    return z


def _design_effects(
    levels: np.ndarray,
    feature: np.ndarray,
    scores: np.ndarray,
    response: np.ndarray,
    statistics: np.ndarray,
    sampling: Sampling,
) -> np.ndarray:
    """Return (m,) how many times each statistic's variance exceeds that under permutation, at least 1.

    It is the larger of two estimates. One, from the correlations within groups, is steady and holds for rare
    values. The other, the sandwich estimate, also holds for uneven spreads and any pattern within a group.
    """
    effects = np.ones(len(feature))
    if sampling.groups is None and not sampling.is_heteroscedastic:
        return effects
    n_rows = len(response)
    sizes = sampling.group_sizes
    groups = np.arange(n_rows) if sampling.groups is None else sampling.groups
    order = np.argsort(groups, kind="stable")
    sums = np.empty((len(feature), 2))
    sum_over_groups(levels, feature, scores, response, sampling.weights, order, sizes, sums)
    n_pairs = sizes @ sizes - n_rows  # of different rows in one group
    if n_pairs:
        response_products = np.square(np.bincount(groups, response)).sum() - n_rows
        effects += np.maximum((sums[:, 0] - n_rows) * response_products / n_pairs / n_rows, 0)
    if sampling.is_heteroscedastic:
        variances = np.maximum(sums[:, 1], MIN_VARIANCE)
        freedom = max(effective_groups(sizes), MIN_GROUPS) - 1
        effects = np.maximum(effects, _widen_to_student(variances, statistics, freedom) / n_rows)
    return effects * len(sizes) / max(1, len(sizes) - 1)


def _widen_to_student(variances: np.ndarray, statistics: np.ndarray, freedom: float) -> np.ndarray:
    """Return the variances at which a normal tail is that of Student's t, by Wallace's approximation."""
    ratio = np.maximum(statistics**2 / variances / freedom, MIN_VARIANCE)
    return variances * ratio / np.log1p(ratio)


@kernel("void(u1[:, ::1], i8[::1], f8[:, ::1], f8[::1], f8[::1], i8[::1], f8[::1], f8[:, ::1])")
def sum_over_groups(
    levels: np.ndarray,
    feature: np.ndarray,
    scores: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill (m, 2) sums over the groups: of each variable's squared total, and of its squared influence.

    `order` lists the rows group by group. A group's influence is its part of the weighted covariance with
    the response, less what its weight would lead one to expect.
    """
    n_rows = len(order)
    for test in range(len(feature)):
        row_levels = levels[feature[test]]
        level_scores = scores[test]
        mean = 0.0
        covariance = 0.0
        for row in range(n_rows):
            mean += level_scores[row_levels[row]] * weights[row] / n_rows
            covariance += level_scores[row_levels[row]] * response[row] / n_rows
        squared_totals = 0.0
        squared_influences = 0.0
        start = 0
        for size in sizes:
            total = 0.0
            influence = 0.0
            for row in order[start : start + int(size)]:
                score = level_scores[row_levels[row]]
                total += score
                influence += (score - mean) * response[row] - covariance * weights[row]
            squared_totals += total * total
            squared_influences += influence * influence
            start += int(size)
        sums[test, 0] = squared_totals
        sums[test, 1] = squared_influences
