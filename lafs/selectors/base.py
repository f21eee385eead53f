"""What every selector shares: scikit-learn's interface around a method that ranks columns."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..data.problem import Problem, Ranking
from ..data.target import TASKS, Target, Task, check_varies, parse_target
from ..errors import InputError, format_names
from .arguments import (
    ColumnFinder,
    resolve_costs,
    resolve_k,
    resolve_seed,
    resolve_threads,
    row_group_codes,
    row_weights,
)
from .checks import (
    Check,
    check_budget,
    check_count,
    check_k,
    check_n_jobs,
    check_non_negative,
    check_random_state,
)
from .docstrings import fill_docstring
from .encoding import encode
from .row_ids import as_constant, find_row_numbers
from .tables import as_table, check_no_infinity, column_labels, consolidate, take_columns, take_rows
from .text import with_typed_text
from .threads import blas_threads

__all__ = ["Problem", "Ranking", "RankingSelector", "by_order", "by_score"]

logger = logging.getLogger(__name__)


# As a dataclass, a subclass lists only its own parameters and gets the `__init__` that scikit-learn reads.
# The defaults are also class attributes, so a pickle from before a parameter existed still works.
@fill_docstring
@dataclass(eq=False, repr=False)
class RankingSelector(SelectorMixin, BaseEstimator):
    """Base class of the selectors, which rank the columns of a table and keep the best k.

    A subclass implements `_rank`, which takes a `Problem` and returns a `Ranking`. This class checks and
    encodes the input, and applies `keep`, `column_groups` and `budget`. A subclass with parameters of its own
    is a ``@dataclass(eq=False, repr=False, kw_only=True)`` that lists them as fields.

    Parameters
    ----------
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import sparse
    >>> from lafs.selectors.base import RankingSelector, by_score
    >>> class CompletenessSelector(RankingSelector):
    ...     def _rank(self, problem):
    ...         values = problem.values.toarray() if sparse.issparse(problem.values) else problem.values
    ...         return by_score(np.isfinite(values).mean(axis=0))
    >>> X = [[1, 5], [np.nan, 6], [3, 7]]
    >>> CompletenessSelector(k=1).fit(X, [0, 1, 1]).ranking_
    array([2, 1])
    """

    k: int | str | None = None
    _: KW_ONLY
    task: str = "auto"
    keep: Any = None
    column_groups: Any = None
    costs: Any = None
    budget: float | None = None
    class_weight: Any = None
    random_state: Any = None
    n_jobs: int | None = None

    nested: ClassVar[bool] = True
    tasks: ClassVar[tuple[Task, ...]] = TASKS

    # `fit` runs these first. The other parameters are checked against X and y, in `_build_problem`.
    _parameter_checks: ClassVar[dict[str, Check]] = {
        "k": check_k,
        "budget": check_budget,
        "random_state": check_random_state,
        "n_jobs": check_n_jobs,
    }

    @abstractmethod
    def _rank(self, problem: Problem) -> Ranking:
        """Return the order and the scores of the problem's columns."""

    def _count_kept(self, problem: Problem) -> int:
        """Return how many columns to keep, once `_rank` has run."""
        if self.k == "auto":
            name = type(self).__name__
            raise InputError(f"{name} cannot choose k. Give a number, or use the method 'lafs'.")
        return problem.k

    def _spend(
        self, problem: Problem, order: np.ndarray, k: int, budgets: list[float], constant: np.ndarray
    ) -> list[tuple[np.ndarray, int]]:
        """Return the columns that each budget buys, best first, and how many of them to keep at most."""
        purchases = []
        for budget in budgets:
            bought = buy_in_order(problem, order, budget, constant)
            if not self.nested and len(bought) < k:  # The method must aim at the size that the budget allows.
                ranking = _apply_constraints(self._rank(replace(problem, k=len(bought))), problem, constant)
                bought = buy_in_order(problem, ranking.order, budget, constant)
            purchases.append((bought, k))
        return purchases

    def _make_splits(self, X: Any, target: Target, groups: Any, seed: int) -> np.ndarray | None:
        """Return `Problem.splits`, for all rows of X."""
        return None

    def _use_threads(self, problem: Problem) -> AbstractContextManager[None]:
        """Return the context in which the method runs."""
        return blas_threads(problem.threads)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rank the columns of X. The rows of X, y, the weights and the groups are paired by position.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
            The table. It may hold numbers, booleans, dates, text, categories and missing values.
        y : array-like of shape (n_samples,)
            Class labels or numbers. For survival, a frame or structured array with `time` and `event`.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A row of weight 0 is left out.
        groups : array-like of shape (n_samples,), default=None
            Each row's subject or other group. `LAFSSelector` holds out whole groups for `k="auto"` and for a
            `budget`, and `fdr` allows for the likeness of a group's rows. Otherwise they are ignored.

        Returns
        -------
        self : RankingSelector
            The fitted selector.

        Raises
        ------
        InputError
            If a parameter, X, y, the weights or the groups cannot be used.

        Warns
        -----
        UserWarning
            If a column only numbers the rows, as a saved index does. It ranks last.
            If a text column mixes numbers or dates with other text. It is treated as categories.

        Examples
        --------
        >>> from lafs import make_selector
        >>> make_selector("mi", k=1).fit([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1]).ranking_
        array([2, 1])
        """
        (selection,) = self._select(X, y, [self.budget], sample_weight, groups)
        return self._store(*selection)

    def fit_budgets(
        self, X: Any, y: Any, budgets: Iterable[float], sample_weight: Any = None, groups: Any = None
    ) -> list[Self]:
        """Fit a copy of this selector for each of several budgets, and do the work that they share once.

        A nested method ranks once, as for the largest budget, and fills each budget from that ranking.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix of shape (n_samples, n_features)
            As in `fit`.
        y : array-like of shape (n_samples,)
            As in `fit`.
        budgets : list of float
            Each takes the place of `budget`.
        sample_weight : array-like of shape (n_samples,), default=None
            As in `fit`.
        groups : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        selectors : list of RankingSelector
            The fitted copies, in the order of the budgets. This selector is left as it was.

        Examples
        --------
        >>> from lafs import make_selector
        >>> selector = make_selector("mi", costs={0: 1, 1: 5})
        >>> fits = selector.fit_budgets([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1], [1, 5, 6])
        >>> [fit.get_support(indices=True).tolist() for fit in fits]
        [[0], [1], [0, 1]]
        """
        budgets = list(budgets)
        if not budgets:
            return []
        for budget in budgets:
            check_non_negative("Each of the budgets", budget)
        fitted = copy(self)
        fitted.budget = max(budgets)
        selections = fitted._select(X, y, budgets, sample_weight, groups)
        copies = [copy(fitted)._store(*selection) for selection in selections]
        for selector, budget in zip(copies, budgets, strict=True):
            selector.budget = budget
        return copies

    def _select(
        self, X: Any, y: Any, budgets: Sequence[Any], sample_weight: Any, groups: Any
    ) -> list[tuple[Problem, np.ndarray | None, Ranking, int, int]]:
        """Return the arguments of `_store` for each budget. `[None]` is no budget."""
        for name, check in self._parameter_checks.items():
            check(name, getattr(self, name))
        labels = column_labels(X)
        limits = [budget for budget in budgets if budget is not None]
        target = self._parse_target(y)
        problem, constant = self._build_problem(X, _names(labels), target, sample_weight, groups, limits)
        with self._use_threads(problem):
            ranking = _apply_constraints(self._rank(problem), problem, constant)
            k = self._count_kept(problem)
            if not limits:
                return [(problem, labels, ranking, k, len(constant))]
            purchases = self._spend(problem, ranking.order, k, limits, constant)
        selections = []
        for bought, size in purchases:
            order = np.r_[bought, ranking.order[~np.isin(ranking.order, bought)]]
            selections.append((problem, labels, Ranking(order, ranking.scores), size, len(bought)))
        return selections

    def _store(
        self, problem: Problem, labels: np.ndarray | None, ranking: Ranking, k: int, n_affordable: int
    ) -> Self:
        """Set the fitted attributes. The budget buys the first `n_affordable` columns of the ranking."""
        self.n_features_in_ = len(ranking.order)
        self.__dict__.pop("feature_names_in_", None)
        if (names := _names(labels)) is not None:
            self.feature_names_in_ = names
        self._labels = labels
        self.task_ = problem.target.task
        self.ranking_ = np.argsort(ranking.order) + 1
        self.feature_importances_ = ranking.scores
        n_forced = int(problem.forced.sum())
        group_ends = np.flatnonzero(np.diff(problem.groups[ranking.order[:n_affordable]], append=-1)) + 1
        self._sizes = group_ends[group_ends >= n_forced]  # the sizes that a subset can have
        self.k_ = len(self.subset(k)) if k else n_forced
        self.__dict__.pop("cost_", None)
        if problem.costs is not None:
            self.cost_ = problem.costs.total(ranking.order[: self.k_])
        return self

    def subset(self, m: int) -> np.ndarray:
        """Return the positions of the best m columns, best first.

        Parameters
        ----------
        m : int
            The size, from 1 to `n_features_in_`.

        Returns
        -------
        positions : ndarray of int
            There are more than m if that is needed to hold a whole group or all of `keep`, and fewer if the
            budget buys no more.

        Examples
        --------
        >>> from lafs import make_selector
        >>> make_selector("mi").fit([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1]).subset(2)
        array([1, 0])
        """
        check_is_fitted(self, "ranking_")
        check_count("The subset's size", m)
        if m > self.n_features_in_:
            raise InputError(f"The subset's size is {m}, but X had {self.n_features_in_} column(s).")
        large_enough = self._sizes[self._sizes >= m]
        size = large_enough[0] if len(large_enough) else self._sizes.max(initial=0)
        return np.argsort(self.ranking_)[:size]

    def transform(self, X: Any) -> Any:
        """Reduce X to the kept columns, in the order that they had in `fit`.

        Parameters
        ----------
        X : dataframe, array-like or sparse matrix
            After a fit on a frame, a frame is matched by name and needs only the kept columns.
            Anything else is matched by position.

        Returns
        -------
        selected : dataframe, ndarray or sparse matrix of shape (n_samples, k_)
            The values and dtypes are unchanged. After a fit on a frame, a frame stays a frame.

        Examples
        --------
        >>> from lafs import make_selector
        >>> selector = make_selector("mi", k=1).fit([[0, 0], [1, 0], [0, 1], [1, 1]], [0, 0, 1, 1])
        >>> selector.transform([[7, 8]])
        array([[8]])
        """
        kept = self.get_support(indices=True)
        labels = column_labels(X)
        table = as_table(X)
        if labels is not None and self._labels is not None:
            kept_labels = self._labels[kept]
            kept = pd.Index(labels).get_indexer(kept_labels)
            absent = kept_labels[kept < 0]
            if len(absent):
                raise InputError(f"X lacks the selected column(s) {format_names(absent)}. Add them.")
        elif table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input."
            )
        check_no_infinity(table)
        selected = take_columns(X, kept)
        # After a fit on an array, a frame's names would contradict `get_feature_names_out`.
        return np.asarray(selected) if labels is not None and self._labels is None else selected

    def _parse_target(self, y: Any) -> Target:
        target = parse_target(y, self.task)
        if target.task not in self.tasks:
            described = "continuous" if target.task == "regression" else f"for {target.task}"
            raise InputError(
                f"{type(self).__name__} does {' and '.join(self.tasks)} only, "
                f"and the target is {described}. Choose another method."
            )
        if target.note:
            logger.info(target.note)
        return target

    def _build_problem(
        self,
        X: Any,
        names: np.ndarray | None,
        target: Target,
        sample_weight: Any,
        groups: Any,
        budgets: Sequence[float] = (),
    ) -> tuple[Problem, np.ndarray]:
        """Return the checked problem, and a mask of its constant columns."""
        table = as_table(X)
        n_rows, n_columns = table.shape
        if n_rows == 0 or n_columns == 0:
            what = "feature" if n_rows else "sample"
            raise InputError(f"X has 0 {what}(s) (shape={table.shape}) while a minimum of 1 is required.")
        if n_rows != len(target):
            raise InputError(f"X has {n_rows:,} rows and y has {len(target):,}. Give one label for each row.")
        finder = ColumnFinder(names, n_columns)
        kept = finder.mask(self.keep, "keep")
        column_groups = finder.groups(self.column_groups)
        preferred = finder.mask(self.prefer, "prefer") if hasattr(self, "prefer") else None
        k = resolve_k(self.k, n_columns, int(kept.sum()))
        costs = resolve_costs(self.costs, names, n_columns, bool(budgets))
        if costs is not None and budgets:
            costs.check_budget(min(budgets), np.flatnonzero(kept), column_groups)
            k = costs.max_size(max(budgets)) if self.k is None else k
        seed = resolve_seed(self.random_state)
        row_groups = row_group_codes(groups, n_rows)
        splits = self._make_splits(table, target, groups, seed)
        forced = np.isin(column_groups, column_groups[kept])
        table = with_typed_text(consolidate(table))
        row_numbers = find_row_numbers(table, forced)

        weights = row_weights(sample_weight, self.class_weight, target)
        if not weights.all():
            check_no_infinity(table)  # also in the rows left out, as `transform` would
            rows = np.flatnonzero(weights)
            table = take_rows(table, rows)
            target = target.take(rows)
            weights = weights[rows]
            row_groups = None if row_groups is None else row_groups[rows]
            splits = None if splits is None else splits[:, :, rows]
            check_varies(target)
        encoded = as_constant(encode(table), row_numbers)
        problem = Problem(
            values=encoded.values,
            categorical=encoded.categorical,
            target=target,
            weights=weights / weights.mean() if np.ptp(weights) else None,
            k=k,
            forced=forced,
            groups=column_groups,
            seed=seed,
            threads=resolve_threads(self.n_jobs),
            preferred=preferred,
            row_groups=row_groups,
            splits=splits,
            costs=costs,
        )
        return problem, encoded.constant

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "ranking_")
        return self.ranking_ <= self.k_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def by_score(scores: np.ndarray) -> Ranking:
    """Rank the columns by score, highest first. Of equal scores, the earlier column wins.

    Parameters
    ----------
    scores : ndarray of shape (n_features,)
        Finite scores on any scale.

    Returns
    -------
    ranking : Ranking
        Negative scores keep their order, but are reported as 0.

    Examples
    --------
    >>> by_score(np.array([0.5, -1.0, 2.0]))
    Ranking(order=array([2, 0, 1]), scores=array([0.5, 0. , 2. ]))
    """
    return Ranking(np.argsort(-scores, kind="stable"), np.maximum(scores, 0))


def by_order(order: np.ndarray, scores: np.ndarray) -> Ranking:
    """Rank the columns in a given order, such as the reverse of the order of elimination.

    Parameters
    ----------
    order : ndarray of shape (n_features,)
        Every column's position, best first.
    scores : ndarray of shape (n_features,)
        Finite scores by column position. They need not agree with the order.

    Returns
    -------
    ranking : Ranking
        Each score is raised to the highest one that ranks below it, so that the scores follow the order.

    Examples
    --------
    >>> by_order(np.array([0, 1, 2]), np.array([1.0, 3.0, 2.0])).scores
    array([3., 3., 2.])
    """
    worst_first = order[::-1]
    monotone = np.empty(len(order))
    monotone[worst_first] = np.maximum.accumulate(np.maximum(scores, 0)[worst_first])
    return Ranking(order, monotone)


def buy_in_order(problem: Problem, order: np.ndarray, budget: float, constant: np.ndarray) -> np.ndarray:
    """Fill the budget in this order. What it has left over is not spent on constant columns."""
    assert problem.costs is not None
    bought = problem.costs.fill(order, budget, problem.groups)
    is_useful = np.isin(problem.groups, problem.groups[~constant | problem.forced])
    useful = bought[is_useful[bought]]
    return useful if 0 < len(useful) < is_useful.sum() else bought


def _names(labels: np.ndarray | None) -> np.ndarray | None:
    """The labels, if they are text. `column_labels` has checked that they all are or none is."""
    return labels if labels is not None and all(isinstance(label, str) for label in labels[:1]) else None


def _apply_constraints(ranking: Ranking, problem: Problem, constant: np.ndarray) -> Ranking:
    """Put forced columns first, constant ones last, and each group at its best member's rank.

    The scores are scaled to sum to 1.
    """
    n_columns = len(constant)
    sort_key = np.argsort(ranking.order) + n_columns * constant - 2 * n_columns * problem.forced
    best_key_of_group = np.full(n_columns, 2 * n_columns)
    np.minimum.at(best_key_of_group, problem.groups, sort_key)
    order = np.lexsort((sort_key, best_key_of_group[problem.groups]))
    scores = np.where(constant, 0, ranking.scores).astype(float)
    if not scores.any():
        scores = np.ones(n_columns) if constant.all() else (~constant).astype(float)
    return Ranking(order, scores / scores.sum())
