"""Units are what the engine keeps or drops: single columns, or the user's groups of columns.

Shapes: d columns, s sources, q units.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from ..data.problem import Problem
from .encoding import Sources, blocks, read_columns


@dataclass(frozen=True)
class Units:
    sources: Sources  # sorted by unit
    of_source: np.ndarray  # (s,)
    of_column: np.ndarray  # (d,) -1 for constants and copies
    copied: np.ndarray  # (d,) for a copy, the unit that it repeats; else -1
    forced: np.ndarray  # (q,) mask
    preferred: np.ndarray  # (q,) mask
    priority: np.ndarray  # (q,) the lowest number wins among copies and near-copies

    def __len__(self) -> int:
        return len(self.forced)

    def best(self, values: np.ndarray) -> np.ndarray:
        """Return (q,) the largest of the (s,) values of each unit's sources."""
        return np.maximum.reduceat(values, np.flatnonzero(np.diff(self.of_source, prepend=-1)))

    def to_columns(self, values: np.ndarray) -> np.ndarray:
        """Return the (q,) values by column, with 0 for the columns that have no unit."""
        return np.append(values, 0)[self.of_column]


def column_priority(problem: Problem) -> np.ndarray:
    """Return (d,) numbers that put forced columns first, then preferred ones, each in the table's order."""
    n_columns = len(problem.forced)
    tier = np.full(n_columns, 2)
    if problem.preferred is not None:
        tier[problem.preferred] = 1
    tier[problem.forced] = 0
    return tier * n_columns + np.arange(n_columns)


def find_units(problem: Problem, sources: Sources) -> Units:
    """Number the units by their content, so that the order of the table's columns has no say in the fit.

    Of copies, only the one with the highest priority becomes a unit.
    """
    n_columns = len(problem.forced)
    group_of_column = np.unique(problem.groups, return_inverse=True)[1]
    group_of_source = group_of_column[sources.column]
    n_groups = group_of_column.max() + 1
    priority = np.full(n_groups, 3 * n_columns)
    np.minimum.at(priority, group_of_column, column_priority(problem))
    source_hashes = fingerprint(sources.levels)
    group_hashes = np.zeros(n_groups, np.uint64)
    np.add.at(group_hashes, group_of_source, source_hashes)

    groups = np.unique(group_of_source)
    groups = groups[np.lexsort((priority[groups], group_hashes[groups]))]
    suspects = groups[pd.Index(group_hashes[groups]).duplicated(keep=False)]
    original = np.arange(n_groups)
    original[suspects] = _find_originals(problem, suspects, group_hashes, sources.column, group_of_source)
    distinct = groups[original[groups] == groups]

    unit_of_group = np.full(n_groups, -1)
    unit_of_group[distinct] = np.arange(len(distinct))
    order = np.lexsort((source_hashes, unit_of_group[group_of_source]))
    order = order[unit_of_group[group_of_source[order]] >= 0]
    of_column = unit_of_group[group_of_column]
    tier = priority[distinct] // n_columns
    return Units(
        sources=sources.take(order),
        of_source=unit_of_group[group_of_source[order]],
        of_column=of_column,
        copied=np.where(of_column < 0, unit_of_group[original[group_of_column]], -1),
        forced=tier == 0,
        preferred=tier == 1,
        priority=priority[distinct],
    )


def fingerprint(levels: np.ndarray) -> np.ndarray:
    """Return (s,) a 64-bit hash of each source."""
    factors = np.random.default_rng(0).integers(2**64, size=levels.shape[1], dtype=np.uint64)
    hashes = np.zeros(len(levels), np.uint64)
    for block in blocks(*levels.shape):
        hashes[block] = np.einsum("sn,n->s", levels[block].astype(np.uint64), factors)
    return hashes


def _find_originals(
    problem: Problem, groups: np.ndarray, hashes: np.ndarray, columns: np.ndarray, group_of_source: np.ndarray
) -> list[int]:
    """Return for each group the first one with the same values. Equal hashes only make that possible."""
    columns_by_group: dict[int, set[int]] = defaultdict(set)
    for source in np.flatnonzero(np.isin(group_of_source, groups)):
        columns_by_group[group_of_source[source]].add(columns[source])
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
        for column, values in zip(columns[block], read_columns(problem, columns[block]), strict=True):
            if problem.categorical[column]:
                codes = pd.factorize(values)[0]
            else:
                codes = np.unique(values).searchsorted(values)
                codes[np.isnan(values)] = -1
            yield codes.astype(np.int32).tobytes()
