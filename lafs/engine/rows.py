"""Which rows the engine looks at, and in which batches."""

from dataclasses import replace

import numpy as np

from ..data.problem import Problem
from ..data.target import Target


def take_rows(problem: Problem, rows: np.ndarray) -> Problem:
    weights = None if problem.weights is None else problem.weights[rows] / problem.weights[rows].mean()
    return replace(problem, values=problem.values[rows], target=problem.target.take(rows), weights=weights)


def strata_of(target: Target) -> np.ndarray:
    """(n,) codes that a sample or a split should balance: classes, or events and censored rows."""
    if target.task == "classification":
        return target.values
    return np.zeros(len(target), int) if target.event is None else target.event.astype(int)


def thin_rows(problem: Problem, most: int, rng: np.random.Generator) -> Problem:
    """About `most` rows. Rare strata are kept whole, and weights make up for the thinned ones."""
    strata = strata_of(problem.target)
    if len(strata) <= most:
        return problem
    counts = np.bincount(strata)
    chance = np.clip(most / 4 / len(counts) / counts.clip(1), most / len(strata), 1)[strata]
    weights = 1 / chance if problem.weights is None else problem.weights / chance
    return take_rows(replace(problem, weights=weights), np.flatnonzero(rng.random(len(strata)) < chance))


def draw_batches(weights: np.ndarray, steps: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """(steps, size) row numbers. Each pass over the table holds a row in proportion to its weight."""
    n, edges = len(weights), np.cumsum(weights / weights.mean())
    passes = [
        rng.permutation(np.searchsorted(edges[:-1], np.arange(n) + rng.random()))
        for _ in range(-(-steps * size // n))
    ]
    return np.concatenate(passes)[: steps * size].reshape(steps, size)
