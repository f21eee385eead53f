"""The first cuts, which keep the cost of a very wide table in bounds."""

import numpy as np
from scipy import sparse

from ..data.problem import Problem


def screen_sparse(problem: Problem, residuals: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Return positions of the columns worth making dense. The cost follows the stored values alone."""
    table = problem.values
    d = table.shape[1]
    if not sparse.issparse(table) or d <= count:
        return np.arange(d)
    assert isinstance(table, sparse.csc_array)
    values = np.nan_to_num(table.data).astype(float)
    evidence = np.zeros(d)
    for data in (table.data != 0, np.sign(values), values):
        view = sparse.csc_array((data.astype(float), table.indices, table.indptr), table.shape).T
        spread = view.power(2) @ weights - (view @ weights) ** 2 / weights.sum()
        covariance = np.square(view @ (weights[:, None] * residuals)).sum(1)
        evidence = np.maximum(evidence, np.divide(covariance, spread, out=np.zeros(d), where=spread > 0))
    best = np.argsort(-evidence, kind="stable")[:count]
    if problem.preferred is not None:
        best = np.r_[best, np.flatnonzero(problem.preferred)]
    return np.flatnonzero(np.isin(problem.groups, problem.groups[best]) | problem.forced)


def shortlist(relevance: np.ndarray, forced: np.ndarray, needed: np.ndarray, width: int) -> np.ndarray:
    """Return a mask of the forced groups and `width` others: the `needed` ones, then the most relevant."""
    chosen = forced.copy()
    chosen[np.lexsort((-relevance, ~needed, forced))[:width]] = True
    return chosen
