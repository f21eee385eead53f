"""Whether out-of-fold predictions know anything about the target, whatever the metric.

The statistic is the rank correlation between predictions and target within each test fold, as a z-score.
For two classes that is the z-score of the AUC. In time order, two series that wander correlate by luck, so
the variance allows for that, and the correlation of their changes is a second statistic.
"""

from collections.abc import Sequence

import numpy as np
from scipy.fft import dct
from scipy.stats import norm, rankdata

from ..data.responses import Cox
from ..data.target import Target
from ..data.time_order import in_time_order
from ..engine.discovery.drift import local_deviations
from .results import Fold

FALSE_ALARM_RATE = 0.05
EARLY_FALSE_ALARM_RATE = 0.005  # for a look before the last fold, so that several looks add little
# Each row is tested in one fold and trains the models of the others, so folds err in the same direction.
# That can raise the variance of z by a factor of up to 2 (Bengio and Grandvalet, 2004).
_FOLD_DEPENDENCE = np.sqrt(2)
_N_DRAWS = 2000


def beats_chance(
    target: Target,
    folds: Sequence[Fold],
    predictions: Sequence[Sequence[np.ndarray]],
    units: np.ndarray,
    order: np.ndarray | None = None,
    is_early: bool = False,
) -> bool:
    """Whether the best of the candidates clearly beats chance, allowing for their number.

    `predictions` has each candidate's predictions for each fold. The folds are those of one repeat, and
    rows with one value in `units` (n,) are not independent. `order` (n,) has the rows' times.
    """
    n_statistics = 1 if order is None else 2
    agreement = np.zeros((len(predictions), n_statistics, len(target)))
    variances = np.zeros((len(predictions), n_statistics))
    for index, fold in enumerate(folds):
        sequence = np.arange(len(fold.test)) if order is None else in_time_order(order[fold.test])
        rows = fold.test[sequence]
        levels = _centred_outcomes(target.take(rows))
        changes = local_deviations(levels.T).T
        for candidate, by_fold in enumerate(predictions):
            ranks = _centred_ranks(by_fold[index][sequence])
            for statistic, outcomes in enumerate([levels, changes][:n_statistics]):
                agreement[candidate, statistic, rows] = (ranks * outcomes).sum(axis=1)
                variance = _variance_if_shuffled(ranks, outcomes)
                if order is not None:
                    variance = max(variance if outcomes is levels else 0, _variance_in_time(ranks, outcomes))
                variances[candidate, statistic] += variance
    varies = variances > 0
    if not varies.any():
        return False
    agreement = agreement[varies]
    design_effects = np.array([_design_effect(by_row, units) for by_row in agreement])
    z = agreement.sum(axis=1) / np.sqrt(variances[varies] * design_effects)
    # Forward in time, no tested row trains the model of an earlier fold.
    rate = EARLY_FALSE_ALARM_RATE if is_early else FALSE_ALARM_RATE
    limit = norm.isf(rate) * (_FOLD_DEPENDENCE if order is None else 1)
    return bool(z.max() > limit + _gain_by_luck(agreement))


def _variance_if_shuffled(ranks: np.ndarray, outcomes: np.ndarray) -> float:
    """The exact variance of the sum of products, over all orders of the outcomes."""
    return np.sum((ranks.T @ ranks) * (outcomes.T @ outcomes)) / max(1, len(ranks) - 1)


def _variance_in_time(ranks: np.ndarray, outcomes: np.ndarray) -> float:
    """The same over all signs of the outcomes' cosine waves, which keep their dependence in time."""
    by_wave = (dct(ranks, axis=0, norm="ortho") * dct(outcomes, axis=0, norm="ortho")).sum(axis=1)
    return float(by_wave @ by_wave)


def _centred_outcomes(target: Target) -> np.ndarray:
    """(n, C) class indicators, or (n, 1) ranks of the response or martingale residuals."""
    if target.task == "classification":
        outcomes = (target.values[:, None] == np.arange(target.n_classes)).astype(float)
    elif target.task == "survival":
        outcomes = Cox(target, np.ones(len(target))).martingale_residuals()[:, None]
    else:
        outcomes = rankdata(target.values)[:, None] / len(target)
    return outcomes - outcomes.mean(axis=0)


def _centred_ranks(predictions: np.ndarray) -> np.ndarray:
    ranks = rankdata(predictions.reshape(len(predictions), -1), axis=0) / len(predictions)
    return ranks - ranks.mean(axis=0)


def _design_effect(by_row: np.ndarray, units: np.ndarray) -> float:
    """By what factor dependence within units raises the variance of the rows' sum."""
    centred = by_row - by_row.mean()
    if not centred.any():
        return 1.0
    return max(1.0, np.sum(np.bincount(units, centred) ** 2) / np.sum(centred**2))


def _gain_by_luck(agreement: np.ndarray) -> float:
    """What picking the best of these correlated statistics adds to z, on average."""
    norms = np.linalg.norm(agreement, axis=1, keepdims=True)
    directions = agreement / np.where(norms > 0, norms, 1)
    rng = np.random.default_rng(0)
    draws = rng.multivariate_normal(np.zeros(len(agreement)), directions @ directions.T, _N_DRAWS)
    return max(0.0, draws.max(axis=1).mean())
