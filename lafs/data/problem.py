"""What a selection method is given, and what it returns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .target import Target


@dataclass(frozen=True)
class Problem:
    """A checked selection problem with n rows and the user's d columns, in the user's order.

    `values` is float32, NaN where missing, never infinite, and read-only: it may be the user's own array.
    A numeric column may be shifted or scaled, so that float32 keeps its detail. A categorical column
    holds codes 0, 1, ... with the most frequent category first.
    """

    values: np.ndarray | sparse.csc_array  # (n, d)
    categorical: np.ndarray  # (d,) bool
    target: Target
    weights: np.ndarray | None  # (n,) positive with mean 1: sample weights times class weights
    k: int  # the largest subset that will be asked for
    forced: np.ndarray  # (d,) bool: columns that are kept whatever their worth
    groups: np.ndarray  # (d,) int: columns with one number are kept or dropped together
    seed: int
    threads: int


@dataclass(frozen=True)
class Ranking:
    """A method's answer. The selector then moves forced columns to the front and gathers groups."""

    order: np.ndarray  # (d,) column positions, best first
    scores: np.ndarray  # (d,) by column position; finite and >= 0, on any scale
