"""A target as numbers, for the methods that fit or correlate."""

import numpy as np

from .problem import Problem
from .target import Target


def weights_of(problem: Problem) -> np.ndarray:
    return np.ones(len(problem.target)) if problem.weights is None else problem.weights


class Cox:
    """The weighted Cox partial likelihood, with Breslow's handling of ties."""

    def __init__(self, target: Target, weights: np.ndarray) -> None:
        self.events, self.weights = np.asarray(target.event, float), weights
        self._times = np.unique(target.values, return_inverse=True)[1]
        self._deaths = np.bincount(self._times, weights * self.events)

    def expected_events(self, risks: np.ndarray) -> np.ndarray:
        """(n,) under these log hazards. Less `events` and times `weights`, it is the loss's gradient."""
        hazards = np.exp(np.maximum(risks.astype(float) - risks.max(), -200))
        at_risk = np.bincount(self._times, self.weights * hazards)[::-1].cumsum()[::-1]
        return hazards * np.cumsum(self._deaths / at_risk)[self._times]


def response(problem: Problem) -> np.ndarray:
    """(n,) the standardised regression target, or for survival the standardised martingale residuals."""
    values, weights = problem.target.values, weights_of(problem)
    if problem.target.task == "survival":
        cox = Cox(problem.target, weights)
        values = cox.events - cox.expected_events(np.zeros(len(values)))
    values = values / (np.abs(values).max() or 1)  # so that squares neither overflow nor vanish
    values = values - np.average(values, weights=weights)
    return values / (np.sqrt(np.average(values**2, weights=weights)) or 1)
