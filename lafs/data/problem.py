"""What a selection method is given, and what it returns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .costs import Costs
from .target import Target


@dataclass(frozen=True)
class Problem:
    """A checked selection problem, which `RankingSelector.fit` builds and passes to `_rank`.

    The columns are the user's, in the user's order. Rows of weight 0 have been left out.

    Attributes
    ----------
    values : ndarray or csc_array of shape (n_samples, n_features)
        float32, NaN where missing, and never infinite. It is sparse if X was. Do not write to it: it may
        be the user's own array. A numeric column may be shifted or scaled, so that float32 keeps its
        detail. A categorical column holds codes 0, 1, ... with the most frequent category first.
    categorical : ndarray of bool, of shape (n_features,)
        Which columns hold category codes.
    target : Target
        Its `task`, its `values` (class codes, numbers or times) and, for survival, its `event`.
    weights : ndarray of shape (n_samples,) or None
        Sample weights times class weights: positive, with mean 1. None if all are equal.
    k : int
        The size of the largest subset that will be asked for.
    forced : ndarray of bool, of shape (n_features,)
        The columns in `keep`, and the others of their groups.
    groups : ndarray of int, of shape (n_features,)
        Columns with the same number are kept or dropped together.
    seed : int
        The seed for all of the method's random draws.
    threads : int
        How many threads the method may use.
    preferred : ndarray of bool, of shape (n_features,), or None
        The columns in `prefer`. None for a method without that parameter.
    row_groups : ndarray of int, of shape (n_samples,), or None
        Codes for the `groups` given to `fit`. Rows with the same code belong together.
    splits : ndarray of bool, of shape (n_splits, 2, n_samples), or None
        Masks of the training rows and the test rows on which `k="auto"` or a set within a budget is chosen.
    is_time_ordered : bool
        Whether the rows are known to be in time order.
    costs : Costs or None
        The fees in `costs`. A method may ignore them: the selector keeps to the budget whatever the ranking.

    Examples
    --------
    >>> from lafs.selectors.base import RankingSelector, by_score
    >>> class VarianceSelector(RankingSelector):
    ...     def _rank(self, problem):
    ...         print(problem.values.shape, problem.target.task, problem.k)
    ...         return by_score(np.nanvar(problem.values, axis=0))
    >>> selector = VarianceSelector(k=1).fit([[1, 5], [2, 0], [3, 9]], ["no", "yes", "no"])
    (3, 2) classification 1
    """

    values: np.ndarray | sparse.csc_array
    categorical: np.ndarray
    target: Target
    weights: np.ndarray | None
    k: int
    forced: np.ndarray
    groups: np.ndarray
    seed: int
    threads: int
    preferred: np.ndarray | None = None
    row_groups: np.ndarray | None = None
    splits: np.ndarray | None = None
    is_time_ordered: bool = False
    costs: Costs | None = None


@dataclass(frozen=True)
class Ranking:
    """What `_rank` returns. `by_score` and `by_order` build one.

    The selector then puts forced columns first and constant ones last, and gathers each group.

    Attributes
    ----------
    order : ndarray of int, of shape (n_features,)
        Every column's position, best first.
    scores : ndarray of shape (n_features,)
        Importances by column position: finite and non-negative, on any scale.

    Examples
    --------
    >>> ranking = Ranking(order=np.array([1, 0]), scores=np.array([0.2, 3.0]))
    >>> ranking.scores[ranking.order]
    array([3. , 0.2])
    """

    order: np.ndarray
    scores: np.ndarray
