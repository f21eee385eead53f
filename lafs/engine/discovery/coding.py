"""The variables through which a column is tested. None of them depends on the target.

A number is one encoded feature of quantile levels, a missing indicator and, if it drifts in time, a feature
for its changes. A category is an indicator for each of its commonest values, and one for the rest.
Each feature has a line, and a number has a bend, steps and waves too.

Shapes: n rows, d columns, s features, m variables.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ...data.problem import Problem
from ..encoding import KNOT_ROWS, count_levels, look_up, read_columns, to_levels
from ..parallel import blocks
from .association import Variables, standardise_scores
from .drift import drifts, local_deviations

MAX_INDICATORS = 32
MISSING_SHARE = 0.25  # of a number's weight
STEP_RANKS = (0.025, 0.1, 0.27, 0.5, 0.73, 0.9, 0.975)
WAVE_HALF_PERIODS = (3, 4, 5, 6, 8)
MIN_LEVELS_FOR_WAVES = 8
# The shapes' weights in a feature's test. A shape that the feature is too coarse for passes its weight on.
LINE_WEIGHT = 0.55
BEND_WEIGHT = 0.15
STEP_WEIGHT = 0.03
WAVE_WEIGHT = 0.018


class CodedFeatures(NamedTuple):
    levels: np.ndarray  # (s, n) uint8
    column: np.ndarray  # (s,)
    share: np.ndarray  # (s,) of its column's weight


@dataclass(frozen=True)
class CodedTable:
    """The first s of the `variables` are the features' lines."""

    variables: Variables
    weight: np.ndarray  # (m,) in its column's test; a column's weights sum to 1
    column: np.ndarray  # (s,) of each feature
    share: np.ndarray  # (s,) of its column's weight
    is_indicator: np.ndarray  # (s,) of a category
    ranks: np.ndarray  # (s, LEVELS) the mid-rank of each level, from 0 to 1
    n_columns: int
    n_tested: int  # the columns that vary, and those that were not coded

    def values(self, which: np.ndarray) -> np.ndarray:
        """Return (len(which), n) the values of these variables."""
        scores = self.variables.scores[which].astype(np.float32)
        return look_up(scores, self.variables.levels, self.variables.feature[which])


def code_table(problem: Problem, columns: np.ndarray, rng: np.random.Generator) -> CodedTable:
    """Return the variables of the given columns."""
    levels, column, share = _find_features(problem, columns, rng)
    n_rows, n_columns = problem.values.shape
    counts = count_levels(levels)
    ranks = (counts.cumsum(1) - counts / 2).clip(0.5, n_rows - 0.5) / n_rows

    n_levels = (counts > 0).sum(1)
    bent = np.flatnonzero(n_levels > 2)
    fine = np.flatnonzero(n_levels >= MIN_LEVELS_FOR_WAVES)
    line, _ = standardise_scores(ndtri(ranks), counts)
    shapes = [(LINE_WEIGHT, np.arange(len(levels)), line), (BEND_WEIGHT, bent, abs(line[bent]) ** 1.5)]
    shapes += [(STEP_WEIGHT, bent, 1.0 * (ranks[bent] > rank)) for rank in STEP_RANKS]
    angles = (np.pi * ranks[fine]).astype(np.float32)
    shapes += [(WAVE_WEIGHT, fine, np.cos(count * angles).astype(float)) for count in WAVE_HALF_PERIODS]

    features = []
    scores = []
    weights = []
    for shape_weight, shaped, heights in shapes:
        standardised, varies = standardise_scores(heights, counts[shaped])
        features.append(shaped[varies])
        scores.append(standardised[varies])
        weights.append(np.full(varies.sum(), shape_weight))
    feature = np.concatenate(features)
    weight = np.concatenate(weights)
    share = share / np.bincount(column, share)[column]
    return CodedTable(
        variables=Variables(levels, counts, feature, np.concatenate(scores)),
        weight=weight * (share / np.bincount(feature, weight))[feature],
        column=column,
        share=share,
        is_indicator=problem.categorical[column],
        ranks=ranks,
        n_columns=n_columns,
        n_tested=len(np.unique(column)) + n_columns - len(columns),
    )


def category_codes(values: np.ndarray) -> np.ndarray:
    """Return (n,) codes by falling frequency. Missing is one more category."""
    codes = np.nan_to_num(values, nan=-1).astype(int) + 1
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]


def _find_features(problem: Problem, columns: np.ndarray, rng: np.random.Generator) -> CodedFeatures:
    """Return the features that are not constant."""
    n_rows = len(problem.target)
    sample = np.sort(rng.permutation(n_rows)[:KNOT_ROWS])
    parts = []

    def add(levels: np.ndarray, column: np.ndarray | int, share: np.ndarray | float) -> None:
        varies = levels.min(1) < levels.max(1)
        column = np.broadcast_to(column, len(levels))
        share = np.broadcast_to(share, len(levels))
        parts.append(
            CodedFeatures(levels[varies].astype(np.uint8, copy=False), column[varies], share[varies])
        )

    for block in blocks(len(columns), n_rows):
        positions = columns[block]
        values = read_columns(problem, positions)
        is_category = problem.categorical[positions]
        for category, position in zip(values[is_category], positions[is_category], strict=True):
            codes = np.minimum(category_codes(category), MAX_INDICATORS)
            sizes = np.bincount(codes)
            n_indicators = 1 if len(sizes) == 2 else len(sizes)
            add(codes == np.arange(n_indicators)[:, None], position, np.sqrt(sizes[:n_indicators]))
        numbers = values[~is_category]
        levels = to_levels(numbers, sample)[0]
        add(levels, positions[~is_category], 1 - MISSING_SHARE)
        if problem.is_time_ordered and (is_drifting := drifts(levels)).any():
            changes = to_levels(local_deviations(numbers[is_drifting]), sample)[0]
            add(changes, positions[~is_category][is_drifting], 1 - MISSING_SHARE)
        add(np.isnan(numbers), positions[~is_category], MISSING_SHARE)
    return CodedFeatures(*map(np.concatenate, zip(*parts, strict=True)))
