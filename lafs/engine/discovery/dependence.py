"""Rows that are not independent: which are tested together, and when the rate does not hold."""

import numpy as np

from ...data.time_order import periods_of

MIN_GROUPS = 20
N_TIME_BLOCKS = 25

FEW_GROUPS_CAVEAT = (
    f"Most rows lie in fewer than {MIN_GROUPS} groups, which is too few to measure how alike a group's "
    "rows are, so the false discovery rate may not hold."
)


class DiscoveryWarning(UserWarning):
    """A selector kept no column at its false discovery rate, or that rate may not hold."""


def dependent_rows(groups: np.ndarray | None, order: np.ndarray | None) -> np.ndarray | None:
    """Return (n,) labels of the rows that are tested together: the groups, or else blocks of time.

    Rows of one time share a block. A few groups that run through time are split into blocks too.
    """
    if order is None or (
        groups is not None and find_caveat(np.unique(groups, return_inverse=True)[1]) is None
    ):
        return groups
    return periods_of(order, N_TIME_BLOCKS)


def find_caveat(group_codes: np.ndarray | None) -> str | None:
    """Return a sentence that says why the false discovery rate may not hold for these rows, or None."""
    if group_codes is None:
        return None
    return FEW_GROUPS_CAVEAT if effective_groups(np.bincount(group_codes)) < MIN_GROUPS else None


def effective_groups(sizes: np.ndarray) -> float:
    """Return the number of equal groups that would be as informative as groups of these sizes (Kish)."""
    return float(sizes.sum() ** 2 / (sizes @ sizes))
