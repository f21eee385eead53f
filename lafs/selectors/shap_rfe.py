"""Recursive elimination by the SHAP values of a regularised LightGBM."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from ..data.problem import Problem, Ranking
from ..data.responses import weights_of
from .base import RankingSelector, by_order
from .boosting import fit_lightgbm, lightgbm_columns
from .checks import Check, check_count_or_fraction, is_integer
from .docstrings import fill_docstring

MAX_EXPLAINED_ROWS = 300
ROWS_PER_LEAF_ROW = 15  # A leaf needs one row for each so many of the table, within these limits.
LEAF_ROW_LIMITS = (1, 20)
REGULARISATION = {
    "learning_rate": 0.07,
    "num_leaves": 12,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.4,
    "max_bin": 63,
}


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class ShapRFESelector(RankingSelector):
    """Select columns by recursive elimination on SHAP values. This is the method `shap-rfe`.

    It refits a regularised LightGBM, and drops the columns with the least mean absolute SHAP value and
    those that no tree used, until one is left.

    Parameters
    ----------
    {shared_parameters}
    step : float or int, default=0.2
        The share of the remaining columns to drop in each round or, if it is an integer, their number.

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> ShapRFESelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    step: float = 0.2

    _parameter_checks: ClassVar[dict[str, Check]] = {
        **RankingSelector._parameter_checks,
        "step": check_count_or_fraction,
    }

    def _rank(self, problem: Problem) -> Ranking:
        n_rows, n_active = problem.values.shape
        explained_rows = np.sort(np.random.default_rng(problem.seed).permutation(n_rows)[:MAX_EXPLAINED_ROWS])
        order = np.arange(n_active)
        scores = np.zeros(n_active)
        min_active = max(1, int(problem.forced.sum()))
        while True:
            active = order[:n_active]
            scores[active], priority = self._score_columns(problem, active, explained_rows)
            n_needed = np.count_nonzero((scores[active] > 0) | problem.forced[active])
            order[:n_active] = active[np.lexsort((-priority, ~problem.forced[active]))]
            n_dropped = int(self.step) if is_integer(self.step) else max(1, int(self.step * n_active))
            n_active = min(n_active - n_dropped, n_needed)
            if n_active <= min_active:
                return by_order(order, scores)

    def _score_columns(
        self, problem: Problem, columns: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return these columns' importances, and the priority of each to stay."""
        importances = _mean_shap(problem, columns, rows, power=1)
        return importances, importances


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class ShapPerCostSelector(ShapRFESelector):
    """Select columns by recursive elimination on value for money. This is the method `shap-per-cost`.

    It is `shap-rfe`, but drops the columns with the least mean squared SHAP value for their cost. A bundle's
    fee is split among its remaining columns by that value. Without `costs`, all columns cost the same.

    Parameters
    ----------
    {shared_parameters}
    step : float or int, default=0.2
        The share of the remaining columns to drop in each round or, if it is an integer, their number.

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> selector = ShapPerCostSelector(costs={0: 2, "*": 1}, budget=2, random_state=0)
    >>> selector.fit(X, X[:, :3] @ [1.1, 1, 1]).get_support(indices=True)
    array([1, 2])
    """

    def _score_columns(
        self, problem: Problem, columns: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        values = np.zeros(len(problem.forced))
        values[columns] = _mean_shap(problem, columns, rows, power=2)
        if problem.costs is None or not values.any():
            return values[columns], values[columns]
        shares = np.zeros(len(values))  # An unused column still bears its own fee, in a group.
        shares[columns] = values[columns] / values.max() + 1e-12
        prices = problem.costs.shares(shares, np.flatnonzero(problem.forced))
        group_values, group_prices = np.bincount(problem.groups, values), np.bincount(problem.groups, prices)
        priority = group_values / (group_prices + 1e-9 * (prices.max() or 1))
        return values[columns], priority[problem.groups[columns]] * (values[columns] > 0)


def _mean_shap(problem: Problem, columns: np.ndarray, rows: np.ndarray, power: int) -> np.ndarray:
    """Fit on these columns, and return the mean of |SHAP value| ** power over the rows and the classes."""
    leaf_rows = int(np.clip(len(problem.target) // ROWS_PER_LEAF_ROW, *LEAF_ROW_LIMITS))
    values = lightgbm_columns(problem, columns)
    booster = fit_lightgbm(problem, values, columns, REGULARISATION | {"min_data_in_leaf": leaf_rows})
    if booster is None:
        return np.zeros(len(columns))
    contributions = booster.predict(values[rows], pred_contrib=True, num_threads=problem.threads)
    if isinstance(contributions, list):  # sparse, with a matrix for each class
        contributions = sparse.hstack(contributions)
    if sparse.issparse(contributions):  # A sparse matrix, unlike an array, takes ** for a matrix power.
        contributions = sparse.csr_array(contributions)
    weights = weights_of(problem)[rows]
    means = (abs(contributions) ** power).T @ (weights / weights.sum())
    return means.reshape(-1, len(columns) + 1)[:, :-1].mean(axis=0)  # Each class ends with its base value.
