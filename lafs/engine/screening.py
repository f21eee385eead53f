"""The first cuts, which keep the cost of a very wide table in bounds."""

import numpy as np
from scipy import sparse

from ..data.problem import Problem


def screen_sparse(problem: Problem, residuals: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """Positions of the columns worth making dense. The cost follows the stored values alone."""
    table, d = problem.values, problem.values.shape[1]
    if not sparse.issparse(table) or d <= most:
        return np.arange(d)
    assert isinstance(table, sparse.csc_array)
    values, evidence = np.nan_to_num(table.data).astype(float), np.zeros(d)
    for data in (table.data != 0, np.sign(values), values):
        view = sparse.csc_array((data.astype(float), table.indices, table.indptr), table.shape).T
        spread = view.power(2) @ weights - (view @ weights) ** 2 / weights.sum()
        pull = np.square(view @ (weights[:, None] * residuals)).sum(1)
        evidence = np.maximum(evidence, np.divide(pull, spread, out=np.zeros(d), where=spread > 0))
    best = np.argsort(-evidence, kind="stable")[:most]
    return np.flatnonzero(np.isin(problem.groups, problem.groups[best]) | problem.forced)


def shortlist(relevance: np.ndarray, forced: np.ndarray, needed: np.ndarray, width: int) -> np.ndarray:
    """Mask of the forced units and of `width` others: the `needed` ones, then the most relevant."""
    chosen = forced.copy()
    chosen[np.lexsort((-relevance, ~needed, forced))[:width]] = True
    return chosen
