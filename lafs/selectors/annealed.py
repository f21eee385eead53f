"""The `lafs` method: the annealed engine as a scikit-learn selector."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from ..data.costs import is_within
from ..data.problem import Problem, Ranking
from ..data.target import Target
from ..engine.annealing import Progress
from ..engine.budget.selection import BudgetSelection, first_groups
from ..engine.discovery.dependence import DiscoveryWarning, find_caveat
from ..engine.discovery.multiplicity import describe_no_discovery, discoveries
from ..engine.elimination import Elimination, eliminate
from ..engine.parallel import worker_threads
from ..engine.scan import Coverage
from ..engine.settings import Settings
from ..engine.sizing import choose_size
from .base import RankingSelector, buy_in_order
from .checks import Check, check_count, check_non_negative, check_rate, one_of
from .docstrings import fill_docstring
from .splits import check_cv, make_splits
from .threads import blas_threads

MAX_ENTROPY_WEIGHT = 1000
MIN_CELLS_FOR_THREADS = 500_000  # on a smaller table, threads mostly wait for each other


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class LAFSSelector(RankingSelector):
    """Select columns by attention that is learnt in one fit. This is the method `lafs`.

    A small network trains on the columns through softmax attention, and the weakest columns are dropped as
    it trains. The order of dropping is the ranking, so one fit serves every size.

    With `k="auto"`, it keeps the smallest subset that loses nothing measurable on held-out rows. If no
    subset beats chance, it warns and keeps only the columns in `keep`.

    With `fdr`, it keeps every column that is related to the target, alone or through an interaction. Related
    is not the same as needed, or as causal: a copy of a related column is related too. If no column is
    related, it warns and keeps only the columns in `keep`.

    With a `budget` that those columns would exceed, it searches for the best set that the budget buys. That
    set ranks first, and may leave some of the budget unspent. The importances still ignore the prices.

    Parameters
    ----------
    {shared_parameters}
    steps : int, default=200
        Optimiser steps for up to 1,000 rows. Larger tables get up to four times as many, and tiny ones with
        more columns than rows as few as half.
    entropy_weight : float, default=0.02
        The weight of the entropy penalty. Larger values concentrate the attention on fewer columns.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to train. "auto" is the CPU.
    prefer : list of str or int, default=None
        Names or positions of columns to favour among those that serve equally well, such as the ones that a
        model already uses. Unlike those in `keep`, they are dropped where others are clearly better.
    cv : int, splitter or iterable of (train, test), default=None
        The splits on which `k="auto"` is chosen, and sets within a `budget` are compared. A number gives that
        many shuffled, stratified folds, which keep the `groups` of `fit` whole. None gives five. For rows in
        time order, give a `TimeSeriesSplit`.
    fdr : float, default=None
        The false discovery rate: the expected share of unrelated columns among those kept, such as 0.1.
        A number in `k` then caps the list, and None or "auto" does not. The rows must be independent, or
        their `groups` given to `fit`; with few groups, it warns that the rate may not hold. For rows in time
        order, give a `TimeSeriesSplit` in `cv`: a slow trend that a column shares with the target is then no
        evidence. Columns that only `keep` or `column_groups` bring in are outside the promise.

    Attributes
    ----------
    {shared_attributes}
    elimination_path_ : ndarray of shape (n_features,)
        The step at which each column was dropped, or 0 if it never entered the network. A column
        that takes the place of a near-copy exchanges steps with it.
    history_ : DataFrame
        By `step`: the `units` (columns or groups) left, the training `loss` and the attention's `entropy`.
    interactions_ : list of (columns, z)
        Positions of columns that act through their product, and its z-score. The strongest is first.
    near_copies_ : list of tuples of int
        Positions of copies, and of those near-copies of the best columns that serve equally well.
        The first of each group ranks best: it is in `keep`, or else in `prefer`, or else first in the table.
        A `budget` may buy another.
    scan_coverage_ : DataFrame
        How far the search for products of each `order` went.
    size_trials_ : DataFrame
        Each `size` tried, its held-out `loss`, and the standard `error` of its difference from the best.
        Defined only for `k="auto"` without `fdr`.
    q_values_ : ndarray of shape (n_features,)
        The least `fdr` at which each column is kept. Defined only with `fdr`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).standard_normal((500, 40))
    >>> selector = LAFSSelector(k=2, random_state=0).fit(X, X[:, 3] * X[:, 7] > 0)
    >>> selector.get_support(indices=True)
    array([3, 7])
    >>> selector.interactions_[0].columns
    (3, 7)
    >>> LAFSSelector(fdr=0.05, random_state=0).fit(X, X[:, 3] * X[:, 7] > 0).get_support(indices=True)
    array([3, 7])
    """

    steps: int = Settings.steps
    entropy_weight: float = Settings.entropy_weight
    device: str = "auto"
    prefer: Any = None
    cv: Any = None
    fdr: float | None = None

    _parameter_checks: ClassVar[dict[str, Check]] = {
        **RankingSelector._parameter_checks,
        "steps": check_count,
        "entropy_weight": partial(check_non_negative, below=MAX_ENTROPY_WEIGHT),
        "device": one_of("auto", "cpu", "cuda"),
        "cv": check_cv,
        "fdr": check_rate,
    }

    _settings = Settings()  # the ablation benchmark replaces this

    @property
    def nested(self) -> bool:  # type: ignore[override]
        return self.budget is None

    def _make_splits(self, X: Any, target: Target, groups: Any, seed: int) -> np.ndarray | None:
        if self.budget is None and (self.k != "auto" or self.fdr is not None):
            return None
        return make_splits(self.cv, X, target, groups, seed)

    @contextmanager
    def _use_threads(self, problem: Problem) -> Iterator[None]:
        is_large = math.prod(problem.values.shape) >= MIN_CELLS_FOR_THREADS
        with blas_threads(1), worker_threads(problem.threads if is_large else 1):
            yield

    def _eliminate(self, problem: Problem) -> Elimination:
        settings = replace(self._settings, steps=int(self.steps), entropy_weight=float(self.entropy_weight))
        if self.k == "auto" or (self.k is None and self.budget is not None):
            problem = replace(problem, k=1)  # k only widens the shortlist
        return eliminate(problem, self.device, settings)

    def _rank(self, problem: Problem) -> Ranking:
        result = self._eliminate(problem)
        self.elimination_path_ = result.dropped_at
        self.history_ = pd.DataFrame(result.history, columns=Progress._fields)
        self.interactions_ = result.interactions
        self.near_copies_ = result.near_copies
        self.scan_coverage_ = pd.DataFrame(result.coverage, columns=Coverage._fields)
        if self.budget is not None:
            self._relevance = result.relevance  # for `_spend`
        self.__dict__.pop("size_trials_", None)
        self.__dict__.pop("q_values_", None)
        if self.fdr is None:
            return result.ranking
        self.q_values_ = self._find_q_values(problem)
        is_eligible = self._find_eligible(problem)
        order = result.ranking.order
        eligible_first = order[np.argsort(~is_eligible[order], kind="stable")]
        return Ranking(eligible_first, result.ranking.scores * is_eligible)

    def _find_q_values(self, problem: Problem) -> np.ndarray:
        from ..engine.discovery.q_values import find_q_values  # Only a fit with `fdr` loads its kernels.

        is_time_ordered = isinstance(self.cv, TimeSeriesSplit)
        if not is_time_ordered and (caveat := find_caveat(problem.row_groups)):
            warnings.warn(caveat, DiscoveryWarning, stacklevel=5)
        return find_q_values(replace(problem, is_time_ordered=is_time_ordered))

    @property
    def _cap(self) -> int | None:
        return None if self.k is None or self.k == "auto" else int(self.k)

    def _find_eligible(self, problem: Problem) -> np.ndarray:
        """Return a mask of the columns that are forced or that `fdr` admits, with their whole groups."""
        assert self.fdr is not None
        is_admitted = discoveries(self.q_values_, self.fdr, self._cap) | problem.forced
        return np.isin(problem.groups, problem.groups[is_admitted])

    def _count_kept(self, problem: Problem) -> int:
        if self.fdr is None:
            return self._choose_k(problem) if self.k == "auto" else problem.k
        if self.q_values_.min() > self.fdr:
            warnings.warn(describe_no_discovery(self.q_values_, self.fdr), DiscoveryWarning, stacklevel=4)
        n_eligible = int(self._find_eligible(problem).sum())
        return min(n_eligible, self._cap or n_eligible)

    def _spend(
        self, problem: Problem, order: np.ndarray, k: int, budgets: list[float], constant: np.ndarray
    ) -> list[tuple[np.ndarray, int]]:
        assert problem.costs is not None
        relevance = self.__dict__.pop("_relevance")
        if self.fdr is not None:
            order = order[self._find_eligible(problem)[order]]
        unpriced = first_groups(order, len(order) if self.k is None else k, problem)
        selection = None
        purchases = []
        for budget in budgets:
            bought = buy_in_order(problem, order, budget, constant)
            if len(bought) == 0 or is_within(problem.costs.total(unpriced), budget):
                purchases.append((bought, k))
                continue
            selection = selection or BudgetSelection(problem, order, relevance, self._settings)
            filled = first_groups(bought, self._cap or len(bought), problem)
            chosen = selection.select(budget, self._cap or np.inf, filled)
            if self.k == "auto" and self.fdr is None:
                chosen = selection.shorten(chosen)
            purchases.append((chosen, len(chosen)))
        return purchases

    def _choose_k(self, problem: Problem) -> int:
        def rank(part: Problem) -> np.ndarray:
            order = self._eliminate(part).ranking.order
            return order[np.argsort(~problem.forced[order], kind="stable")]

        size, trials = choose_size(problem, rank)
        self.size_trials_ = pd.DataFrame(trials)
        if size == 0:
            warnings.warn(
                "There is no signal: no set of columns predicts the target better than chance on held-out "
                "rows, so none is kept. Check the target, or give k as a number.",
                stacklevel=5,
            )
        return size
