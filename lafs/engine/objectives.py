"""The loss of each task and its gradient, in NumPy. `losses.py` has the same losses for autograd.

Shapes: n rows, B rows of a batch, E members, C outputs, R residuals.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.special import logit

from ..data.responses import Cox
from ..data.target import Target

MIN_LOG_RISK = -50  # relative to the largest; keeps every risk set's sum above zero
MIN_DOUBT = 1e-6
MIN_SHARE = 1e-12  # of a class


class Objective(ABC):
    residuals: np.ndarray  # (n, R) what a constant model leaves unexplained, at about unit variance
    baseline: np.ndarray  # (C,) the output of that model

    @abstractmethod
    def losses(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the (E, B) losses of an (E, C, B) output."""

    @abstractmethod
    def gradient(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the (E, C, B) gradient of the summed losses."""

    @abstractmethod
    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        """Return the labels and parameters under which XGBoost's margins are outputs for this loss."""

    def direction(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the (E, C, B) direction in which a change of the output matters to each row."""
        return np.ones_like(output)


class PointwiseObjective(Objective):
    """A loss that compares each row's prediction with its own target, which a teacher can replace."""

    targets: np.ndarray  # (C, n)

    @abstractmethod
    def predict(self, output: np.ndarray) -> np.ndarray:
        """Return the predictions of an (..., C, B) output, on the scale of the targets."""

    def gradient(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.predict(output) - self.targets.take(rows, axis=1)

    def curvature(self, predictions: np.ndarray) -> np.ndarray:
        """Return the loss's second derivative by each output."""
        return np.ones_like(predictions)

    def clip(self, predictions: np.ndarray) -> np.ndarray:
        """Return the nearest (C, n) predictions that are valid targets."""
        return predictions

    def with_targets(self, targets: np.ndarray) -> Self:
        changed = copy(self)
        changed.targets = np.ascontiguousarray(targets, np.float32)
        return changed


class Classification(PointwiseObjective):
    """The targets are class probabilities. Of two classes, only the second has an output."""

    def curvature(self, predictions: np.ndarray) -> np.ndarray:
        return predictions * (1 - predictions)

    def clip(self, predictions: np.ndarray) -> np.ndarray:
        clipped = predictions.clip(0, 1)
        return clipped if len(clipped) == 1 else clipped / (clipped.sum(0) + 1e-30)

    def rebalanced(self, weights: np.ndarray, power: float) -> tuple[Self, np.ndarray]:
        """Return an objective and (n,) weights under which a class counts by its share to the `-power`."""
        is_binary = len(self.targets) == 1
        mass = np.r_[1 - self.targets, self.targets] if is_binary else self.targets
        # A class that is only rare by its weight is meant to count little.
        shares = np.maximum(np.average(mass, axis=1, weights=weights), mass.mean(1)).clip(MIN_SHARE)
        mass = mass.clip(0) * shares[:, None] ** -power
        log_totals = np.log((mass @ weights / weights.sum()).clip(MIN_SHARE))
        changed = self.with_targets((mass / mass.sum(0))[-len(self.targets) :])
        changed.baseline = (np.diff(log_totals) if is_binary else log_totals).astype(np.float32)
        return changed, weights * mass.sum(0)


class BinaryCrossEntropy(Classification):
    def __init__(self, labels: np.ndarray, weights: np.ndarray) -> None:
        self.targets = labels.astype(np.float32)[None]  # (1, n)
        self.residuals = _standardise(labels, weights)
        self.baseline = logit([np.average(labels, weights=weights)]).clip(-30, 30).astype(np.float32)

    def losses(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        softplus = np.maximum(output, 0) + np.log1p(np.exp(-abs(output)))
        return (softplus - self.targets.take(rows, axis=1) * output)[:, 0]

    def predict(self, output: np.ndarray) -> np.ndarray:
        return sigmoid(output)

    def direction(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The output matters most where the model is in doubt."""
        return np.ones_like(output) * _doubt(sigmoid(output).mean(0))

    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        return self.targets[0], {"objective": "binary:logistic"}


class CrossEntropy(Classification):
    def __init__(self, labels: np.ndarray, weights: np.ndarray) -> None:
        shares = np.bincount(labels, weights) / weights.sum()
        self.labels = labels
        self.targets = (np.arange(len(shares))[:, None] == labels).astype(np.float32)  # (C, n)
        self.residuals = (self.targets.T - shares) / np.sqrt(shares * (1 - 1 / len(shares))).clip(1e-9)
        self.baseline = np.log(shares).astype(np.float32)

    def losses(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        shifted = output - output.max(1, keepdims=True)
        surprise = np.log(np.exp(shifted).sum(1, keepdims=True)) - shifted
        return (surprise * self.targets.take(rows, axis=1)).sum(1)

    def predict(self, output: np.ndarray) -> np.ndarray:
        return softmax(output)

    def direction(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The row's own class against its rivals, and most where the model is in doubt."""
        own = (np.arange(len(self.baseline))[:, None] == self.labels[rows]).astype(np.float32)
        confidence = (softmax(output) * own).sum(1).mean(0)
        rivals = softmax(output - 1e4 * own)
        return (own - rivals) * _doubt(confidence)

    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        return self.labels, {"objective": "multi:softprob", "num_class": len(self.baseline)}


class SquaredError(PointwiseObjective):
    """On a target whose far outliers are drawn in, so that a few rows cannot choose the columns."""

    def __init__(self, values: np.ndarray, weights: np.ndarray) -> None:
        centred = values.astype(float) - np.median(values)
        distances = np.abs(centred[centred != 0])
        typical = np.quantile(distances, 0.9) if len(distances) else 1.0
        self.residuals = _standardise(np.arcsinh(centred / (2 * typical)), weights)
        self.targets = self.residuals.T.astype(np.float32)  # (1, n)
        self.baseline = np.zeros(1, np.float32)

    def losses(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.gradient(output, rows)[:, 0] ** 2 / 2

    def predict(self, output: np.ndarray) -> np.ndarray:
        return output

    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        return self.targets[0], {"objective": "reg:squarederror"}


class PartialLikelihood(Objective):
    """Cox's partial likelihood among the rows of a batch, with Breslow's rule for tied times."""

    def __init__(self, target: Target, weights: np.ndarray) -> None:
        self.target = target
        self.times = np.unique(target.values, return_inverse=True)[1]
        self.events = np.asarray(target.event, np.float32)
        self.residuals = _standardise(Cox(target, weights).martingale_residuals(), weights)
        self.baseline = np.zeros(1, np.float32)

    def losses(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        log_risk = _relative_log_risk(output)
        at_risk = _sum_up_to(np.exp(log_risk), -self.times[rows])
        return (np.log(at_risk) - log_risk)[:, 0] * self.events[rows]

    def gradient(self, output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        risk = np.exp(_relative_log_risk(output))
        at_risk = _sum_up_to(risk, -self.times[rows])
        cumulative_hazard = _sum_up_to(self.events[rows] / at_risk, self.times[rows])
        return risk * cumulative_hazard - self.events[rows]

    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        signed_times = (self.times + 1) * (2 * self.events - 1)  # negative where censored
        return signed_times, {"objective": "survival:cox"}


def make_objective(target: Target, weights: np.ndarray) -> Objective:
    if target.task == "survival":
        return PartialLikelihood(target, weights)
    if target.task == "regression":
        return SquaredError(target.values, weights)
    labels = np.unique(target.values, return_inverse=True)[1]
    if labels.max() < 2:
        return BinaryCrossEntropy(labels, weights)
    return CrossEntropy(labels, weights)


def sigmoid(output: np.ndarray) -> np.ndarray:
    """Several times faster than SciPy's, which is not vectorised."""
    return 0.5 + 0.5 * np.tanh(0.5 * output)


def softmax(output: np.ndarray) -> np.ndarray:
    """Return the class probabilities of an (..., C, B) output."""
    odds = np.exp(output - output.max(-2, keepdims=True))
    return odds / odds.sum(-2, keepdims=True)


def _doubt(probability: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(probability * (1 - probability), MIN_DOUBT))


def _relative_log_risk(output: np.ndarray) -> np.ndarray:
    return np.maximum(output - output.max(2, keepdims=True), MIN_LOG_RISK)


def _sum_up_to(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """For each row, sum the (E, 1, B) values of the rows whose (B,) key is at most its own."""
    order = np.argsort(keys)
    last_tied = np.searchsorted(keys[order], keys, side="right") - 1
    return values.take(order, axis=2).cumsum(2).take(last_tied, axis=2)


def _standardise(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = values - np.average(values, weights=weights)
    return centred[:, None] / (np.sqrt(np.average(centred**2, weights=weights)) or 1)
