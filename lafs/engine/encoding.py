"""Turn any column into sources: small integer levels that follow the quantiles of its values.

A number is one source, with a second that marks where it is missing. A category is a mark for each of
its frequent values and, when it has more, their cross-fitted mean residuals.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem

KNOTS = 24
LEVELS = 2 * KNOTS + 1
KNOT_ROWS = 1000
BLOCK_CELLS = 2**18
MARKED_CATEGORIES = 8
CROSS_FOLDS = 10


@dataclass(frozen=True)
class Sources:
    levels: np.ndarray  # (s, n) uint8, below LEVELS
    typical: np.ndarray  # (s, LEVELS) a typical value at each level
    column: np.ndarray  # (s,) the position of each source's column in the table

    def take(self, which: np.ndarray) -> "Sources":
        return Sources(self.levels[which], self.typical[which], self.column[which])


def blocks(count: int, cells_each: int) -> Iterator[slice]:
    """Slices of `count` items that are small enough to stay in the processor's cache."""
    size = max(16, BLOCK_CELLS // cells_each)
    return (slice(start, start + size) for start in range(0, count, size))


def to_levels(values: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels of (s, n) values and a typical value for each, from quantiles of the rows in `sample`.

    A value's level is two for each quantile below it, and one for each equal to it.
    A missing value gets the middle level.
    """
    ordered = np.sort(values[:, sample], axis=1)
    known = (~np.isnan(ordered)).sum(1, keepdims=True)
    shares = np.linspace(0, 1, LEVELS).clip(0.5 / LEVELS, 1 - 0.5 / LEVELS)
    at_level = np.take_along_axis(ordered, (known * shares).astype(int), axis=1)
    levels = np.full(values.shape, KNOTS, np.uint8)
    for knot in at_level.T[1::2, :, None]:
        levels += (values > knot).view(np.uint8)
        levels -= (values < knot).view(np.uint8)
    # The sample can miss the few values that differ from the rest, as those of a rare word do.
    for end, inner, extreme in ((0, 1, np.fmin), (-1, -2, np.fmax)):
        at_level[:, end] = np.where(
            at_level[:, end] == at_level[:, inner], extreme.reduce(values, 1), at_level[:, end]
        )
    return levels, np.nan_to_num(at_level)


def main_directions(residuals: np.ndarray, most: int) -> np.ndarray:
    """(n, at most `most`) the leading principal components of the residuals."""
    if residuals.shape[1] == 1:
        return residuals
    axes = np.linalg.eigh(residuals.T @ residuals)[1][:, :0:-1]  # the classes' residuals lack one dimension
    return residuals @ axes[:, :most]


def describe_categories(
    codes: np.ndarray, residuals: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> list[np.ndarray]:
    """Numeric stand-ins, (n,) each, for a categorical column. Missing is one more category."""
    codes = np.nan_to_num(codes, nan=-1).astype(int) + 1
    counts = np.bincount(codes)
    frequent = np.argsort(-counts, kind="stable")[: (counts > 1).sum()]
    marked = 1 if (counts > 0).sum() == 2 else MARKED_CATEGORIES
    stand_ins = [codes == code for code in frequent[:marked]]
    if len(frequent) > MARKED_CATEGORIES:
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
) -> Sources:
    """The sources of the given columns, without those that are constant."""
    n = len(weights)
    sample, folds = np.sort(rng.permutation(n)[:KNOT_ROWS]), rng.permutation(n) % CROSS_FOLDS
    directions = main_directions(residuals, 4)
    parts = [(np.empty((0, n), np.uint8), np.empty((0, LEVELS), np.float32), np.empty(0, int))]

    def add(values: np.ndarray, owner: np.ndarray) -> None:
        levels, typical = to_levels(values, sample)
        varies = levels.min(1) < levels.max(1)
        parts.append((levels[varies], typical[varies], owner[varies]))

    for block in blocks(len(columns), n):
        at = columns[block]
        table = problem.values[:, at]
        values = np.ascontiguousarray((table if isinstance(table, np.ndarray) else table.toarray()).T)
        categorical = problem.categorical[at]
        for codes, column in zip(values[categorical], at[categorical], strict=True):
            if stand_ins := describe_categories(codes, directions, weights, folds):
                add(np.array(stand_ins, np.float32), np.full(len(stand_ins), column))
        values, at = values[~categorical], at[~categorical]
        add(values, at)
        missing = np.isnan(values)
        if (gaps := missing.any(1)).any():
            add(missing[gaps].astype(np.float32), at[gaps])
    return Sources(*map(np.concatenate, zip(*parts, strict=True)))
