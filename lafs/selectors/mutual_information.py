"""Selection by each column's own mutual information with the target."""

import numpy as np
from joblib import parallel_config
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from ..data.problem import Problem, Ranking
from ..data.responses import response
from .base import RankingSelector, by_score
from .information import DiscreteTable, bin_count, dense_chunks, mutual_information

NEIGHBOURS = 3


class MutualInformationSelector(RankingSelector):
    """Ranks the columns by mutual information with the target, one at a time.

    Continuous columns get scikit-learn's nearest-neighbour estimate and discrete ones are counted.
    The neighbour estimate takes no weights, so with weights all columns are binned and counted.
    """

    def _rank(self, problem: Problem) -> Ranking:
        bins = bin_count(len(problem.target))
        table = DiscreteTable(problem, bins)
        scores = table.relevance()
        if problem.weights is None:
            continuous = (
                (table.distinct > bins) & ~problem.categorical & ~_mostly_one_value(table.codes, bins)
            )
            for at, columns in dense_chunks(problem.values):
                chosen = continuous[at]
                scores[at][chosen] = _from_neighbours(columns[chosen], table.labels, problem)
        return by_score(scores)


def _mostly_one_value(codes: np.ndarray, bins: int) -> np.ndarray:
    """Word counts and the like, whose nearest neighbours are nearly all ties."""
    commonest = np.max([(codes == level).sum(axis=1) for level in range(1, bins + 1)], axis=0)
    return commonest > 0.75 * (codes > 0).sum(axis=1)


def _from_neighbours(columns: np.ndarray, labels: np.ndarray, problem: Problem) -> np.ndarray:
    """What a column's gaps say about the target, plus what its values say where it has them."""
    by_class = problem.target.task == "classification"
    estimator, y = (mutual_info_classif, labels) if by_class else (mutual_info_regression, response(problem))

    def estimate(values: np.ndarray, y: np.ndarray) -> np.ndarray:
        if len(values) == 0 or len(y) <= NEIGHBOURS or (by_class and np.bincount(y).max() < 2):
            return np.zeros(len(values))
        with parallel_config(backend="threading"):
            return estimator(
                values.T.astype(float),
                y,
                discrete_features=False,
                n_neighbors=NEIGHBOURS,
                random_state=problem.seed,
                n_jobs=problem.threads,
            )

    present = ~np.isnan(columns)
    complete = present.all(axis=1)
    scores = mutual_information(present.astype(np.uint8), labels)
    scores[complete] = estimate(columns[complete], y)
    for column in np.flatnonzero(~complete):
        rows = present[column]
        scores[column] += rows.mean() * estimate(columns[column, rows][None], y[rows])[0]
    return scores
