"""Which rows the engine looks at, and in which batches."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..data.problem import Problem
from ..data.target import Target
from .parallel import blocks, parallel_for


def take_rows(problem: Problem, rows: np.ndarray) -> Problem:
    return replace(
        problem,
        values=_take_values(problem.values, rows),
        target=problem.target.take(rows),
        weights=None if problem.weights is None else problem.weights[rows] / problem.weights[rows].mean(),
        row_groups=None if problem.row_groups is None else problem.row_groups[rows],
        splits=None if problem.splits is None else problem.splits[:, :, rows],
    )


def _take_values(values: np.ndarray | sparse.csc_array, rows: np.ndarray) -> np.ndarray | sparse.csc_array:
    if not isinstance(values, np.ndarray):
        return values[rows]
    taken = np.empty_like(values, shape=(len(rows), values.shape[1]))
    parallel_for(lambda block: np.copyto(taken[block], values[rows[block]]), blocks(*taken.shape))
    return taken


def strata_of(target: Target) -> np.ndarray:
    """Return (n,) codes that a sample or a split should balance: classes, or events and censored rows."""
    if target.task == "classification":
        return target.values
    return np.zeros(len(target), int) if target.event is None else target.event.astype(int)


def thin_rows(problem: Problem, max_rows: int, rng: np.random.Generator) -> Problem:
    """Keep about `max_rows` rows. Rare strata are kept whole, and weights make up for the thinned ones."""
    strata = strata_of(problem.target)
    if len(strata) <= max_rows:
        return problem
    counts = np.bincount(strata)
    chance = np.clip(max_rows / 4 / len(counts) / counts.clip(1), max_rows / len(strata), 1)[strata]
    weights = 1 / chance if problem.weights is None else problem.weights / chance
    return take_rows(replace(problem, weights=weights), np.flatnonzero(rng.random(len(strata)) < chance))


def draw_batches(weights: np.ndarray, n_steps: int, batch_size: int, rng: np.random.Generator) -> np.ndarray:
    """Return (n_steps, batch_size) row numbers. Each pass holds a row in proportion to its weight."""
    n_rows = len(weights)
    n_passes = -(-n_steps * batch_size // n_rows)
    rows = np.tile(np.arange(n_rows), (n_passes, 1))
    if np.ptp(weights):
        edges = np.cumsum(weights / weights.mean())[:-1]
        rows = np.searchsorted(edges, rows + rng.random((n_passes, 1)))
    return rng.permuted(rows, axis=1).ravel()[: n_steps * batch_size].reshape(n_steps, batch_size)
