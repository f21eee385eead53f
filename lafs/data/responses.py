"""A target as numbers, for the methods that fit or correlate."""

import numpy as np

from .problem import Problem
from .target import Target

MIN_LOG_HAZARD = -200  # relative to the largest; keeps every risk set's sum above zero


def weights_of(problem: Problem) -> np.ndarray:
    """Return the (n,) row weights, which are all 1 if the problem has none."""
    return np.ones(len(problem.target)) if problem.weights is None else problem.weights


class Cox:
    """The weighted Cox partial likelihood over all rows, with Breslow's rule for ties.

    The methods that train on batches in torch use `lafs.engine.losses.CoxLikelihood`.
    """

    def __init__(self, target: Target, weights: np.ndarray) -> None:
        self.events = np.asarray(target.event, float)
        self.weights = weights
        self._time_ranks = np.unique(target.values, return_inverse=True)[1]
        self._events_by_time = np.bincount(self._time_ranks, weights * self.events)

    def expected_events(self, log_hazards: np.ndarray) -> np.ndarray:
        """Return (n,) cumulative hazards: how many events each row should have had by its time."""
        hazards, risk_set_sums = self._risk_sets(log_hazards)
        baseline = np.cumsum(self._events_by_time / risk_set_sums)
        return hazards * baseline[self._time_ranks]

    def log_at_risk(self, log_hazards: np.ndarray) -> np.ndarray:
        """Return (n,) the log of the summed hazards of the rows that last at least as long."""
        _, risk_set_sums = self._risk_sets(log_hazards)
        return np.log(risk_set_sums)[self._time_ranks] + log_hazards.max()

    def derivatives(self, log_hazards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the loss's (n,) gradient and an (n,) bound on its Hessian, both per unit of row weight."""
        expected = self.expected_events(log_hazards)
        return expected - self.events, expected

    def martingale_residuals(self) -> np.ndarray:
        """Return (n,) observed less expected events, under a model with no columns."""
        return self.events - self.expected_events(np.zeros(len(self.events)))

    def _risk_sets(self, log_hazards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's hazard and each time's sum of those at risk, relative to the largest hazard."""
        hazards = np.exp(np.maximum(log_hazards.astype(float) - log_hazards.max(), MIN_LOG_HAZARD))
        return hazards, np.bincount(self._time_ranks, self.weights * hazards)[::-1].cumsum()[::-1]


def response(problem: Problem) -> np.ndarray:
    """Return the (n,) standardised regression target or, for survival, martingale residuals."""
    values = problem.target.values
    weights = weights_of(problem)
    if problem.target.task == "survival":
        values = Cox(problem.target, weights).martingale_residuals()
    values = values / (np.abs(values).max() or 1)  # so that squares neither overflow nor vanish
    values = values - np.average(values, weights=weights)
    return values / (np.sqrt(np.average(values**2, weights=weights)) or 1)
