"""Whether predictions can be taken at face value, whatever their ranking is worth."""

import numpy as np
from sklearn.isotonic import IsotonicRegression

from ..data.target import Target

_MIN_BIAS_Z = 3.5
_MAX_ODDS_RATIO = 1.35
_MAX_BIAS = 0.5  # in standard deviations of the errors
_SMALLEST_SHARE = 1e-6


def measure_miscalibration(target: Target, probabilities: np.ndarray, weights: np.ndarray | None) -> float:
    """The part of the Brier score that isotonic recalibration removes, over the score of the base rates."""
    removed = 0.0
    uncertainty = 0.0
    for code in np.unique(target.values):
        actual = (target.values == code).astype(float)
        stated = probabilities[:, code]
        recalibrated = IsotonicRegression(out_of_bounds="clip").fit(stated, actual, weights).predict(stated)
        removed += np.average((stated - actual) ** 2 - (recalibrated - actual) ** 2, weights=weights)
        share = np.average(actual, weights=weights)
        uncertainty += share * (1 - share)
    return float(removed / uncertainty) if uncertainty else 0.0


def is_biased(target: Target, predictions: np.ndarray, n_units: int) -> bool:
    """Whether the mean prediction clearly misses the mean response, or a class's share. Risks never do."""
    if target.task == "survival":
        return False
    if target.task == "regression":
        errors = predictions - target.values
        return bool(abs(errors.mean()) > errors.std() * max(_MAX_BIAS, _MIN_BIAS_Z / np.sqrt(n_units)))
    actual = np.bincount(target.values, minlength=target.n_classes) / len(target)
    expected = predictions.mean(axis=0)
    is_clear = np.abs(actual - expected) > _MIN_BIAS_Z * np.sqrt(expected * np.abs(1 - expected) / n_units)
    is_known = expected > 0  # The model never saw the other classes.
    return bool((is_known & is_clear & (odds_ratio(actual, expected) > _MAX_ODDS_RATIO)).any())


def odds_ratio(share: np.ndarray | float, other: np.ndarray | float) -> np.ndarray:
    """The larger odds over the smaller."""
    shares = np.clip([share, other], _SMALLEST_SHARE, 1 - _SMALLEST_SHARE)
    odds = shares / (1 - shares)
    return odds.max(axis=0) / odds.min(axis=0)
