"""Column groups are what the engine keeps or drops whole: a single column, or one of `column_groups`.

The problem's own groups are called "given" here. Those that are constant or copies are set aside.

Shapes: d columns, s features, q column groups.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from ..data.problem import Problem
from .compiling import kernel
from .encoding import EncodedFeatures, read_columns
from .parallel import blocks


@dataclass(frozen=True)
class ColumnGroups:
    features: EncodedFeatures  # sorted by group
    of_feature: np.ndarray  # (s,)
    of_column: np.ndarray  # (d,) -1 for constants and copies
    copied: np.ndarray  # (d,) for a copy, the group that it repeats; else -1
    forced: np.ndarray  # (q,) mask
    preferred: np.ndarray  # (q,) mask
    priority: np.ndarray  # (q,) the lowest number wins among copies and near-copies

    def __len__(self) -> int:
        return len(self.forced)

    def best(self, values: np.ndarray) -> np.ndarray:
        """Return (q,) the largest of the (s,) values of each group's features."""
        return np.maximum.reduceat(values, np.flatnonzero(np.diff(self.of_feature, prepend=-1)))

    def to_columns(self, values: np.ndarray) -> np.ndarray:
        """Return the (q,) values by column, with 0 for the columns that have no group."""
        return np.append(values, 0)[self.of_column]


def column_priority(problem: Problem) -> np.ndarray:
    """Return (d,) numbers that put forced columns first, then preferred ones, each in the table's order."""
    n_columns = len(problem.forced)
    tier = np.full(n_columns, 2)
    if problem.preferred is not None:
        tier[problem.preferred] = 1
    tier[problem.forced] = 0
    return tier * n_columns + np.arange(n_columns)


def find_groups(problem: Problem, features: EncodedFeatures) -> ColumnGroups:
    """Number the groups by their content, so that the order of the table's columns has no say in the fit.

    Of copies, only the one with the highest priority is kept.
    """
    n_columns = len(problem.forced)
    given_of_column = np.unique(problem.groups, return_inverse=True)[1]
    given_of_feature = given_of_column[features.column]
    n_given = given_of_column.max() + 1
    priority = np.full(n_given, 3 * n_columns)
    np.minimum.at(priority, given_of_column, column_priority(problem))
    feature_hashes = fingerprint(features.levels)
    given_hashes = np.zeros(n_given, np.uint64)
    np.add.at(given_hashes, given_of_feature, feature_hashes)

    given = np.unique(given_of_feature)
    given = given[np.lexsort((priority[given], given_hashes[given]))]
    suspects = given[pd.Index(given_hashes[given]).duplicated(keep=False)]
    original = np.arange(n_given)
    original[suspects] = _find_originals(problem, suspects, given_hashes, features.column, given_of_feature)
    distinct = given[original[given] == given]

    group_of_given = np.full(n_given, -1)
    group_of_given[distinct] = np.arange(len(distinct))
    order = np.lexsort((feature_hashes, group_of_given[given_of_feature]))
    order = order[group_of_given[given_of_feature[order]] >= 0]
    of_column = group_of_given[given_of_column]
    tier = priority[distinct] // n_columns
    return ColumnGroups(
        features=features.take(order),
        of_feature=group_of_given[given_of_feature[order]],
        of_column=of_column,
        copied=np.where(of_column < 0, group_of_given[original[given_of_column]], -1),
        forced=tier == 0,
        preferred=tier == 1,
        priority=priority[distinct],
    )


def fingerprint(levels: np.ndarray) -> np.ndarray:
    """Return (s,) a 64-bit hash of each feature."""
    factors = np.random.default_rng(0).integers(2**64, size=levels.shape[1], dtype=np.uint64)
    hashes = np.zeros(len(levels), np.uint64)
    add_hashes(levels, factors, hashes)
    return hashes


@kernel("void(u1[:, ::1], u8[::1], u8[::1])")
def add_hashes(levels: np.ndarray, factors: np.ndarray, hashes: np.ndarray) -> None:
    for feature in range(len(levels)):
        total = np.uint64(0)
        for row in range(len(factors)):
            total += np.uint64(levels[feature, row]) * factors[row]
        hashes[feature] += total


def _find_originals(
    problem: Problem,
    groups: np.ndarray,
    hashes: np.ndarray,
    columns: np.ndarray,
    given_of_feature: np.ndarray,
) -> list[int]:
    """Return for each group the first one with the same values. Equal hashes only make that possible."""
    columns_by_group: dict[int, set[int]] = defaultdict(set)
    for feature in np.flatnonzero(np.isin(given_of_feature, groups)):
        columns_by_group[given_of_feature[feature]].add(columns[feature])
    in_turn = [column for group in groups for column in columns_by_group[group]]
    codes = _value_codes(problem, np.array(in_turn, int))
    originals = []
    first_by_values: dict[tuple[bytes, ...], int] = {}
    for position, group in enumerate(groups):
        if hashes[group] != hashes[groups[position - 1]]:
            first_by_values.clear()
        values = sorted(islice(codes, len(columns_by_group[group])))
        originals.append(first_by_values.setdefault(tuple(values), group))
    return originals


def _value_codes(problem: Problem, columns: np.ndarray) -> Iterator[bytes]:
    """Yield codes that each column shares with its copies: in another unit, or with renamed categories."""
    for block in blocks(len(columns), len(problem.target)):
        table = read_columns(problem, columns[block])
        for column, values, ordered in zip(columns[block], table, np.sort(table, axis=1), strict=True):
            if problem.categorical[column]:
                codes = pd.factorize(values)[0]
            else:
                codes = ordered[np.append(True, ordered[1:] > ordered[:-1])].searchsorted(values)
                codes[np.isnan(values)] = -1
            yield codes.astype(np.int32).tobytes()
