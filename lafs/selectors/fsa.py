"""Feature selection with annealing (Barbu, She, Ding and Gramajo 2017)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax

from ..data.problem import Problem, Ranking
from ..data.responses import Cox, response, weights_of
from .base import RankingSelector, by_order
from .checks import Check, check_count, check_non_negative
from .design import build_design
from .docstrings import fill_docstring

L2_PENALTY = 1e-3
POWER_ITERATIONS = 5  # after columns were dropped; otherwise one is enough

# From the outputs (C, n): the loss's gradient for each row (C, n), and a bound on its curvature.
Derivatives = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | float]]


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class FSASelector(RankingSelector):
    """Select columns by feature selection with annealing. This is the method `fsa`.

    It fits a linear model by gradient descent, and drops the smallest coefficients on a schedule.
    The schedule aims at `k`, so the subsets are not nested: fit once for each size.

    Parameters
    ----------
    {shared_parameters}
    epochs : int, default=500
        Gradient steps on the whole table: the paper's N.
    annealing : float, default=300
        The paper's mu. Larger values drop columns sooner.

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> FSASelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    nested = False

    epochs: int = 500
    annealing: float = 300

    _parameter_checks: ClassVar[dict[str, Check]] = {
        **RankingSelector._parameter_checks,
        "epochs": check_count,
        "annealing": check_non_negative,
    }

    def _rank(self, problem: Problem) -> Ranking:
        n_rows, n_columns = problem.values.shape
        design = build_design(problem)
        inputs = design.inputs
        owner = design.owner
        weights = (weights_of(problem) / n_rows).astype(np.float32)
        n_outputs, derivatives = _make_loss(problem)
        coef = np.zeros((n_outputs, len(inputs)), np.float32)
        intercept = np.zeros((n_outputs, 1), np.float32)
        eigenvector = np.random.default_rng(0).standard_normal(len(inputs), np.float32)
        order = np.arange(n_columns)
        scores = np.zeros(n_columns)
        n_active = n_columns
        shrunk = True

        for epoch in range(1, self.epochs + 1):
            gradient, curvature = derivatives(coef @ inputs + intercept)
            gradient = (gradient * weights).astype(np.float32)
            curvature = (curvature * weights).astype(np.float32)
            n_iterations = POWER_ITERATIONS if shrunk else 1
            eigenvector, eigenvalue = _power_iteration(inputs, curvature, eigenvector, n_iterations)
            # The inverse of the largest eigenvalue is a step size that is safe on any table.
            coef -= (gradient @ inputs.T + L2_PENALTY * coef) / (eigenvalue + L2_PENALTY)
            intercept -= gradient.sum(axis=1, keepdims=True) / curvature.sum()

            scheduled = columns_left(epoch, n_columns, problem.k, self.epochs, self.annealing)
            n_left = max(scheduled, int(problem.forced.sum()))
            shrunk = n_left < n_active
            if shrunk or epoch == self.epochs:
                active = order[:n_active]
                norms = np.sqrt(np.bincount(owner, (coef**2).sum(axis=0), n_columns))
                scores[active] = norms[active]
                order[:n_active] = active[np.lexsort((-scores[active], ~problem.forced[active]))]
                n_active = n_left
                kept = np.isin(owner, order[:n_active])
                inputs = inputs[kept]
                owner = owner[kept]
                coef = coef[:, kept]
                eigenvector = eigenvector[kept]
        return by_order(order, scores)


def columns_left(epoch: int, d: int, k: int, epochs: int, annealing: float) -> int:
    """Return how many of d columns remain after an epoch: the paper's M_e.

    >>> [columns_left(epoch, d=1000, k=10, epochs=500, annealing=300) for epoch in (1, 2, 10, 250)]
    [458, 298, 83, 10]
    """
    return k + int((d - k) * max(0, (epochs - 2 * epoch) / (2 * epoch * annealing + epochs)))


def _power_iteration(
    inputs: np.ndarray, curvature: np.ndarray, vector: np.ndarray, n_iterations: int
) -> tuple[np.ndarray, float]:
    """Estimate the leading eigenvector and eigenvalue of the bound on the Hessian, starting at `vector`."""
    vector = vector + np.float32(1e-6)  # it is zero if all its weight was on dropped columns
    for _ in range(n_iterations):
        unit_vector = vector / (np.linalg.norm(vector) or 1)
        vector = inputs @ (curvature * (unit_vector @ inputs))
    return vector, float(np.linalg.norm(vector))


def _make_loss(problem: Problem) -> tuple[int, Derivatives]:
    """Return the model's number of outputs, and the derivatives of the task's loss."""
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
        gradient, curvature = cox.derivatives(outputs[0])
        return gradient[None], curvature

    return 1, derivatives
