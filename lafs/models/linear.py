"""The `linear` model: logistic, ridge or Cox regression with an L2 penalty."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from ..data.target import Target
from ..errors import InputError, suggest
from .encoding import Encoding
from .inner_folds import InnerFolds
from .losses import Loss, standardised
from .scorers import LinearScorer
from .transforms import CategoryTables, Link, Scaler, category_slots

ALPHAS = (1e4, 1e3, 100.0, 10.0, 1.0, 0.1, 0.01)
CLIP_LIMIT = 10.0
FOLDS = 3
MAX_SEARCH_ROWS = 100_000  # With more, the penalty hardly matters, and one split chooses it.
MAX_ITERATIONS = 500
SEARCH_TOLERANCE = 1e-6
FINAL_TOLERANCE = 1e-11


def parse_alpha(params: Mapping[str, Any]) -> float | None:
    """Return the penalty that the user set as `alpha` or as its inverse `C`, if any."""
    for name, value in params.items():
        if name not in ("alpha", "C"):
            raise InputError(f"The linear model has no parameter {name!r}. {suggest(name, ['alpha', 'C'])}")
        if not isinstance(value, Real) or isinstance(value, bool) or not 0 < float(value) < np.inf:
            raise InputError(f"{name} must be a positive number, not {value!r}.")
    if len(params) > 1:
        raise InputError("C is 1 / alpha. Set only one of them.")
    return 1 / params["C"] if "C" in params else params.get("alpha")


def fit_linear(
    matrix: np.ndarray,
    encoding: Encoding,
    target: Target,
    weights: np.ndarray,
    folds: InnerFolds,
    alpha: float | None,
) -> LinearScorer:
    """Minimise the summed loss plus alpha / 2 times the squared coefficients."""
    target, mean, deviation = standardised(target)
    loss = Loss(target, weights)
    category_counts = encoding.category_counts
    numbers = np.delete(matrix, list(category_counts), axis=1)
    scaler = Scaler.learn(numbers, CLIP_LIMIT)
    blocks = [scaler.transform(numbers)]
    blocks += [_one_hot(matrix[:, position], count) for position, count in category_counts.items()]
    design = sparse.hstack(blocks, format="csr") if category_counts else blocks[0]
    if alpha is None:
        alpha = _choose_alpha(design, loss, folds)
    solution = _solve(design, loss, alpha, None, FINAL_TOLERANCE)
    ends = np.cumsum([block.shape[1] for block in blocks])
    coefficients, *effects, intercept = np.split(solution, ends)
    link = Link(target.task, deviation, deviation * intercept[0] + mean)
    return LinearScorer(
        scaler, coefficients, CategoryTables(list(category_counts), effects), link, float(alpha)
    )


def _one_hot(codes: np.ndarray, count: int) -> sparse.csr_array:
    """The last column stands for a missing category."""
    return sparse.eye_array(count + 1, format="csr")[category_slots(codes, count)]


def _choose_alpha(design: Any, loss: Loss, folds: InnerFolds) -> float:
    """Weaken the penalty until the validation loss rises above the best so far."""
    splits = folds.splits(FOLDS, single=design.shape[0] > MAX_SEARCH_ROWS)
    parts = [(design[split.train], loss.take(split.train), design[split.validation]) for split in splits]
    held_out = loss.take(np.concatenate([split.validation for split in splits]))
    solutions: list[Any] = [None] * len(splits)
    losses: dict[float, float] = {}
    for alpha in ALPHAS:
        margins = []
        for number, (training, training_loss, validation) in enumerate(parts):
            solutions[number] = _solve(training, training_loss, alpha, solutions[number], SEARCH_TOLERANCE)
            margins.append(_margins(validation, solutions[number]))
        losses[alpha] = held_out.value(np.concatenate(margins))
        if losses[alpha] > min(losses.values()):
            break
    return min(losses, key=losses.__getitem__)


def _margins(design: Any, solution: np.ndarray) -> np.ndarray:
    return design @ solution[:-1] + solution[-1]


def _solve(design: Any, loss: Loss, alpha: float, start: np.ndarray | None, tolerance: float) -> np.ndarray:
    """Return (columns + 1, outputs) coefficients, of which the last row is the intercept."""
    if start is None:
        start = np.vstack([np.zeros((design.shape[1], loss.outputs)), loss.constant])
    transposed = design.T
    # L-BFGS needs far fewer steps when each coefficient's curvature is about 1.
    curvatures = loss.weights * max(float(np.mean(loss.residuals**2)), 1e-3)
    scales = np.append(transposed**2 @ curvatures + alpha, curvatures.sum())[:, None] ** -0.5

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        solution = scales * flat.reshape(-1, loss.outputs)
        coefficients = solution[:-1]
        margins = _margins(design, solution)
        slopes = loss.gradient(margins)
        gradient = np.vstack([transposed @ slopes + alpha * coefficients, slopes.sum(axis=0)])
        return loss.value(margins) + alpha / 2 * (coefficients**2).sum(), (scales * gradient).ravel()

    options = {"maxiter": MAX_ITERATIONS, "ftol": tolerance}
    result = minimize(objective, (start / scales).ravel(), jac=True, method="L-BFGS-B", options=options)
    return scales * result.x.reshape(-1, loss.outputs)
