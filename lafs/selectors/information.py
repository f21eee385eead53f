"""Mutual information between discretised columns, for many columns at once."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..data.problem import Problem
from ..data.responses import response

MAX_LEVELS = 255
CHUNK_CELLS = 1 << 20
N_SHUFFLES = 5
MIN_BINS = 3
MAX_BINS = 10
TINY = 1e-300  # keeps the logarithm of a zero count finite


def dense_chunks(
    values: np.ndarray | sparse.csc_array, max_columns: int = CHUNK_CELLS
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a few columns at a time: their slice, and their values as a dense (columns, n) array."""
    n, d = values.shape
    width = min(max(1, CHUNK_CELLS // n), max_columns)
    for start in range(0, d, width):
        chunk = slice(start, start + width)
        part = values[:, chunk]
        dense = part if isinstance(part, np.ndarray) else part.toarray()
        yield chunk, np.ascontiguousarray(dense.T)


def bin_count(n_rows: int) -> int:
    return int(np.clip(round(n_rows ** (1 / 3)), MIN_BINS, MAX_BINS))


def discretize(columns: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (m, n) codes of quantile bins, and each column's number of distinct values.

    Code 0 is missing. Equal values share a bin, and a column with no more values than bins keeps them apart.
    """
    n = columns.shape[1]
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    present = ~np.isnan(ordered)
    # A run is a stretch of equal values. All of it goes to the bin of its midpoint.
    starts_run = np.ones(columns.shape, bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    ends_run = np.roll(starts_run, -1, axis=1)
    n_before = np.maximum.accumulate(starts_run * np.arange(n), axis=1)
    n_after = np.maximum.accumulate(ends_run[:, ::-1] * np.arange(n), axis=1)[:, ::-1]
    n_present = np.maximum(present.sum(axis=1, keepdims=True), 1)
    quantile = (n_before + n - n_after) / (2 * n_present)
    distinct = (starts_run & present).sum(axis=1)
    levels = np.where(distinct[:, None] <= bins, starts_run.cumsum(axis=1), 1 + (quantile * bins).astype(int))
    codes = np.empty(columns.shape, np.uint8)
    np.put_along_axis(codes, order, levels * present, axis=1)
    return codes, distinct


class DiscreteTable:
    """A problem's columns as `codes` (d, n), and its target as `labels` (n,)."""

    def __init__(self, problem: Problem, bins: int) -> None:
        n, d = problem.values.shape
        self.problem = problem
        self.codes = np.empty((d, n), np.uint8)
        self.distinct = np.empty(d, int)
        for chunk, columns in dense_chunks(problem.values):
            self.codes[chunk], self.distinct[chunk] = discretize(columns, bins)
            categorical = problem.categorical[chunk]
            self.codes[chunk][categorical] = np.nan_to_num(np.minimum(columns[categorical] + 1, MAX_LEVELS))
        self.labels = problem.target.values
        if problem.target.task != "classification":
            target_codes, _ = discretize(response(problem)[None], bin_count(n))
            self.labels = target_codes[0]

    def relevance(self) -> np.ndarray:
        """Return each column's mutual information with the target.

        Many categories show some by chance, so a categorical column loses what its shuffled copies show.
        """
        weights = self.problem.weights
        categorical = self.problem.categorical
        information = mutual_information(self.codes, self.labels, weights)
        if categorical.any():
            rng = np.random.default_rng(self.problem.seed)
            codes = self.codes[categorical]
            for _ in range(N_SHUFFLES):
                shuffled = codes[:, rng.permutation(len(self.labels))]
                information[categorical] -= mutual_information(shuffled, self.labels, weights) / N_SHUFFLES
        return np.maximum(information, 0)


def mutual_information(codes: np.ndarray, other: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the mutual information, in nats, between each row of `codes` (m, n) and `other` (n,)."""
    n_levels = int(codes.max(initial=0)) + 1
    n_other_levels = int(other.max()) + 1
    table_size = n_levels * n_other_levels
    width = max(1, CHUNK_CELLS // max(len(other), table_size))
    information = np.empty(len(codes))
    for start in range(0, len(codes), width):
        part = codes[start : start + width]
        # One bincount fills the contingency tables of all these columns.
        cells = (np.arange(len(part))[:, None] * n_levels + part) * n_other_levels + other
        cell_weights = None if weights is None else np.tile(weights, len(part))
        joint = np.bincount(cells.ravel(), cell_weights, len(part) * table_size)
        joint = joint.reshape(-1, n_levels, n_other_levels)
        gain = weighted_entropy(joint.sum(axis=1)) - weighted_entropy(joint).sum(axis=1)
        information[start : start + width] = gain / joint[0].sum()
    return np.maximum(information.round(12), 0)  # rounded, so that equal columns tie


def weighted_entropy(counts: np.ndarray) -> np.ndarray:
    """Return the entropy of the counts along the last axis, times their sum."""
    flat = counts.reshape(-1, counts.shape[-1])
    ones = np.ones(counts.shape[-1])
    total = flat @ ones  # far quicker than `sum` along a short axis
    entropy = total * np.log(np.maximum(total, TINY)) - (flat * np.log(np.maximum(flat, TINY))) @ ones
    return entropy.reshape(counts.shape[:-1])
