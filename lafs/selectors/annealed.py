"""The `lafs` method: the annealed engine as a scikit-learn selector."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..data.problem import Problem, Ranking
from ..engine.annealing import Progress
from ..engine.device import choose_device, torch_threads
from ..engine.elimination import Elimination, eliminate
from ..engine.scan import Coverage
from ..engine.settings import Settings
from ..engine.sizing import choose_size
from .arguments import check_count, check_range
from .base import RankingSelector


@dataclass(eq=False, repr=False, kw_only=True)
class LAFSSelector(RankingSelector):
    """Learns attention over the columns in one differentiable fit, dropping the weakest as it goes.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).standard_normal((500, 40))
    >>> selector = LAFSSelector(k=2, random_state=0).fit(X, X[:, 3] * X[:, 7] > 0)
    >>> selector.get_support(indices=True).tolist(), selector.interactions_[0].columns
    ([3, 7], (3, 7))

    Parameters
    ----------
    k : how many columns to keep. "auto" is the smallest size that loses nothing measurable on
        held-out rows; where the columns predict nothing, it warns and keeps none.
    steps : optimiser steps, for up to 1,000 rows. Larger tables get up to four times as many.
    entropy_weight : how strongly the attention is pushed towards few columns.
    device : "auto", "cpu" or "cuda".
    The others are those of `RankingSelector`.

    Attributes
    ----------
    elimination_path_ : (d,) the step at which each column was dropped; 0 if it never entered the network.
    history_ : a frame of `step`, `units` (columns or groups) left, training `loss` and attention `entropy`.
    interactions_ : (columns, z) pairs, strongest first: positions of columns that act through a product.
    scan_coverage_ : a frame of how far the search for products of each `order` went.
    size_trials_ : for k="auto", a frame of `size`, held-out `loss` and the `error` of its gap to the best.
    """

    steps: int = Settings.steps
    entropy_weight: float = Settings.entropy
    device: str = "auto"

    _settings = Settings()

    def _eliminate(self, problem: Problem) -> Elimination:
        check_count("steps", self.steps)
        check_range("entropy_weight", self.entropy_weight, 0, 1000)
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
