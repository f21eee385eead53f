"""How much the subsets of different folds agree."""

from collections.abc import Sequence

import numpy as np


def selection_frequency(subsets: Sequence[np.ndarray], n_columns: int) -> np.ndarray:
    """(d,) the share of the subsets, given as column positions, that hold each column."""
    return np.bincount(np.concatenate(subsets), minlength=n_columns) / len(subsets)


def stability(subsets: Sequence[np.ndarray], n_columns: int) -> float | None:
    """The index of Nogueira et al. (2018): 1 for identical subsets, and about 0 for random ones.

    It is undefined for one subset, and when every column is kept.

    >>> stability([np.array([0, 1]), np.array([2, 3])], n_columns=4)
    -1.0
    """
    frequency = selection_frequency(subsets, n_columns)
    count = len(subsets)
    share = frequency.mean()
    if count < 2 or not 0 < share < 1:
        return None
    return float(1 - count / (count - 1) * np.mean(frequency * (1 - frequency)) / (share * (1 - share)))
