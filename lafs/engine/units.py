"""Units are what the engine keeps or drops: single columns, or the user's groups of columns."""

import numpy as np

from ..selectors.problem import Problem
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
    Of exact copies the forced one stays, or else the first.
    """
    group = np.unique(problem.groups, return_inverse=True)[1]
    hashes, of_source = fingerprint(sources.levels), group[sources.column]
    content = np.zeros(group.max() + 1, np.uint64)
    np.add.at(content, of_source, hashes)
    present = np.unique(of_source)
    present = present[np.argsort(~np.isin(present, group[problem.forced]), kind="stable")]
    distinct = present[np.unique(content[present], return_index=True)[1]]
    unit = np.full(len(content), -1)
    unit[distinct] = np.arange(len(distinct))
    order = np.lexsort((hashes, unit[of_source]))
    return sources.take(order[unit[of_source[order]] >= 0]), unit[group]


def best_by_unit(values: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """(q,) the largest of the (s,) values of each unit's sources, which are sorted by unit."""
    return np.maximum.reduceat(values, np.flatnonzero(np.diff(unit, prepend=-1)))
