"""Rows in time order: two series that wander look related, so only their changes count as evidence."""

import numpy as np
from scipy.signal import lfilter

# The weights of the latest row in a moving average. At 0 nothing drifts, and at 1 it is a random walk.
SMOOTHING_WEIGHTS = (0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
MIN_AUTOCORRELATION = 0.5  # of a column that drifts


def without_drift(response: np.ndarray) -> np.ndarray:
    """Return the centred (n,) response less its local level, as generalised least squares would weigh it.

    The level is the moving average that predicts the next row best. Taking it off once forwards and once
    backwards makes any covariance with the result one between the two series' changes.
    """
    weight = best_smoothing_weight(response)
    if not weight:
        return response
    errors = _forecast_errors(response, weight)
    return lfilter([1, -1], [1, weight - 1], errors[::-1])[::-1]


def best_smoothing_weight(response: np.ndarray) -> float:
    """Return the weight at which a moving average best predicts the centred response, or 0 if none does."""
    squares = {weight: np.mean(_forecast_errors(response, weight) ** 2) for weight in SMOOTHING_WEIGHTS}
    squares[0.0] = np.mean(response**2)
    return min(squares, key=lambda weight: (squares[weight], weight))


def drifts(ranks: np.ndarray) -> np.ndarray:
    """Return a mask of the (d, n) series whose consecutive rows are much alike."""
    ranks = ranks.astype(np.float32)
    return np.mean(np.diff(ranks) ** 2, axis=1) < 2 * (1 - MIN_AUTOCORRELATION) * ranks.var(axis=1)


def local_deviations(values: np.ndarray) -> np.ndarray:
    """Return the (d, n) values less the mean of their two neighbours, and 0 at both ends."""
    return -np.diff(np.pad(values, ((0, 0), (1, 1)), mode="reflect", reflect_type="odd"), n=2) / 2


def _forecast_errors(response: np.ndarray, weight: float) -> np.ndarray:
    start = response[: int(1 / weight)].mean()
    return lfilter([1, -1], [1, weight - 1], response - start)
