"""Random selection: the baseline that any method must beat."""

import numpy as np

from ..data.problem import Problem, Ranking
from .base import RankingSelector, by_score
from .docstrings import fill_docstring


@fill_docstring
class RandomSelector(RankingSelector):
    """Select columns at random. This is the method `random`.

    Parameters
    ----------
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> RandomSelector(k=2, random_state=0).fit(np.eye(4), [0, 0, 1, 1]).transform(np.eye(4)).shape
    (4, 2)
    """

    def _rank(self, problem: Problem) -> Ranking:
        rng = np.random.default_rng(problem.seed)
        return by_score(rng.random(len(problem.forced)))
