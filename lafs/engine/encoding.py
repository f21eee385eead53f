"""Turn any column into encoded features: small integer levels that follow the quantiles of its values.

A number is one feature, and a missing indicator. A category is an indicator for each of its frequent values
and, when it has more, their cross-fitted mean residuals. In the engine, a feature is always an encoded one.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..data.problem import Problem
from .compiling import kernel
from .parallel import blocks, parallel_for, parallel_map

KNOTS = 24
LEVELS = 2 * KNOTS + 1
QUANTILES = np.linspace(0, 1, LEVELS).clip(0.5 / LEVELS, 1 - 0.5 / LEVELS)
KNOT_ROWS = 1000
TILE_ROWS = 2048  # are compared with all knots while they are in the fastest cache
INTERLEAVED = 8  # features whose sums by level are filled at once
ALL_ROWS = slice(None)
MAX_INDICATORS = 8
CROSS_FOLDS = 10


@dataclass(frozen=True)
class EncodedFeatures:
    levels: np.ndarray  # (s, n) uint8, below LEVELS
    typical: np.ndarray  # (s, LEVELS) a typical value at each level
    counts: np.ndarray  # (s, LEVELS) of the rows at each level
    column: np.ndarray  # (s,) the position of each feature's column in the table

    def take(self, which: np.ndarray) -> "EncodedFeatures":
        return EncodedFeatures(
            self.levels[which], self.typical[which], self.counts[which], self.column[which]
        )


def to_levels(values: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels of (s, n) values and a typical value for each, from quantiles of the `sample` rows.

    A value's level is two for each knot below it, and one for each equal to it.
    A missing value gets the middle level.
    """
    ordered = values.take(sample, axis=1)
    ordered.sort(axis=1)
    levels = np.empty(values.shape, np.uint8)
    typical = np.empty((len(values), LEVELS), np.float32)
    fill_levels(
        np.require(values, np.float32, ["C", "W"]), ordered.astype(np.float32, copy=False), levels, typical
    )
    # The sample can miss the few values that differ from the rest, as those of a rare word do.
    for end, inner, extreme in ((0, 1, np.fmin), (-1, -2, np.fmax)):
        is_flat = typical[:, end] == typical[:, inner]
        if is_flat.any():
            typical[is_flat, end] = extreme.reduce(values, axis=1)[is_flat]
    typical[np.isnan(typical)] = 0
    return levels, typical


@kernel("void(f4[:, ::1], f4[:, ::1], u1[:, ::1], f4[:, ::1])")
def fill_levels(values: np.ndarray, ordered: np.ndarray, levels: np.ndarray, typical: np.ndarray) -> None:
    """Fill `typical` with quantiles of the sorted sample, and `levels` by every second one as a knot."""
    n_features, n_rows = values.shape
    counts = np.empty(TILE_ROWS, np.int32)
    for feature in range(n_features):
        n_known = ordered.shape[1]
        while n_known > 0 and np.isnan(ordered[feature, n_known - 1]):
            n_known -= 1
        for level in range(LEVELS):
            typical[feature, level] = ordered[feature, int(n_known * QUANTILES[level])]
        for start in range(0, n_rows, TILE_ROWS):
            tile = values[feature, start : start + TILE_ROWS]
            for row in range(len(tile)):
                counts[row] = KNOTS
            level = 1
            while level < LEVELS:
                knot = typical[feature, level]
                repeats = np.int32(0)  # a column of few values has few distinct knots
                while level < LEVELS and (repeats == 0 or typical[feature, level] == knot):
                    repeats += 1
                    level += 2
                for row in range(len(tile)):
                    side = np.int32(tile[row] > knot) - np.int32(tile[row] < knot)
                    counts[row] += np.int32(repeats) * side
            tile_levels = levels[feature, start:]
            for row in range(len(tile)):
                tile_levels[row] = counts[row]


def look_up(
    tables: np.ndarray, levels: np.ndarray, features: np.ndarray, rows: slice = ALL_ROWS
) -> np.ndarray:
    """Return (p, rows) the entries of p tables (p, LEVELS) at the levels of their p features."""
    start, stop, _ = rows.indices(levels.shape[1])
    values = np.empty((len(features), stop - start), np.float32)
    fill_looked_up(tables, levels, np.ascontiguousarray(features), start, values)
    return values


@kernel("void(f4[:, ::1], u1[:, ::1], i8[::1], i8, f4[:, ::1])")
def fill_looked_up(
    tables: np.ndarray, levels: np.ndarray, features: np.ndarray, start: int, values: np.ndarray
) -> None:
    for j in range(len(features)):
        feature_levels = levels[features[j], start:]
        table = tables[j]
        feature_values = values[j]
        for row in range(len(feature_values)):
            feature_values[row] = table[feature_levels[row]]


def sum_by_level(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return (m, s, LEVELS) the sums of (m, n) values over the rows at each level of each feature."""
    values = np.ascontiguousarray(values, np.float32)
    sums = np.zeros((len(values), len(levels), LEVELS))

    def fill(block: slice) -> None:
        for row_values, row_sums in zip(values, sums, strict=True):
            add_by_level(levels[block], row_values, row_sums[block])

    parallel_for(fill, blocks(len(levels), levels.shape[1] // 4))
    return sums


def count_levels(levels: np.ndarray) -> np.ndarray:
    """Return (s, LEVELS) the number of rows at each level of each feature."""
    return sum_by_level(levels, np.ones((1, levels.shape[1])))[0]


@kernel("void(u1[:, ::1], f4[::1], f8[:, ::1])")
def add_by_level(levels: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    n_features, n_rows = levels.shape
    n_interleaved = n_features - n_features % INTERLEAVED
    # Several features take turns, since a run of equal levels makes each addition wait for the last.
    for start in range(0, n_interleaved, INTERLEAVED):
        for row in range(n_rows):
            value = np.float64(values[row])
            for offset in range(INTERLEAVED):
                feature = np.uint64(start + offset)
                sums[feature, levels[feature, row]] += value
    for row in range(n_rows):
        for leftover in range(np.uint64(n_interleaved), np.uint64(n_features)):
            sums[leftover, levels[leftover, row]] += values[row]


def main_directions(residuals: np.ndarray, count: int) -> np.ndarray:
    """Return (n, at most `count`) the leading principal components of the residuals."""
    if residuals.shape[1] == 1:
        return residuals
    axes = np.linalg.eigh(residuals.T @ residuals)[1][:, :0:-1]  # the classes' residuals lack one dimension
    return residuals @ axes[:, :count]


def describe_categories(
    codes: np.ndarray, residuals: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> list[np.ndarray]:
    """Return numeric stand-ins, (n,) each, for a categorical column. Missing is one more category."""
    codes = np.nan_to_num(codes, nan=-1).astype(int) + 1
    counts = np.bincount(codes)
    frequent = np.argsort(-counts, kind="stable")[: (counts > 1).sum()]
    n_indicators = 1 if (counts > 0).sum() == 2 else MAX_INDICATORS
    stand_ins = [codes == code for code in frequent[:n_indicators]]
    if len(frequent) > MAX_INDICATORS:
        cells = codes * CROSS_FOLDS + folds

        def sum_in_other_folds(values: np.ndarray) -> np.ndarray:
            sums = np.bincount(cells, values, len(counts) * CROSS_FOLDS).reshape(-1, CROSS_FOLDS)
            return (sums.sum(1, keepdims=True) - sums).ravel()[cells]

        shrunk_count = sum_in_other_folds(weights) + 5
        stand_ins += [sum_in_other_folds(weights * residual) / shrunk_count for residual in residuals.T]
    return stand_ins


def encode(
    problem: Problem,
    columns: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> EncodedFeatures:
    """Return the features of the given columns, without those that are constant."""
    n = len(weights)
    sample = np.sort(rng.permutation(n)[:KNOT_ROWS])
    folds = rng.permutation(n) % CROSS_FOLDS
    directions = main_directions(residuals, 4)

    def encode_block(block: slice) -> list[EncodedFeatures]:
        positions = columns[block]
        values = read_columns(problem, positions)
        categorical = problem.categorical[positions]
        parts = []
        for codes, column in zip(values[categorical], positions[categorical], strict=True):
            if stand_ins := describe_categories(codes, directions, weights, folds):
                parts.append(quantise(np.array(stand_ins, np.float32), np.full(len(stand_ins), column)))
        if categorical.any():
            values = values[~categorical]
            positions = positions[~categorical]
        parts.append(quantise(values, positions))
        missing = np.isnan(values)
        has_missing = missing.any(1)
        if has_missing.any():
            parts.append(quantise(missing[has_missing].astype(np.float32), positions[has_missing]))
        return parts

    def quantise(values: np.ndarray, owner: np.ndarray) -> EncodedFeatures:
        levels, typical = to_levels(values, sample)
        counts = count_levels(levels)
        varies = counts.max(1) < n
        features = EncodedFeatures(levels, typical, counts, owner)
        return features if varies.all() else features.take(varies)

    nothing = quantise(np.empty((0, n), np.float32), np.empty(0, int))
    parts = [nothing, *chain.from_iterable(parallel_map(encode_block, blocks(len(columns), n)))]
    return EncodedFeatures(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def read_columns(problem: Problem, columns: np.ndarray) -> np.ndarray:
    """Return some columns as a dense (columns, n) array."""
    table = problem.values
    if not isinstance(table, np.ndarray):
        return np.ascontiguousarray(table[:, columns].toarray().T)
    if table.flags.f_contiguous:
        return np.ascontiguousarray(table.T[columns])
    values = np.empty((len(columns), len(table)), table.dtype)
    for rows in blocks(*table.shape):  # Else each column would fetch every row from memory.
        values[:, rows] = table[rows, columns].T
    return values
