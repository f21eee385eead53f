"""Tests of each column on its own against one or more responses.

Shapes: n rows, d columns, s features, m variables, R responses.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from ...data.problem import Problem
from ..encoding import read_columns
from .association import Sampling, Variables, bin_values, deviates
from .coding import CodedTable, category_codes
from .multiplicity import simes, two_sided_p

MIN_SHAPE_Z = 2.3  # Below it, a shape other than the line has too little weight to matter.
MIN_CATEGORIES_FOR_MEANS = 12
PRIOR_ROWS = 5  # that shrink a category's mean
# The weights of a column's joint tests, beside 1 for its single variables.
CHI_SQUARE_WEIGHT = 1.0
CATEGORY_MEANS_WEIGHT = 1.0


class MainEffects(NamedTuple):
    p_values: np.ndarray  # (d,)
    z: np.ndarray  # (m,) each variable's largest absolute z-score


class Tests(NamedTuple):
    p_values: np.ndarray
    weights: np.ndarray
    column: np.ndarray


def find_main_effects(
    problem: Problem,
    table: CodedTable,
    responses: np.ndarray,
    sampling: Sampling,
    class_shares: np.ndarray | None = None,
) -> MainEffects:
    """Test each column against the (R, n) responses. With `class_shares` (R,), they indicate each class."""
    n_features = len(table.column)
    column = table.column[table.variables.feature]
    min_z = np.where(np.arange(len(column)) < n_features, 0, MIN_SHAPE_Z)
    z = np.array([deviates(table.variables, response, sampling, min_z) for response in responses])
    tests = [Tests(two_sided_p(each), table.weight / len(z), column) for each in z]

    squares = z[:, :n_features] ** 2
    if class_shares is None:
        tests += [_chi_square_tests(table, each, 1, CHI_SQUARE_WEIGHT / len(z)) for each in squares]
    else:
        tests.append(_chi_square_tests(table, (1 - class_shares) @ squares, len(z) - 1, CHI_SQUARE_WEIGHT))
    n_indicators = np.bincount(table.column[table.is_indicator], minlength=table.n_columns)
    for position in np.flatnonzero(n_indicators >= MIN_CATEGORIES_FOR_MEANS).tolist():
        tests.append(_category_mean_tests(problem, position, responses, sampling))
    p_values, weights, columns = map(np.concatenate, zip(*tests, strict=True))
    return MainEffects(simes(p_values, weights, columns, table.n_columns), np.abs(z).max(0))


def only_column(table: CodedTable, position: int) -> CodedTable:
    """Return the table with the variables of one column."""
    variables = table.variables
    is_own = table.column == position
    kept = is_own[variables.feature]
    feature = (is_own.cumsum() - 1)[variables.feature[kept]]
    return replace(
        table,
        variables=Variables(
            variables.levels[is_own], variables.counts[is_own], feature, variables.scores[kept]
        ),
        weight=table.weight[kept],
        column=table.column[is_own],
        share=table.share[is_own],
        is_indicator=table.is_indicator[is_own],
        ranks=table.ranks[is_own],
    )


def _chi_square_tests(table: CodedTable, squares: np.ndarray, freedom: int, weight: float) -> Tests:
    """Pool (s,) chi-squares with this `freedom`: over each category's indicators, and else one by one.

    On plain z-scores this would be Pearson's test. On exact ones it also holds for nearly empty cells.
    """
    n_indicators = np.bincount(table.column[table.is_indicator], minlength=table.n_columns)
    is_pooled = n_indicators[table.column] > 1
    counts = table.variables.counts
    unmarked_share = counts[:, 0] / counts.sum(1)
    pooled = np.bincount(table.column, is_pooled * unmarked_share * squares, table.n_columns)
    categories = np.flatnonzero(n_indicators > 1)
    singles = np.flatnonzero(~is_pooled & (freedom > 1))
    return Tests(
        np.r_[
            chdtrc(freedom * (n_indicators[categories] - 1), pooled[categories]),
            chdtrc(freedom, squares[singles]),
        ],
        weight * np.r_[np.ones(len(categories)), table.share[singles]],
        np.r_[categories, table.column[singles]],
    )


def _category_mean_tests(problem: Problem, position: int, responses: np.ndarray, sampling: Sampling) -> Tests:
    """Test whether a row's response follows the mean of its category's earlier rows, in a random order.

    This pools any number of small categories. No row's own response, or its group's, enters its mean.
    """
    [values] = read_columns(problem, np.array([position]))
    codes = category_codes(values)
    groups = np.arange(len(codes)) if sampling.groups is None else sampling.groups
    turn = np.random.default_rng(problem.seed).permutation(len(sampling.group_sizes))[groups]
    cells, cell_of_row = np.unique(codes * len(codes) + turn, return_inverse=True)

    def sum_earlier(row_values: np.ndarray) -> np.ndarray:
        sums = pd.Series(np.bincount(cell_of_row, row_values))
        return (sums.groupby(cells // len(codes)).cumsum() - sums).to_numpy()[cell_of_row]

    weights = sampling.weights
    shrunk_counts = sum_earlier(weights) + PRIOR_ROWS
    z = []
    for response in responses:
        means = sum_earlier(weights * (response - np.average(response, weights=weights))) / shrunk_counts
        z.append(deviates(bin_values(means), response, sampling)[0])
    n_tests = len(responses)
    return Tests(
        ndtr(-np.array(z)), np.full(n_tests, CATEGORY_MEANS_WEIGHT / n_tests), np.full(n_tests, position)
    )
