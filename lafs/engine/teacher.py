"""A reference model on all groups, whose predictions are the target without most of its noise.

It is a weighted mean of a ridge regression and of boosted trees. The network then selects against a mix
of the target and these predictions, as in projection predictive selection (Piironen and Vehtari).

Shapes: n rows, s features, C outputs.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from .inputs import Inputs
from .objectives import PointwiseObjective
from .parallel import parallel_map
from .ridge import Fit, fit_ridge
from .settings import Settings
from .trees import boost, draw_features

MIN_MODEL_WEIGHT = 0.1  # added to each model's weight, before the weights are scaled to sum to 1
MIN_TREE_R2 = 0.01
MIN_SKILL = 1  # as a z-score on held-out rows; the teacher's say grows from here
FULL_SKILL = 3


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
    jobs = []
    for _ in range(n_repeats):
        shuffled = np.lexsort((rng.random(len(strata)), strata))
        halves = [np.sort(shuffled[::2]), np.sort(shuffled[1::2])]
        jobs += [(train, test, draw_features(len(levels), rng)) for train, test in (halves, halves[::-1])]
    fitted = np.zeros_like(objective.targets)
    held_out = np.zeros_like(objective.targets)
    gain = np.zeros(len(levels))
    results = parallel_map(lambda job: boost(levels, objective, weights, *job), jobs)
    for (_, test, _), boosted in zip(jobs, results, strict=True):
        fitted += boosted.predictions / len(jobs)
        held_out[:, test] += boosted.predictions[:, test] / n_repeats
        gain += boosted.gain
    return Fit(fitted, held_out), gain
