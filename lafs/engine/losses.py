"""The three losses, with hand-written gradients. E members, C outputs, B rows of a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data.responses import Cox
from ..data.target import Target


class Loss(ABC):
    """`residuals` (n, R) is what a constant model leaves unexplained, scaled to about unit variance."""

    residuals: np.ndarray
    start: Tensor  # (C,) the output of that constant model

    @abstractmethod
    def per_row(self, output: Tensor, rows: Tensor) -> Tensor:
        """(E, B) losses of an (E, C, B) output."""

    @abstractmethod
    def gradient(self, output: Tensor, rows: Tensor) -> Tensor:
        """(E, C, B) gradient of the summed losses."""

    @abstractmethod
    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        """The labels and parameters under which XGBoost's margins are outputs for this loss."""

    def direction(self, output: Tensor, rows: Tensor) -> Tensor:
        """(E, C, B) the direction in which a change of the output matters to each row."""
        return torch.ones_like(output)


class CrossEntropy(Loss):
    def __init__(self, target: Target, weights: np.ndarray, device: torch.device) -> None:
        labels = np.unique(target.values, return_inverse=True)[1]
        shares = np.bincount(labels, weights) / weights.sum()
        indicators = (labels[:, None] == np.arange(len(shares))).astype(np.float32)
        if len(shares) == 2:
            self.residuals = (indicators - shares)[:, 1:] / np.sqrt(shares.prod())
        else:
            self.residuals = (indicators - shares) / np.sqrt(shares * (1 - 1 / len(shares))).clip(1e-9)
        self.indicators = torch.tensor(indicators.T.copy(), device=device)
        self.start = torch.tensor(np.log(shares), dtype=torch.float32, device=device)

    def per_row(self, output: Tensor, rows: Tensor) -> Tensor:
        return -(output.log_softmax(1) * self.indicators.index_select(1, rows)).sum(1)

    def gradient(self, output: Tensor, rows: Tensor) -> Tensor:
        return output.softmax(1).sub_(self.indicators.index_select(1, rows))

    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        return self.indicators.argmax(0).numpy(), {
            "objective": "multi:softprob",
            "num_class": len(self.start),
        }

    def direction(self, output: Tensor, rows: Tensor) -> Tensor:
        # The row's own class against its rivals, and most where the model is in doubt.
        own = self.indicators.index_select(1, rows)
        confidence = (output.softmax(1) * own).sum(1).mean(0)
        return (own - (output - 1e4 * own).softmax(1)) * (confidence * (1 - confidence)).clamp_min(
            1e-6
        ).sqrt()


class SquaredError(Loss):
    """On a target whose far outliers are drawn in, so that a few rows cannot choose the columns."""

    def __init__(self, target: Target, weights: np.ndarray, device: torch.device) -> None:
        centred = target.values.astype(float) - np.median(target.values)
        off_centre = np.abs(centred[centred != 0])
        typical = np.quantile(off_centre, 0.9) if len(off_centre) else 1.0
        self.residuals = _standardise(np.arcsinh(centred / (2 * typical)), weights)
        self.response = torch.tensor(self.residuals[:, 0], dtype=torch.float32, device=device)
        self.start = torch.zeros(1, device=device)

    def per_row(self, output: Tensor, rows: Tensor) -> Tensor:
        return self.gradient(output, rows)[:, 0].square() / 2

    def gradient(self, output: Tensor, rows: Tensor) -> Tensor:
        return output - self.response[rows]

    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        return self.response.numpy(), {"objective": "reg:squarederror"}


class CoxLikelihood(Loss):
    """The partial likelihood among the rows of a batch, with Breslow's rule for tied times.

    `lafs-paper` differentiates `per_row` with autograd.
    """

    def __init__(self, target: Target, weights: np.ndarray, device: torch.device) -> None:
        assert target.event is not None
        self.residuals = _standardise(Cox(target, weights).martingale_residuals(), weights)
        self.moments = torch.tensor(np.unique(target.values, return_inverse=True)[1], device=device)
        self.events = torch.tensor(target.event, dtype=torch.float32, device=device)
        self.start = torch.zeros(1, device=device)

    def _risks(self, output: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's log risk, the summed risk of the rows that last as long, and its place in time."""
        moments = self.moments[rows].unique(return_inverse=True)[1]
        log_risk = (output - output.amax(2, keepdim=True)).clamp_min(-50)
        ending = torch.zeros_like(output).index_add_(2, moments, log_risk.exp())
        return log_risk, ending.flip(2).cumsum(2).flip(2).index_select(2, moments), moments

    def per_row(self, output: Tensor, rows: Tensor) -> Tensor:
        log_risk, at_risk, _ = self._risks(output, rows)
        return (at_risk.log() - log_risk)[:, 0] * self.events[rows]

    def gradient(self, output: Tensor, rows: Tensor) -> Tensor:
        log_risk, at_risk, moments = self._risks(output, rows)
        events = self.events[rows]
        hazard = torch.zeros_like(output).index_add_(2, moments, events / at_risk).cumsum(2)
        return log_risk.exp() * hazard.index_select(2, moments) - events

    def for_xgboost(self) -> tuple[np.ndarray, dict[str, Any]]:
        signed_times = (self.moments + 1) * (2 * self.events - 1)  # negative where censored
        return signed_times.numpy(), {"objective": "survival:cox"}


def _standardise(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = values - np.average(values, weights=weights)
    return centred[:, None] / (np.sqrt(np.average(centred**2, weights=weights)) or 1)


def make_loss(target: Target, weights: np.ndarray, device: torch.device) -> Loss:
    kinds: dict[str, Callable[..., Loss]] = {
        "classification": CrossEntropy,
        "regression": SquaredError,
        "survival": CoxLikelihood,
    }
    return kinds[target.task](target, weights, device)
