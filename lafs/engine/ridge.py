"""The teacher's ridge regression on the network's inputs, with each row's leave-one-out prediction.

Shapes: n rows, p inputs, C outputs.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import spotrf, spotrs, strtri

from .inputs import Inputs, gram_matrix, take_inputs

PENALTIES = (0.1, 0.3, 1, 3, 10, 30, 100)  # as multiples of the number of inputs
FIRST_PENALTY = 0.3  # most tables end near it
MAX_INPUTS = 1000
MIN_CURVE_EVIDENCE = 6  # a squared z-score; weaker curves are left out
MIN_FREEDOM = 1e-3  # one less a row's leverage
N_PROBES = 16  # random vectors that estimate a trace (Hutchinson), which spares an inverse for each penalty


class Fit(NamedTuple):
    fitted: np.ndarray  # (C, n)
    held_out: np.ndarray  # (C, n) each row's prediction by a model that was not fitted on it


class _Solution(NamedTuple):
    factor: np.ndarray  # the lower Cholesky factor of the penalised Gram matrix
    residuals: np.ndarray  # (C, n)
    error: float  # by generalised cross-validation


def fit_ridge(inputs: Inputs, targets: np.ndarray, weights: np.ndarray) -> Fit:
    """Regress centred (C, n) targets on the inputs. Generalised cross-validation chooses the penalty."""
    root_weights = np.sqrt(weights).clip(1e-3).astype(np.float32)
    y = (targets * root_weights).astype(np.float32)
    x = take_inputs(inputs.values, _choose_inputs(inputs, targets, weights))
    x *= root_weights[:, None]
    n_rows, n_inputs = x.shape
    is_dual = n_inputs > n_rows
    gram = x @ x.T if is_dual else gram_matrix(x)
    probes = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (N_PROBES, len(gram)))
    right_sides = np.vstack([y if is_dual else y @ x, probes])

    @cache
    def solve(position: int) -> _Solution:
        penalty = n_inputs * PENALTIES[position]
        factor = _cholesky(gram, penalty)
        coefficients, probed = np.split(spotrs(factor, right_sides.T, lower=True)[0].T, [len(y)])
        residuals = penalty * coefficients if is_dual else y - coefficients @ x.T
        n_parameters = 1 + len(gram) - penalty * np.sum(probes * probed) / N_PROBES
        freedom = max(1 - n_parameters / n_rows, MIN_FREEDOM)
        return _Solution(factor, residuals, np.square(residuals).sum() / freedom**2)

    # A walk downhill needs a few Cholesky factors, which cost less than one eigendecomposition.
    best = PENALTIES.index(FIRST_PENALTY)
    for step in (-1, 1):
        while 0 <= best + step < len(PENALTIES) and solve(best + step).error < solve(best).error:
            best += step

    factor, residuals, _ = solve(best)
    root, _ = strtri(factor, lower=True, overwrite_c=True)  # root.T @ root is the inverse
    if is_dual:
        leverage = 1 - n_inputs * PENALTIES[best] * np.einsum("ij,ij->j", root, root)
    else:
        whitened = strmm(1, root, x.T, lower=True, overwrite_b=True)
        leverage = np.einsum("pn,pn->n", whitened, whitened)
    errors = residuals / (1 - leverage - 1 / n_rows).clip(MIN_FREEDOM)
    return Fit((y - residuals) / root_weights, (y - errors) / root_weights)


def _cholesky(gram: np.ndarray, penalty: float) -> np.ndarray:
    penalised = gram.copy().T  # symmetric, and now in LAPACK's order
    # The second term keeps the matrix positive definite where the penalty is lost in rounding.
    penalised[np.diag_indices(len(gram))] += penalty + 1e-5 * gram.diagonal()
    return spotrf(penalised, lower=True, overwrite_a=True)[0]


def _choose_inputs(inputs: Inputs, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the positions of the lines and products, and of the curves that show an effect."""
    weighted = (targets * weights).astype(np.float32)
    by_chance = np.outer(np.mean(weighted**2, axis=1), np.einsum("np,np->p", inputs.values, inputs.values))
    evidence = (np.square(weighted @ inputs.values) / (by_chance + 1e-30)).max(0)
    wanted = np.flatnonzero(~inputs.is_curved | (evidence > MIN_CURVE_EVIDENCE))
    return np.sort(wanted[np.argsort(-evidence[wanted], kind="stable")[:MAX_INPUTS]])
