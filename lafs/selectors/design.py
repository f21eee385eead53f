"""The design matrix: a problem as dense numbers, with no missing values or categories."""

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
    """Impute missing values with the mean and flag them, and give each frequent category an indicator."""
    n_rows, n_columns = problem.values.shape
    weights = weights_of(problem) / n_rows

    def scaled(block: np.ndarray) -> np.ndarray:
        return _standardize(block, weights) if standardize else block

    inputs = np.empty((n_columns, n_rows), np.float32)
    extra_inputs = []
    owners = [np.arange(n_columns)]
    for chunk, columns in dense_chunks(problem.values):
        columns = columns.astype(float)
        missing = np.isnan(columns)
        categorical = problem.categorical[chunk]
        for i in np.flatnonzero(categorical | missing.any(axis=1)):
            block = _encode_column(columns[i], missing[i], categorical[i], weights)
            columns[i] = block[0]
            extra_inputs.append(scaled(block[1:]).astype(np.float32))
            owners.append(np.full(len(block) - 1, chunk.start + i))
        inputs[chunk] = scaled(columns)
    owner = np.concatenate(owners)
    if extra_inputs:
        inputs = np.concatenate([inputs, *extra_inputs])
    if extra_inputs and standardize:  # many indicators must not win by their number alone
        inputs *= np.where(problem.categorical, np.bincount(owner) ** -0.25, 1)[owner, None]
    return Design(inputs, owner)


def _encode_column(
    column: np.ndarray, missing: np.ndarray, categorical: bool, weights: np.ndarray
) -> np.ndarray:
    """Return one column's (m, n) inputs: its values or indicators, then a flag if it has missing values."""
    if missing.all():
        return np.zeros((1, len(column)))
    if categorical:
        n_categories = int(column[~missing].max()) + 1
        n_indicators = 1 if n_categories == 2 else min(n_categories, MAX_INDICATORS)
        block = column == np.arange(n_indicators)[:, None]
    else:
        mean = np.average(column[~missing], weights=weights[~missing])
        block = np.where(missing, mean, column)[None]
    return np.vstack([block, missing] if missing.any() else [block]).astype(float)


def _standardize(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each of the (m, n) inputs mean 0 and variance 1, under weights that sum to 1."""
    inputs = inputs - inputs[:, :1]  # makes a constant exactly zero
    inputs -= (inputs @ weights)[:, None]
    std = np.sqrt(inputs**2 @ weights)
    return inputs / np.where(std > 0, std, 1)[:, None]


def by_first_input(order: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Return the columns in the order in which their first input appears."""
    return np.argsort(np.unique(owner[order], return_index=True)[1])


def best_of_inputs(scores: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Return (d,) each column's highest score among its inputs, and at least 0."""
    best = np.zeros(owner.max() + 1)
    np.maximum.at(best, owner, scores)
    return best
