"""Feature selection with annealing (Barbu, She, Ding and Gramajo 2017)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from ..data.problem import Problem, Ranking
from ..data.responses import Cox, response, weights_of
from .arguments import check_count, check_range
from .base import RankingSelector, by_order
from .design import build_design

RIDGE = 1e-3

# From the outputs (C, n): the loss's gradient for each row (C, n), and a bound on its curvature.
Derivatives = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | float]]


@dataclass(eq=False, repr=False, kw_only=True)
class FSASelector(RankingSelector):
    """Fits a linear model by gradient descent while dropping its smallest coefficients on a schedule.

    The schedule aims at k, so subsets are not nested: fit once for each size. `epochs` and `annealing`
    are the paper's N and mu. `RankingSelector` describes the other parameters.
    """

    nested = False

    epochs: int = 500
    annealing: float = 300

    def _rank(self, problem: Problem) -> Ranking:
        check_count("epochs", self.epochs)
        check_range("annealing", self.annealing, 0)
        design, d = build_design(problem), len(problem.forced)
        inputs, owner = design.inputs, design.owner
        shares = (weights_of(problem) / inputs.shape[1]).astype(np.float32)
        n_outputs, derivatives = _loss(problem)
        beta, bias = np.zeros((n_outputs, len(inputs)), np.float32), np.zeros((n_outputs, 1), np.float32)
        steepest = np.random.default_rng(0).standard_normal(len(inputs), np.float32)
        order, scores, active, shrunk = np.arange(d), np.zeros(d), d, True

        for epoch in range(1, self.epochs + 1):
            gradient, bound = derivatives(beta @ inputs + bias)
            gradient, curvature = (gradient * shares).astype(np.float32), (bound * shares).astype(np.float32)
            steepest, largest = _largest_curvature(inputs, curvature, steepest, rounds=5 if shrunk else 1)
            beta -= (gradient @ inputs.T + RIDGE * beta) / (largest + RIDGE)
            bias -= gradient.sum(axis=1, keepdims=True) / curvature.sum()

            left = max(columns_left(epoch, d, problem.k, self.epochs, self.annealing), problem.forced.sum())
            if (shrunk := left < active) or epoch == self.epochs:
                columns = order[:active]
                scores[columns] = np.sqrt(np.bincount(owner, (beta**2).sum(axis=0), d))[columns]
                order[:active] = columns[np.lexsort((-scores[columns], ~problem.forced[columns]))]
                active, stays = left, np.isin(owner, order[:left])
                inputs, owner, beta, steepest = inputs[stays], owner[stays], beta[:, stays], steepest[stays]
        return by_order(order, scores)


def columns_left(epoch: int, d: int, k: int, epochs: int, annealing: float) -> int:
    """The paper's M_e.

    >>> [columns_left(epoch, d=1000, k=10, epochs=500, annealing=300) for epoch in (1, 2, 10, 250)]
    [458, 298, 83, 10]
    """
    return k + int((d - k) * max(0, (epochs - 2 * epoch) / (2 * epoch * annealing + epochs)))


def _largest_curvature(
    inputs: np.ndarray, curvature: np.ndarray, direction: np.ndarray, rounds: int
) -> tuple[np.ndarray, float]:
    """Power iteration on the Hessian's bound. Its inverse is a step that is safe on any table."""
    direction = direction + np.float32(1e-6)  # its weight may have been on columns that are gone
    for _ in range(rounds):
        direction = inputs @ (curvature * (direction / (np.linalg.norm(direction) or 1) @ inputs))
    return direction, float(np.linalg.norm(direction))


def _loss(problem: Problem) -> tuple[int, Derivatives]:
    target = problem.target
    if target.task == "regression":
        y = response(problem)
        return 1, lambda outputs: (outputs - y, 1.0)
    if target.n_classes == 2:
        return 1, lambda outputs: (expit(outputs) - target.values, 0.25)
    if target.task == "classification":
        one_hot = target.values == np.arange(target.n_classes)[:, None]
        return target.n_classes, lambda outputs: (softmax(outputs, axis=0) - one_hot, 0.5)
    cox = Cox(target, weights_of(problem))

    def derivatives(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expected = cox.expected_events(outputs[0])
        return (expected - cox.events)[None], expected

    return 1, derivatives
