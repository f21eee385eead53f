"""A reference model on all groups, whose predictions are the target without most of its noise.

It is a weighted mean of a ridge regression and of boosted trees. The network then selects against a mix
of the target and these predictions, as in projection predictive selection (Piironen and Vehtari).

Shapes: n rows, s features, p inputs, C outputs, L penalties.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import nnls

from .inputs import Inputs
from .objectives import PointwiseObjective
from .settings import Settings
from .trees import boost

PENALTIES = np.array([0.1, 0.3, 1, 3, 10, 30, 100], np.float32)  # as multiples of the number of inputs
MAX_RIDGE_INPUTS = 1000
MIN_CURVE_EVIDENCE = 6  # a squared z-score; weaker curves are left out of the ridge regression
MIN_MODEL_WEIGHT = 0.1  # added to each model's weight, before the weights are scaled to sum to 1
MIN_TREE_R2 = 0.01
MIN_SKILL = 1  # as a z-score on held-out rows; the teacher's say grows from here
FULL_SKILL = 3


class Fit(NamedTuple):
    fitted: np.ndarray  # (C, n)
    held_out: np.ndarray  # (C, n) each row's prediction by a model that was not fitted on it


class TeacherTargets(NamedTuple):
    targets: np.ndarray  # (C, n) denoised
    explained: np.ndarray  # (s,) the share of the target's variance that the trees explain by each feature
    influence: float  # from 0 to 1: how far the teacher is to be followed


def teach(
    levels: np.ndarray,
    inputs: Inputs,
    objective: PointwiseObjective,
    strata: np.ndarray,
    weights: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> TeacherTargets:
    """Fit the teacher. The noisier the target is on held-out rows, the more of it the teacher replaces."""
    targets = objective.targets
    mean = np.average(targets, axis=1, weights=weights, keepdims=True).astype(np.float32)
    root_weights = np.sqrt(weights).astype(np.float32)

    def deviations(predictions: np.ndarray) -> np.ndarray:
        return ((predictions - mean) * root_weights).ravel()

    def r2(predictions: np.ndarray) -> float:
        errors = deviations(predictions) - deviations(targets)
        return max(0, 1 - float(errors @ errors) / (float(np.square(deviations(targets)).sum()) + 1e-30))

    trees, gain = fit_trees(levels, objective, strata, weights, settings.tree_repeats, rng)
    centred = fit_ridge(inputs, targets - mean, weights)
    ridge = Fit(objective.clip(mean + centred.fitted), objective.clip(mean + centred.held_out))
    held_out = np.column_stack([deviations(trees.held_out), deviations(ridge.held_out)])
    shares = nnls(held_out, deviations(targets))[0] + MIN_MODEL_WEIGHT
    tree_share = float(shares[0] / shares.sum())
    fitted = tree_share * trees.fitted + (1 - tree_share) * ridge.fitted
    predicted = tree_share * trees.held_out + (1 - tree_share) * ridge.held_out

    # A teacher without skill would erase an effect that only the network can learn.
    agreement = deviations(predicted) * deviations(targets)
    skill = agreement.sum() / (np.linalg.norm(agreement) + 1e-30)
    influence = (1 - r2(predicted)) * float(np.interp(skill, (MIN_SKILL, FULL_SKILL), (0, 1)))
    mix = settings.denoising * influence
    explained = gain / (gain.sum() + 1e-30) * max(r2(trees.held_out), MIN_TREE_R2)
    return TeacherTargets(mix * fitted + (1 - mix) * targets, explained, influence)


def fit_trees(
    levels: np.ndarray,
    objective: PointwiseObjective,
    strata: np.ndarray,
    weights: np.ndarray,
    n_repeats: int,
    rng: np.random.Generator,
) -> tuple[Fit, np.ndarray]:
    """Boost on each half of the rows, `n_repeats` times over. Return the mean fit and the (s,) gains."""
    fitted = np.zeros_like(objective.targets)
    held_out = np.zeros_like(objective.targets)
    gain = np.zeros(len(levels))
    for _ in range(n_repeats):
        shuffled = np.lexsort((rng.random(len(strata)), strata))
        halves = [np.sort(shuffled[::2]), np.sort(shuffled[1::2])]
        for train, test in (halves, halves[::-1]):
            boosted = boost(levels, objective, weights, train, test, rng)
            fitted += boosted.predictions / (2 * n_repeats)
            held_out[:, test] += boosted.predictions[:, test] / n_repeats
            gain += boosted.gain
    return Fit(fitted, held_out), gain


def fit_ridge(inputs: Inputs, targets: np.ndarray, weights: np.ndarray) -> Fit:
    """Regress centred (C, n) targets on the inputs, with the penalty of least leave-one-out error."""
    root_weights = np.sqrt(weights).clip(1e-3).astype(np.float32)
    y = targets * root_weights
    x = inputs.values.take(_ridge_inputs(inputs, targets, weights), axis=1)
    x *= root_weights[:, None]
    n_rows, n_inputs = x.shape
    if n_inputs > n_rows:
        eigenvalues, axes = eigh(x @ x.T, driver="evd")
        eigenvalues = eigenvalues.clip(0)
    else:
        eigenvalues, rotation = eigh(x.T @ x, driver="evd")
        eigenvalues = eigenvalues.clip(1e-3)
        axes = x @ (rotation / np.sqrt(eigenvalues))
    shrinkage = eigenvalues / (eigenvalues + n_inputs * PENALTIES[:, None])  # (L, axes)
    coefficients = shrinkage[:, None] * (y @ axes)
    fitted = (coefficients.reshape(-1, len(eigenvalues)) @ axes.T).reshape(len(PENALTIES), *y.shape)
    leverage = shrinkage @ np.square(axes, out=axes).T + 1 / n_rows
    errors = (y - fitted) / (1 - leverage[:, None]).clip(1e-3)
    best = np.square(errors).sum((1, 2)).argmin()
    return Fit(fitted[best] / root_weights, (y - errors[best]) / root_weights)


def _ridge_inputs(inputs: Inputs, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the positions of the lines and products, and of the curves that show an effect."""
    weighted = (targets * weights).astype(np.float32)
    by_chance = np.outer(np.mean(weighted**2, axis=1), np.einsum("np,np->p", inputs.values, inputs.values))
    evidence = (np.square(weighted @ inputs.values) / (by_chance + 1e-30)).max(0)
    wanted = np.flatnonzero(~inputs.is_curved | (evidence > MIN_CURVE_EVIDENCE))
    return np.sort(wanted[np.argsort(-evidence[wanted], kind="stable")[:MAX_RIDGE_INPUTS]])
