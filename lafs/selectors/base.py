"""What every selector shares: scikit-learn's interface around a method that ranks columns."""

import logging
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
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
from .arguments import ColumnFinder, check_count, largest_size, row_weights, seed_of, thread_count
from .encoding import encode
from .tables import as_table, column_labels, refuse_infinity, take_columns, take_rows
from .threads import blas_threads

logger = logging.getLogger(__name__)


# As a dataclass, a subclass lists only its own parameters and gets the `__init__` that scikit-learn reads.
@dataclass(eq=False, repr=False)
class RankingSelector(SelectorMixin, BaseEstimator):
    """Ranks the d columns of a table and keeps the best k. A method supplies `_rank`.

    Parameters
    ----------
    k : how many columns to keep. None keeps 10, or all of a narrower table.
    task : "auto", "classification", "regression" or "survival".
    keep : names or positions of columns that rank first and count towards k.
    column_groups : lists of names or positions; each list is kept or dropped whole.
    class_weight : "balanced", or a dict of weights by label.
    random_state : the seed.
    n_jobs : threads. None is one, and -1 is all cores.

    Attributes
    ----------
    ranking_ : (d,) a permutation of 1..d; 1 is best.
    feature_importances_ : (d,) at least 0, with sum 1.
    k_ : the number of columns kept, which is above k where k would split a group.
    task_ : the task that was solved.
    """

    k: int | str | None = None
    _: KW_ONLY
    task: str = "auto"
    keep: Any = None
    column_groups: Any = None
    class_weight: Any = None
    random_state: Any = None
    n_jobs: int | None = None

    nested: ClassVar[bool] = True  # whether the best m of one fit are the method's subset of size m
    tasks: ClassVar[tuple[Task, ...]] = TASKS

    @abstractmethod
    def _rank(self, problem: Problem) -> Ranking:
        """Order the columns of a checked problem."""

    def _choose_k(self, problem: Problem, ranking: Ranking) -> int:
        """The size for k="auto". `ranking` has the forced columns first and the groups gathered."""
        raise InputError(f"{type(self).__name__} cannot choose k. Give a number, or use the method 'lafs'.")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Rank the columns of X (n, d) for y (n,). Rows pair by position. A weight of 0 drops a row."""
        labels = column_labels(X)
        names = labels if labels is not None and all(isinstance(label, str) for label in labels) else None
        problem, constant = self._pose(X, names, self._parse_target(y), sample_weight)
        with blas_threads(problem.threads):
            ranking = _arrange(self._rank(problem), problem, constant)
            k = self._choose_k(problem, ranking) if self.k == "auto" else problem.k

        self.n_features_in_ = len(ranking.order)
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names
        self._labels = labels
        self.task_ = problem.target.task
        self.ranking_ = np.argsort(ranking.order) + 1
        self.feature_importances_ = ranking.scores
        group_ends = np.flatnonzero(np.diff(problem.groups[ranking.order], append=-1)) + 1
        self._sizes = group_ends[group_ends >= problem.forced.sum()]
        self.k_ = len(self.subset(k)) if k else int(problem.forced.sum())
        return self

    def subset(self, m: int) -> np.ndarray:
        """Positions of the best m columns, best first. Groups stay whole and forced columns stay in."""
        check_is_fitted(self, "ranking_")
        check_count("The subset's size", m)
        if m > self.n_features_in_:
            raise InputError(f"The subset's size is {m}, but X had {self.n_features_in_} column(s).")
        return np.argsort(self.ranking_)[: self._sizes[np.searchsorted(self._sizes, m)]]

    def transform(self, X: Any) -> Any:
        """The kept columns in their order at `fit`. A frame stays a frame, and is matched by name."""
        kept, labels, table = self.get_support(indices=True), column_labels(X), as_table(X)
        if labels is not None and self._labels is not None:
            wanted, kept = self._labels[kept], pd.Index(labels).get_indexer(self._labels[kept])
            if (kept < 0).any():
                raise InputError(
                    f"X lacks the selected column(s) {format_names(wanted[kept < 0])}. Add them."
                )
        elif table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input."
            )
        refuse_infinity(table)
        selected = take_columns(X, kept)
        # After a fit on an array, a frame's names would contradict `get_feature_names_out`.
        return np.asarray(selected) if labels is not None and self._labels is None else selected

    def _parse_target(self, y: Any) -> Target:
        target = parse_target(y, self.task)
        if target.task not in self.tasks:
            raise InputError(
                f"{type(self).__name__} does {' and '.join(self.tasks)} only, "
                f"and the target is {'continuous' if target.task == 'regression' else 'for ' + target.task}. "
                "Choose another method."
            )
        if target.note:
            logger.info(target.note)
        return target

    def _pose(
        self, X: Any, names: np.ndarray | None, target: Target, sample_weight: Any
    ) -> tuple[Problem, np.ndarray]:
        """The problem, and which of its columns are constant."""
        table = as_table(X)
        n, d = table.shape
        if n == 0 or d == 0:
            what = "feature" if n else "sample"
            raise InputError(f"X has 0 {what}(s) (shape={table.shape}) while a minimum of 1 is required.")
        if n != len(target):
            raise InputError(f"X has {n:,} rows and y has {len(target):,}. Give one label for each row.")
        finder = ColumnFinder(names, d)
        kept, groups = finder.mask(self.keep), finder.groups(self.column_groups)
        k = largest_size(self.k, d, int(kept.sum()))

        weights = row_weights(sample_weight, self.class_weight, target)
        if not weights.all():
            refuse_infinity(table)
            rows = np.flatnonzero(weights)
            table, target, weights = take_rows(table, rows), target.take(rows), weights[rows]
            check_varies(target)
        encoded = encode(table)
        problem = Problem(
            values=encoded.values,
            categorical=encoded.categorical,
            target=target,
            weights=weights / weights.mean() if np.ptp(weights) else None,
            k=k,
            forced=np.isin(groups, groups[kept]),
            groups=groups,
            seed=seed_of(self.random_state),
            threads=thread_count(self.n_jobs),
        )
        return problem, encoded.constant

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "ranking_")
        return self.ranking_ <= self.k_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def by_score(scores: np.ndarray) -> Ranking:
    """The highest score first. Of equal scores the earlier column wins, and a negative one counts as 0."""
    return Ranking(np.argsort(-scores, kind="stable"), np.maximum(scores, 0))


def by_order(order: np.ndarray, scores: np.ndarray) -> Ranking:
    """For an order that is not that of the scores: lifts each score to the best that ranks below it."""
    lifted = np.empty(len(order))
    lifted[order[::-1]] = np.maximum.accumulate(np.maximum(scores, 0)[order[::-1]])
    return Ranking(order, lifted)


def _arrange(ranking: Ranking, problem: Problem, constant: np.ndarray) -> Ranking:
    """Forced columns first, constant ones last, and each group at the place of its best member."""
    d = len(constant)
    place = np.argsort(ranking.order) + d * constant - 2 * d * problem.forced
    best_of_group = np.full(d, 2 * d)
    np.minimum.at(best_of_group, problem.groups, place)
    scores = np.where(constant, 0, ranking.scores).astype(float)
    if not scores.any():
        scores = np.ones(d) if constant.all() else (~constant).astype(float)
    return Ranking(np.lexsort((place, best_of_group[problem.groups])), scores / scores.sum())
