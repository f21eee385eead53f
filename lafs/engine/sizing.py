"""Choose k: the smallest size that loses nothing measurable on held-out rows.

The columns are ranked anew in each split, so no held-out row has a say in the subset that it judges.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..data.problem import Problem
from ..data.responses import weights_of
from ..errors import InputError
from .encoding import read_columns
from .objectives import make_objective
from .rows import take_rows, thin_rows

MAX_ROWS = 20_000
MAX_COLUMNS = 512
MIN_STANDARD_ERRORS = 2  # a smaller loss is not measurable
PATIENCE = 4  # the search ends at this many times the best size so far
ROUNDS = (3, 10, 30, 100)  # each size is judged at its best, so that overfitting does not count against it
TREES = {"eta": 0.2, "subsample": 0.7, "max_bin": 64, "max_delta_step": 2}


class SizeTrial(NamedTuple):
    """The mean held-out loss of the best `size` columns, and the standard error of its gap to the best."""

    size: int
    loss: float
    error: float


def choose_size(problem: Problem, rank: Callable[[Problem], np.ndarray]) -> tuple[int, list[SizeTrial]]:
    """Return the size, which is that of the forced columns if no other adds anything, and the sizes tried."""
    problem = thin_rows(problem, MAX_ROWS, np.random.default_rng(problem.seed))
    assert problem.splits is not None
    splits = problem.splits[np.all(problem.splits.any(axis=2), axis=1)]
    if not len(splits):
        raise InputError("No split of cv has both training and test rows in use. Give larger splits.")
    n_rows, n_columns = problem.values.shape
    n_forced = int(problem.forced.sum())
    n_tests = splits[:, 1].sum(0)  # a splitter may hold a row out never, or several times
    tested = n_tests > 0
    weights = weights_of(problem) / n_tests.clip(1)
    orders = [rank(take_rows(problem, np.flatnonzero(train))) for train, _ in splits]

    losses: dict[int, np.ndarray] = {}  # for each size, those of the tested rows
    for size in sizes_to_try(n_forced, min(n_columns, n_forced + MAX_COLUMNS)):
        by_rounds = np.zeros((len(ROUNDS), n_rows))
        for (train, test), order in zip(splits, orders, strict=True):
            columns = order[np.isin(problem.groups[order], problem.groups[order[:size]])]
            by_rounds[:, test] += weights[test] * held_out_losses(problem, train, test, columns)
        losses[size] = by_rounds[by_rounds.sum(1).argmin(), tested]
        best = min(losses, key=lambda tried: losses[tried].sum())
        if size - n_forced >= PATIENCE * max(best - n_forced, PATIENCE):
            break

    clusters = np.arange(n_rows) if problem.row_groups is None else problem.row_groups
    trials = [
        SizeTrial(size, float(by_row.mean()), standard_error(by_row - losses[best], clusters[tested]))
        for size, by_row in losses.items()
    ]
    lowest = losses[best].mean()
    return next(
        trial.size for trial in trials if trial.loss <= lowest + MIN_STANDARD_ERRORS * trial.error
    ), trials


def sizes_to_try(smallest: int, largest: int) -> Iterator[int]:
    """Yield `smallest`, and then sizes that step up by a quarter of what has been added to it."""
    size = smallest
    while size < largest:
        yield size
        size += max(1, (size - smallest) // 4)
    yield largest


def standard_error(values: np.ndarray, clusters: np.ndarray) -> float:
    """Return the standard error of the mean, where the rows of a cluster need not be independent."""
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], values - values.mean())
    return float(np.sqrt(sums @ sums * len(sums) / max(1, len(sums) - 1)) / len(values))


def held_out_losses(problem: Problem, train: np.ndarray, test: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return (ROUNDS, rows of the mask `test`) losses of XGBoost, trained on the rows of the mask `train`."""
    import xgboost

    weights = weights_of(problem)
    objective = make_objective(problem.target, weights)
    baseline = np.tile(objective.baseline, (len(weights), 1))
    if not len(columns):
        margins = [baseline[test]] * len(ROUNDS)
    else:
        values = read_columns(problem, columns).T
        labels, objective_params = objective.for_xgboost()
        feature_types = ["c" if categorical else "q" for categorical in problem.categorical[columns]]

        def to_matrix(rows: np.ndarray) -> xgboost.DMatrix:
            return xgboost.DMatrix(
                values[rows],
                labels[rows],
                weight=weights[rows],
                base_margin=baseline[rows],
                feature_types=feature_types,
                nthread=problem.threads,
            )

        params = TREES | objective_params | {"seed": problem.seed, "nthread": problem.threads}
        trees = xgboost.train(params, to_matrix(train), max(ROUNDS))
        held_out = to_matrix(test)
        margins = [trees.predict(held_out, output_margin=True, iteration_range=(0, end)) for end in ROUNDS]
    output = np.reshape(margins, (len(ROUNDS), test.sum(), -1)).transpose(0, 2, 1)
    return objective.losses(output, np.flatnonzero(test))
