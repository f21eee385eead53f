"""The losses of `objectives.py` in torch, for autograd.

Each takes an (E, C, B) output and (B,) row numbers, and returns (E, B) losses.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from ..data.target import Target
from .objectives import (
    MIN_LOG_RISK,
    BinaryCrossEntropy,
    CrossEntropy,
    Objective,
    PartialLikelihood,
    PointwiseObjective,
)


class CoxLikelihood:
    """The partial likelihood among the rows of a batch, with Breslow's rule for tied times."""

    def __init__(self, target: Target, device: torch.device) -> None:
        self.times = torch.tensor(np.unique(target.values, return_inverse=True)[1], device=device)
        self.events = torch.tensor(target.event, dtype=torch.float32, device=device)

    def per_row(self, output: Tensor, rows: Tensor) -> Tensor:
        times = self.times[rows].unique(return_inverse=True)[1]
        log_risk = (output - output.amax(2, keepdim=True)).clamp_min(MIN_LOG_RISK)
        risk_by_time = torch.zeros_like(output).index_add_(2, times, log_risk.exp())
        at_risk = risk_by_time.flip(2).cumsum(2).flip(2).index_select(2, times)
        return (at_risk.log() - log_risk)[:, 0] * self.events[rows]


def make_loss(objective: Objective, device: torch.device) -> Callable[[Tensor, Tensor], Tensor]:
    if isinstance(objective, PartialLikelihood):
        return CoxLikelihood(objective.target, device).per_row
    assert isinstance(objective, PointwiseObjective)
    targets = torch.tensor(objective.targets, device=device)
    if isinstance(objective, BinaryCrossEntropy):
        return lambda output, rows: (softplus(output) - targets[:, rows] * output)[:, 0]
    if isinstance(objective, CrossEntropy):
        return lambda output, rows: -(output.log_softmax(1) * targets[:, rows]).sum(1)
    return lambda output, rows: (output - targets[:, rows])[:, 0].square() / 2
