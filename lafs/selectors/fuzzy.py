"""FRF-FS: selection with a fuzzy random forest (Cadenas, Garrido and Martínez 2013)."""

import numpy as np

from ..data.problem import Problem, Ranking
from ..data.responses import weights_of
from .base import RankingSelector, by_order
from .docstrings import fill_docstring
from .fuzzy_forest import Rows, grow_forest
from .fuzzy_partitions import fuzzify

MAX_TREE_ROWS = 5000
MIN_TREES = 100
MAX_TREES = 500
TREES_PER_BATCH = 20

# Forward selection
N_FOLDS = 3
TREES_PER_FOLD = 8
MAX_FORWARD_ROWS = 1500
MAX_CANDIDATES = 60
PATIENCE = 12  # rejections in a row that end the search


@fill_docstring
class FuzzyForestSelector(RankingSelector):
    """Select columns with a fuzzy random forest. This is the method `frf-fs`, for classification only.

    It partitions each column into fuzzy sets, ranks the columns by a fuzzy random forest, and then runs
    forward selection along that ranking. The stages are the authors'; their details are a reconstruction.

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
    >>> FuzzyForestSelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    tasks = ("classification",)

    def _rank(self, problem: Problem) -> Ranking:
        rng = np.random.default_rng(problem.seed)
        rows = Rows(fuzzify(problem, rng), problem.target.values, weights_of(problem))
        n, d = problem.values.shape
        n_trees = int(np.clip(5 * np.sqrt(d), MIN_TREES, MAX_TREES))
        scores = np.zeros(d)
        for _ in range(0, n_trees, TREES_PER_BATCH):
            sample = rows.take(rng.permutation(n)[:MAX_TREE_ROWS]) if n > MAX_TREE_ROWS else rows
            scores += _importances(sample, np.arange(d), TREES_PER_BATCH, rng)
        ranked = np.lexsort((-scores, ~problem.forced))
        forward_rows = rows.take(rng.permutation(n)[:MAX_FORWARD_ROWS])
        kept = _select_forward(forward_rows, ranked, int(problem.forced.sum()), problem.seed)
        return by_order(np.concatenate([kept, ranked[~np.isin(ranked, kept)]]), scores)


def _importances(rows: Rows, columns: np.ndarray, n_trees: int, rng: np.random.Generator) -> np.ndarray:
    """Return (d,) information gains, summed over new trees that are weighted by out-of-bag accuracy."""
    n = len(rows.labels)
    bootstrap_counts = rng.multinomial(n, np.full(n, 1 / n), n_trees)
    forest = grow_forest(rows, columns, bootstrap_counts, rng)
    out_of_bag = (bootstrap_counts == 0) * rows.weights
    correct = forest.votes.argmax(axis=2) == rows.labels
    accuracy = (correct * out_of_bag).sum(axis=1) / np.maximum(out_of_bag.sum(axis=1), 1e-12)
    return accuracy @ forest.gains


def _select_forward(rows: Rows, ranked: np.ndarray, n_forced: int, seed: int) -> np.ndarray:
    """Walk down the ranking and keep each column that raises the cross-validated accuracy."""
    n = len(rows.labels)
    fold = np.argsort(np.argsort(rows.labels, kind="stable")) % N_FOLDS
    held_out = fold == np.arange(N_FOLDS).repeat(TREES_PER_FOLD)[:, None]
    bootstrap_counts = np.random.default_rng(seed).poisson(1, held_out.shape) * ~held_out

    def accuracy(columns: list[int]) -> float:
        forest = grow_forest(rows, np.array(columns), bootstrap_counts, np.random.default_rng(seed))
        votes = (forest.votes * held_out[:, :, None]).sum(axis=0)
        return float((votes.argmax(axis=1) == rows.labels) @ rows.weights / n)

    kept = ranked[: max(1, n_forced)].tolist()
    best_score = accuracy(kept)
    n_rejected = 0
    for column in ranked[len(kept) :][:MAX_CANDIDATES]:
        score = accuracy([*kept, column])
        if score > best_score:
            kept.append(column)
            best_score = score
            n_rejected = 0
        else:
            n_rejected += 1
        if n_rejected == PATIENCE:
            break
    return np.array(kept)
