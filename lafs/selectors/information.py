"""Mutual information between discretised columns, for many columns at once."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..data.problem import Problem
from ..data.responses import response

MAX_LEVELS = 255
CHUNK_CELLS = 1 << 20
SHUFFLES = 5


def dense_chunks(
    values: np.ndarray | sparse.csc_array, most_columns: int = CHUNK_CELLS
) -> Iterator[tuple[slice, np.ndarray]]:
    """A few columns at a time, as (columns, n) arrays."""
    n, d = values.shape
    width = min(max(1, CHUNK_CELLS // n), most_columns)
    for start in range(0, d, width):
        at = slice(start, start + width)
        part = values[:, at]
        yield at, np.ascontiguousarray((part if isinstance(part, np.ndarray) else part.toarray()).T)


def bin_count(n_rows: int) -> int:
    return int(np.clip(round(n_rows ** (1 / 3)), 3, 10))


def discretize(columns: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes (m, n) of bins with equal counts, 0 where missing, and each column's number of distinct values.

    Equal values share a bin, and a column with no more values than bins keeps them all apart.
    """
    n = columns.shape[1]
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    present = ~np.isnan(ordered)
    starts = np.ones(columns.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(starts * np.arange(n), axis=1)
    from_end = np.maximum.accumulate(np.roll(starts, -1, axis=1)[:, ::-1] * np.arange(n), axis=1)[:, ::-1]
    quantile = (first + n - from_end) / (2 * np.maximum(present.sum(axis=1, keepdims=True), 1))
    distinct = (starts & present).sum(axis=1)
    levels = np.where(distinct[:, None] <= bins, starts.cumsum(axis=1), 1 + (quantile * bins).astype(int))
    codes = np.empty(columns.shape, np.uint8)
    np.put_along_axis(codes, order, levels * present, axis=1)
    return codes, distinct


class DiscreteTable:
    """A problem's columns as `codes` (d, n), and its target as `labels` (n,)."""

    def __init__(self, problem: Problem, bins: int) -> None:
        n, d = problem.values.shape
        self.problem = problem
        self.codes, self.distinct = np.empty((d, n), np.uint8), np.empty(d, int)
        for at, columns in dense_chunks(problem.values):
            self.codes[at], self.distinct[at] = discretize(columns, bins)
            named = problem.categorical[at]
            self.codes[at][named] = np.nan_to_num(np.minimum(columns[named] + 1, MAX_LEVELS))
        self.labels = problem.target.values
        if problem.target.task != "classification":
            self.labels = discretize(response(problem)[None], bin_count(n))[0][0]

    def relevance(self) -> np.ndarray:
        """(d,) information about the target. Many categories show some by chance, which is taken off."""
        information = mutual_information(self.codes, self.labels, self.problem.weights)
        if (named := self.problem.categorical).any():
            rng, codes = np.random.default_rng(self.problem.seed), self.codes[named]
            for _ in range(SHUFFLES):
                shuffled = codes[:, rng.permutation(len(self.labels))]
                information[named] -= (
                    mutual_information(shuffled, self.labels, self.problem.weights) / SHUFFLES
                )
        return np.maximum(information, 0)


def mutual_information(codes: np.ndarray, other: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(m,) nats between each row of `codes` (m, n) and `other` (n,), from their weighted counts."""
    n, size = len(other), int(other.max()) + 1
    levels = int(codes.max(initial=0)) + 1
    width = max(1, CHUNK_CELLS // max(n, levels * size))
    information = np.empty(len(codes))
    for start in range(0, len(codes), width):
        part = codes[start : start + width]
        cells = (np.arange(len(part))[:, None] * levels + part) * size + other
        tiled = None if weights is None else np.tile(weights, len(part))
        joint = np.bincount(cells.ravel(), tiled, len(part) * levels * size).reshape(-1, levels, size)
        gain = entropy_mass(joint.sum(axis=1)) - entropy_mass(joint).sum(axis=1)
        information[start : start + width] = gain / joint[0].sum()
    return np.maximum(information.round(12), 0)  # rounded, so that equal columns tie


def entropy_mass(counts: np.ndarray) -> np.ndarray:
    """The entropy of the weights along the last axis, times their sum."""
    flat, ones = counts.reshape(-1, counts.shape[-1]), np.ones(counts.shape[-1])
    total = flat @ ones  # far quicker than `sum` along a short axis
    mass = total * np.log(np.maximum(total, 1e-300)) - (flat * np.log(np.maximum(flat, 1e-300))) @ ones
    return mass.reshape(counts.shape[:-1])
