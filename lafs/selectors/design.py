"""A problem as a dense matrix without gaps or categories, for methods that know only numbers."""

from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem
from ..data.responses import weights_of
from .information import dense_chunks

MAX_INDICATORS = 32


@dataclass(frozen=True)
class Design:
    """p >= d inputs. Input j < d belongs to column j, and the rest are further indicators."""

    inputs: np.ndarray  # (p, n) float32
    owner: np.ndarray  # (p,) the column of each input


def build_design(problem: Problem, standardize: bool = True) -> Design:
    """Fill gaps with the mean and flag them, and give each frequent category an indicator."""
    n, d = problem.values.shape
    shares = weights_of(problem) / n
    inputs, extras, owners = np.empty((d, n), np.float32), [], [np.arange(d)]
    for at, columns in dense_chunks(problem.values):
        columns, gaps = columns.astype(float), np.isnan(columns)
        for local in np.flatnonzero(problem.categorical[at] | gaps.any(axis=1)):
            block = _expand(columns[local], gaps[local], problem.categorical[at][local], shares)
            columns[local] = block[0]
            extras.append((_standardized(block[1:], shares) if standardize else block[1:]).astype(np.float32))
            owners.append(np.full(len(block) - 1, at.start + local))
        inputs[at] = _standardized(columns, shares) if standardize else columns
    owner = np.concatenate(owners)
    if extras:
        inputs = np.concatenate([inputs, *extras])
    if extras and standardize:  # many indicators must not win by their number alone
        inputs *= np.where(problem.categorical, np.bincount(owner) ** -0.25, 1)[owner, None]
    return Design(inputs, owner)


def _expand(column: np.ndarray, gaps: np.ndarray, categorical: bool, shares: np.ndarray) -> np.ndarray:
    """(m, n) inputs for one column."""
    if gaps.all():
        return np.zeros((1, len(column)))
    if categorical:
        levels = int(column[~gaps].max()) + 1
        block = column == np.arange(1 if levels == 2 else min(levels, MAX_INDICATORS))[:, None]
    else:
        block = np.where(gaps, np.average(column[~gaps], weights=shares[~gaps]), column)[None]
    return np.vstack([block, gaps] if gaps.any() else [block]).astype(float)


def _standardized(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    rows = rows - rows[:, :1]  # makes a constant exactly zero
    rows -= (rows @ shares)[:, None]
    deviation = np.sqrt(rows**2 @ shares)
    return rows / np.where(deviation > 0, deviation, 1)[:, None]


def by_first_input(order: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """The columns in the order in which their first input appears."""
    return np.argsort(np.unique(owner[order], return_index=True)[1])


def best_of_inputs(scores: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """(d,) each column's highest score among its inputs, and at least 0."""
    best = np.zeros(owner.max() + 1)
    np.maximum.at(best, owner, scores)
    return best
