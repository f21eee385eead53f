"""The loss of each task, as a function of (n, outputs) margins."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from ..data.responses import Cox
from ..data.target import Target
from .transforms import probabilities

PRIOR_COUNT = 0.5  # rows added to each class, so that none has a probability of zero


@dataclass(frozen=True)
class Loss:
    """Log loss, half the squared error, or Cox's partial likelihood, summed over weighted rows."""

    target: Target
    weights: np.ndarray  # (n,)

    def take(self, rows: np.ndarray) -> "Loss":
        return Loss(self.target.take(rows), self.weights[rows])

    @property
    def outputs(self) -> int:
        return self.target.n_classes if self.target.n_classes > 2 else 1

    @cached_property
    def labels(self) -> np.ndarray:
        """(n, outputs): the class indicators, the response or the event flag."""
        if self.outputs > 1:
            return np.eye(self.outputs)[self.target.values]
        values = self.target.values if self.target.event is None else self.target.event
        return values.astype(float)[:, None]

    @cached_property
    def constant(self) -> np.ndarray:
        """(outputs,) the margins of the best model without columns."""
        if self.target.task == "survival":
            return np.zeros(1)
        if self.target.task == "regression":
            return np.average(self.labels, axis=0, weights=self.weights)
        logits = np.log(np.bincount(self.target.values, self.weights, self.target.n_classes) + PRIOR_COUNT)
        return logits - logits.max() if self.outputs > 1 else logits[1:] - logits[0]

    @cached_property
    def residuals(self) -> np.ndarray:
        """(n, outputs): the labels less what the model without columns expects."""
        return self.labels - self.expected(np.tile(self.constant, (len(self.weights), 1)))

    @cached_property
    def variances(self) -> np.ndarray:
        """(outputs,) of the residuals. A copy computes those, so that a tall table's are not kept."""
        return np.average(replace(self).residuals ** 2, axis=0, weights=self.weights)

    @cached_property
    def _cox(self) -> Cox:
        return Cox(self.target, self.weights)

    def expected(self, margins: np.ndarray) -> np.ndarray:
        """Return (n, outputs): what the margins expect the labels to be."""
        if self.target.task == "survival":
            return self._cox.expected_events(margins[:, 0])[:, None]
        if self.target.task == "regression":
            return margins
        return probabilities(margins) if self.outputs > 1 else expit(margins)

    def gradient(self, margins: np.ndarray) -> np.ndarray:
        return self.weights[:, None] * (self.expected(margins) - self.labels)

    def value(self, margins: np.ndarray) -> float:
        if self.target.task == "regression":
            return float(self.weights @ (margins - self.labels)[:, 0] ** 2 / 2)
        if self.target.task == "survival":
            normalisers = self._cox.log_at_risk(margins[:, 0]) * self.labels[:, 0]
        elif self.outputs == 1:
            normalisers = np.logaddexp(0, margins[:, 0])
        else:
            largest = margins.max(axis=1)
            normalisers = largest + np.log(np.exp(margins - largest[:, None]).sum(axis=1))
        return float(self.weights @ (normalisers - (margins * self.labels).sum(axis=1)))


def standardised(target: Target) -> tuple[Target, float, float]:
    """Return the target with a response of mean 0 and variance 1, and that response's mean and deviation."""
    if target.task != "regression":
        return target, 0.0, 1.0
    largest = float(np.abs(target.values).max()) or 1.0  # so that squares neither overflow nor vanish
    mean = largest * float(np.mean(target.values / largest))
    deviation = largest * float(np.std(target.values / largest)) or 1.0
    return replace(target, values=(target.values - mean) / deviation), mean, deviation
