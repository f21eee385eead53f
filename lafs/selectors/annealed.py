"""The `lafs` method: the annealed engine as a scikit-learn selector."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from ..data.problem import Problem, Ranking
from ..engine.annealing import Progress
from ..engine.device import choose_device, torch_threads
from ..engine.elimination import Elimination, eliminate
from ..engine.scan import Coverage
from ..engine.settings import Settings
from ..engine.sizing import choose_size
from .base import RankingSelector
from .checks import Check, check_count, check_non_negative, one_of
from .docstrings import fill_docstring

MAX_ENTROPY_WEIGHT = 1000


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class LAFSSelector(RankingSelector):
    """Select columns by attention that is learnt in one fit. This is the method `lafs`.

    A small network trains on the columns through softmax attention, and the weakest columns are dropped as
    it trains. The order of dropping is the ranking, so one fit serves every size.

    With `k="auto"`, it keeps the smallest subset that loses nothing measurable on held-out rows. If no
    subset beats chance, it warns and keeps only the columns in `keep`.

    Parameters
    ----------
    {shared_parameters}
    steps : int, default=400
        Optimiser steps for up to 1,000 rows. Larger tables get up to four times as many.
    entropy_weight : float, default=0.02
        The weight of the entropy penalty. Larger values concentrate the attention on fewer columns.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to train. "auto" uses CUDA if it is available.

    Attributes
    ----------
    {shared_attributes}
    elimination_path_ : ndarray of shape (n_features,)
        The step at which each column was dropped, or 0 if it never entered the network.
    history_ : DataFrame
        By `step`: the `units` (columns or groups) left, the training `loss` and the attention's `entropy`.
    interactions_ : list of (columns, z)
        Positions of columns that act through their product, and its z-score. The strongest is first.
    scan_coverage_ : DataFrame
        How far the search for products of each `order` went.
    size_trials_ : DataFrame
        Each `size` tried, its held-out `loss`, and the standard `error` of its difference from the best.
        Defined only for `k="auto"`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).standard_normal((500, 40))
    >>> selector = LAFSSelector(k=2, random_state=0).fit(X, X[:, 3] * X[:, 7] > 0)
    >>> selector.get_support(indices=True)
    array([3, 7])
    >>> selector.interactions_[0].columns
    (3, 7)
    """

    steps: int = Settings.steps
    entropy_weight: float = Settings.entropy
    device: str = "auto"

    _parameter_checks: ClassVar[dict[str, Check]] = {
        **RankingSelector._parameter_checks,
        "steps": check_count,
        "entropy_weight": partial(check_non_negative, below=MAX_ENTROPY_WEIGHT),
        "device": one_of("auto", "cpu", "cuda"),
    }

    _settings = Settings()  # the ablation benchmark replaces this

    def _eliminate(self, problem: Problem) -> Elimination:
        settings = replace(self._settings, steps=int(self.steps), entropy=float(self.entropy_weight))
        if self.k == "auto":
            problem = replace(problem, k=1)  # k only widens the shortlist
        with torch_threads(problem.threads):
            return eliminate(problem, choose_device(self.device), settings)

    def _rank(self, problem: Problem) -> Ranking:
        result = self._eliminate(problem)
        self.elimination_path_ = result.steps
        self.history_ = pd.DataFrame(result.history, columns=Progress._fields)
        self.interactions_ = result.interactions
        self.scan_coverage_ = pd.DataFrame(result.coverage, columns=Coverage._fields)
        self.__dict__.pop("size_trials_", None)
        return result.ranking

    def _choose_k(self, problem: Problem, ranking: Ranking) -> int:
        def rank(part: Problem) -> np.ndarray:
            order = self._eliminate(part).ranking.order
            return order[np.argsort(~problem.forced[order], kind="stable")]

        with torch_threads(problem.threads):
            size, trials = choose_size(problem, rank)
        self.size_trials_ = pd.DataFrame(trials)
        if size == 0:
            warnings.warn(
                "There is no signal: no set of columns predicts the target better than chance on held-out "
                "rows, so none is kept. Check the target, or give k as a number.",
                stacklevel=3,
            )
        return size
