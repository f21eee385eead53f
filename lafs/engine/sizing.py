"""Choose k: the smallest size that loses nothing measurable on held-out rows.

The columns are ranked anew in each fold, so no held-out row has a say in the subset that it judges.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from ..data.problem import Problem
from ..data.responses import weights_of
from .losses import make_loss
from .rows import strata_of, take_rows, thin_rows

FOLDS, MOST_ROWS, MOST_COLUMNS = 5, 20_000, 512
MEASURABLE = 2  # standard errors
PATIENCE = 4  # the search ends at this many times the best size so far
ROUNDS = (3, 10, 30, 100)  # each size is judged at its best, so that overfitting does not count against it
TREES = {"eta": 0.2, "subsample": 0.7, "max_bin": 64, "max_delta_step": 2}


class Trial(NamedTuple):
    """The mean held-out loss of the best `size` columns, and the standard error of its gap to the best."""

    size: int
    loss: float
    error: float


def sizes_to_try(least: int, most: int) -> Iterator[int]:
    """`least` and then sizes that step up by a quarter of what has been added to it."""
    size = least
    while size < most:
        yield size
        size += max(1, (size - least) // 4)
    yield most


def held_out_losses(problem: Problem, test: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(ROUNDS, rows of the mask `test`) losses of XGBoost, trained on the other rows."""
    import xgboost

    target, weights = problem.target, weights_of(problem)
    loss, rows = make_loss(target, weights, torch.device("cpu")), torch.tensor(np.flatnonzero(test))
    start = np.tile(loss.start.numpy(), (len(target), 1))
    if not len(columns):
        margins = [start[test]] * len(ROUNDS)
    else:
        table = problem.values[:, columns]
        values = table if isinstance(table, np.ndarray) else table.toarray()
        labels, objective = loss.for_xgboost()
        kinds = ["c" if categorical else "q" for categorical in problem.categorical[columns]]
        train, held_out = (
            xgboost.DMatrix(
                values[part],
                labels[part],
                weight=weights[part],
                base_margin=start[part],
                feature_types=kinds,
                nthread=problem.threads,
            )
            for part in (~test, test)
        )
        params = TREES | objective | {"seed": problem.seed, "nthread": problem.threads}
        trees = xgboost.train(params, train, max(ROUNDS))
        margins = [trees.predict(held_out, output_margin=True, iteration_range=(0, end)) for end in ROUNDS]
    return loss.per_row(torch.tensor(np.reshape(margins, (len(ROUNDS), len(rows), -1))).mT, rows).numpy()


def choose_size(problem: Problem, rank: Callable[[Problem], np.ndarray]) -> tuple[int, list[Trial]]:
    """The size, which is that of the forced columns if no other adds anything, and the sizes tried."""
    rng = np.random.default_rng(problem.seed)
    problem = thin_rows(problem, MOST_ROWS, rng)
    (n, d), weights, forced = problem.values.shape, weights_of(problem), int(problem.forced.sum())
    fold = np.argsort(np.lexsort((rng.random(int(n)), strata_of(problem.target)))) % FOLDS
    tests = [fold == number for number in np.unique(fold)]
    orders = [rank(take_rows(problem, np.flatnonzero(~test))) for test in tests]

    losses: dict[int, np.ndarray] = {}  # (n,) for each size
    for size in sizes_to_try(forced, min(d, forced + MOST_COLUMNS)):
        by_rounds = np.empty((len(ROUNDS), n))
        for test, order in zip(tests, orders, strict=True):
            columns = order[np.isin(problem.groups[order], problem.groups[order[:size]])]
            by_rounds[:, test] = weights[test] * held_out_losses(problem, test, columns)
        losses[size] = by_rounds[by_rounds.sum(1).argmin()]
        best = min(losses, key=lambda tried: losses[tried].sum())
        if size - forced >= PATIENCE * max(best - forced, PATIENCE):
            break
    trials = [
        Trial(size, float(by_row.mean()), float(np.std(by_row - losses[best]) / np.sqrt(n - 1)))
        for size, by_row in losses.items()
    ]
    least = losses[best].mean()
    return next(trial.size for trial in trials if trial.loss <= least + MEASURABLE * trial.error), trials
