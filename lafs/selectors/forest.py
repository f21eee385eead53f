"""Selection by a random forest's importances."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from ..data.problem import Problem, Ranking
from ..data.responses import response
from .base import RankingSelector, by_score
from .design import build_design
from .docstrings import fill_docstring

N_TREES = 100
# Breiman's settings for regression. A table too small for such leaves gets smaller ones.
REGRESSION_COLUMN_SHARE = 1 / 3
REGRESSION_LEAF_ROWS = 5
MIN_REGRESSION_LEAVES = 8


@fill_docstring
class ForestSelector(RankingSelector):
    """Select columns by their mean decrease in impurity in a random forest. This is the method `forest`.

    Parameters
    ----------
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> ForestSelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    def _rank(self, problem: Problem) -> Ranking:
        settings = {"n_estimators": N_TREES, "random_state": problem.seed, "n_jobs": problem.threads}
        if problem.target.task == "classification":
            forest = RandomForestClassifier(**settings)
            y = problem.target.values
        else:
            leaf_rows = int(np.clip(len(problem.target) // MIN_REGRESSION_LEAVES, 1, REGRESSION_LEAF_ROWS))
            forest = RandomForestRegressor(
                max_features=REGRESSION_COLUMN_SHARE, min_samples_leaf=leaf_rows, **settings
            )
            y = response(problem)
        design = build_design(problem)
        forest.fit(design.inputs.T, y, sample_weight=problem.weights)
        return by_score(np.bincount(design.owner, forest.feature_importances_))
