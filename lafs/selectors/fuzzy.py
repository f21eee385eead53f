"""FRF-FS: selection with a fuzzy random forest (Cadenas, Garrido and Martínez 2013)."""

import numpy as np

from ..data.problem import Problem, Ranking
from ..data.responses import weights_of
from .base import RankingSelector, by_order
from .fuzzy_forest import Rows, grow_forest
from .fuzzy_partitions import fuzzify

MAX_TREE_ROWS = 5000
FOLDS, TREES_PER_FOLD, MAX_TRIAL_ROWS = 3, 8, 1500
MAX_CANDIDATES, PATIENCE = 60, 12


class FuzzyForestSelector(RankingSelector):
    """Fuzzy partitions, a ranking by a fuzzy random forest, then forward selection along that ranking.

    The three stages are the authors'. Their details are a reconstruction. Classification only.
    """

    tasks = ("classification",)

    def _rank(self, problem: Problem) -> Ranking:
        rng = np.random.default_rng(problem.seed)
        rows = Rows(fuzzify(problem, rng), problem.target.values, weights_of(problem))
        n, d = problem.values.shape
        trees = int(np.clip(5 * np.sqrt(d), 100, 500))
        scores = np.zeros(d)
        for _ in range(0, trees, 20):
            sample = rows.take(rng.permutation(n)[:MAX_TREE_ROWS]) if n > MAX_TREE_ROWS else rows
            scores += _importances(sample, np.arange(d), 20, rng)
        ranked = np.lexsort((-scores, ~problem.forced))
        trial_rows = rows.take(rng.permutation(n)[:MAX_TRIAL_ROWS])
        kept = _select_forward(trial_rows, ranked, int(problem.forced.sum()), problem.seed)
        return by_order(np.concatenate([kept, ranked[~np.isin(ranked, kept)]]), scores)


def _importances(rows: Rows, columns: np.ndarray, trees: int, rng: np.random.Generator) -> np.ndarray:
    """(d,) the columns' gains, each tree counting by its accuracy on the rows that it did not draw."""
    n = len(rows.labels)
    draws = rng.multinomial(n, np.full(n, 1 / n), trees)
    forest = grow_forest(rows, columns, draws, rng)
    out_of_bag = (draws == 0) * rows.weights
    right = forest.votes.argmax(axis=2) == rows.labels
    return (right * out_of_bag).sum(axis=1) / np.maximum(out_of_bag.sum(axis=1), 1e-12) @ forest.gains


def _select_forward(rows: Rows, ranked: np.ndarray, n_forced: int, seed: int) -> np.ndarray:
    """Walk down the ranking and keep each column that raises the cross-validated accuracy."""
    n = len(rows.labels)
    fold = np.argsort(np.argsort(rows.labels, kind="stable")) % FOLDS
    held_out = fold == np.arange(FOLDS).repeat(TREES_PER_FOLD)[:, None]
    draws = np.random.default_rng(seed).poisson(1, held_out.shape) * ~held_out

    def accuracy(columns: list[int]) -> float:
        forest = grow_forest(rows, np.array(columns), draws, np.random.default_rng(seed))
        votes = (forest.votes * held_out[:, :, None]).sum(axis=0)
        return float((votes.argmax(axis=1) == rows.labels) @ rows.weights / n)

    kept = ranked[: max(1, n_forced)].tolist()
    best, refused = accuracy(kept), 0
    for column in ranked[len(kept) :][:MAX_CANDIDATES]:
        if (score := accuracy([*kept, column])) > best:
            kept, best, refused = [*kept, column], score, 0
        elif (refused := refused + 1) == PATIENCE:
            break
    return np.array(kept)
