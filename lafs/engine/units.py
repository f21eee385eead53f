"""Units are what the engine keeps or drops: single columns, or the user's groups of columns."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ..data.problem import Problem
from .encoding import Sources, blocks


def fingerprint(levels: np.ndarray) -> np.ndarray:
    """(s,) a 64-bit hash of each source."""
    factors = np.random.default_rng(0).integers(2**64, size=levels.shape[1], dtype=np.uint64)
    hashes = np.zeros(len(levels), np.uint64)
    for block in blocks(*levels.shape):
        hashes[block] = np.einsum("sn,n->s", levels[block].astype(np.uint64), factors)
    return hashes


def number_units(problem: Problem, sources: Sources) -> tuple[Sources, np.ndarray]:
    """The sources sorted by unit, and each column's unit (d,), which is -1 for constants and copies.

    Units are numbered by their content, so the order of the table's columns has no say in the fit.
    Of copies the forced one stays, or else the first.
    """
    group_of_column = np.unique(problem.groups, return_inverse=True)[1]
    group_of_source = group_of_column[sources.column]
    hashes = fingerprint(sources.levels)
    hashes_by_group: dict[int, list[int]] = defaultdict(list)
    columns_by_group: dict[int, set[int]] = defaultdict(set)
    for group, column, value in zip(
        group_of_source.tolist(), sources.column.tolist(), hashes.tolist(), strict=True
    ):
        hashes_by_group[group].append(value)
        columns_by_group[group].add(column)

    forced = set(group_of_column[problem.forced].tolist())
    groups_by_hashes: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for group in sorted(hashes_by_group, key=lambda group: (group not in forced, group)):
        groups_by_hashes[tuple(sorted(hashes_by_group[group]))].append(group)

    distinct: list[int] = []
    for key in sorted(groups_by_hashes, key=lambda key: (sum(key) % 2**64, key)):
        distinct += _without_copies(problem, groups_by_hashes[key], columns_by_group)
    unit = np.full(group_of_column.max() + 1, -1)
    unit[distinct] = np.arange(len(distinct))
    order = np.lexsort((hashes, unit[group_of_source]))
    return sources.take(order[unit[group_of_source[order]] >= 0]), unit[group_of_column]


def _without_copies(problem: Problem, groups: list[int], columns_by_group: dict[int, set[int]]) -> list[int]:
    """Drop each group whose values repeat an earlier one's. Equal hashes only make that possible."""
    if len(groups) == 1:
        return groups
    first_by_values: dict[tuple[bytes, ...], int] = {}
    for group in groups:
        values = sorted(_value_codes(problem, column).tobytes() for column in columns_by_group[group])
        first_by_values.setdefault(tuple(values), group)
    return list(first_by_values.values())


def _value_codes(problem: Problem, column: int) -> np.ndarray:
    """(n,) codes that a column shares with its copies: also in another unit, or with renamed categories."""
    table = problem.values[:, [column]]
    values = (table if isinstance(table, np.ndarray) else table.toarray()).ravel()
    codes = pd.factorize(values, sort=not problem.categorical[column])[0]
    return codes.astype(np.int32)


def best_by_unit(values: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """(q,) the largest of the (s,) values of each unit's sources, which are sorted by unit."""
    return np.maximum.reduceat(values, np.flatnonzero(np.diff(unit, prepend=-1)))
