"""Selection by chance: what any method must beat."""

import numpy as np

from ..data.problem import Problem, Ranking
from .base import RankingSelector, by_score


class RandomSelector(RankingSelector):
    """Ranks the columns at random."""

    def _rank(self, problem: Problem) -> Ranking:
        return by_score(np.random.default_rng(problem.seed).random(len(problem.forced)))
