"""Selection by each column's own mutual information with the target."""

import numpy as np
from joblib import parallel_config
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from ..data.problem import Problem, Ranking
from ..data.responses import response
from .base import RankingSelector, by_score
from .docstrings import fill_docstring
from .information import DiscreteTable, bin_count, dense_chunks, mutual_information

N_NEIGHBOURS = 3
MAX_MODE_SHARE = 0.75  # a column with more of its values in one bin is counted


@fill_docstring
class MutualInformationSelector(RankingSelector):
    """Select columns by their own mutual information with the target. This is the method `mi`.

    Continuous columns get scikit-learn's nearest-neighbour estimate, and discrete ones are counted.
    The neighbour estimate takes no weights, so with weights all columns are binned and counted.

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
    >>> MutualInformationSelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    def _rank(self, problem: Problem) -> Ranking:
        bins = bin_count(len(problem.target))
        table = DiscreteTable(problem, bins)
        scores = table.relevance()
        if problem.weights is None:
            continuous = (
                (table.distinct > bins) & ~problem.categorical & ~_mostly_one_value(table.codes, bins)
            )
            for chunk, columns in dense_chunks(problem.values):
                chosen = continuous[chunk]
                scores[chunk][chosen] = _neighbour_estimate(columns[chosen], table.labels, problem)
        return by_score(scores)


def _mostly_one_value(codes: np.ndarray, bins: int) -> np.ndarray:
    """Return a mask of columns such as word counts, whose nearest neighbours are nearly all ties."""
    commonest = np.max([(codes == level).sum(axis=1) for level in range(1, bins + 1)], axis=0)
    return commonest > MAX_MODE_SHARE * (codes > 0).sum(axis=1)


def _neighbour_estimate(columns: np.ndarray, labels: np.ndarray, problem: Problem) -> np.ndarray:
    """Return the information in each column's missingness, plus that in the values that it has."""
    is_classification = problem.target.task == "classification"
    estimator = mutual_info_classif if is_classification else mutual_info_regression
    y = labels if is_classification else response(problem)

    def estimate(values: np.ndarray, y: np.ndarray) -> np.ndarray:
        if len(values) == 0 or len(y) <= N_NEIGHBOURS or (is_classification and np.bincount(y).max() < 2):
            return np.zeros(len(values))
        with parallel_config(backend="threading"):
            return estimator(
                values.T.astype(float),
                y,
                discrete_features=False,
                n_neighbors=N_NEIGHBOURS,
                random_state=problem.seed,
                n_jobs=problem.threads,
            )

    present = ~np.isnan(columns)
    complete = present.all(axis=1)
    scores = mutual_information(present.astype(np.uint8), labels)
    scores[complete] = estimate(columns[complete], y)
    for column in np.flatnonzero(~complete):
        rows = present[column]
        information = estimate(columns[column, rows][None], y[rows])[0]
        scores[column] += rows.mean() * information
    return scores
