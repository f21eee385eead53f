"""The inputs that have not been dropped yet."""

import numpy as np
import torch
from torch import Tensor


class ActiveInputs:
    """Copying a tall table at every cut would cost more than training. It is copied once half has gone."""

    def __init__(self, values: Tensor, rows_between_cuts: int) -> None:
        self.stored, self.is_tall = values, len(values) > 4 * rows_between_cuts
        self.live = torch.arange(values.shape[1], device=values.device)

    def _live_part(self, values: Tensor) -> Tensor:
        return values if len(self.live) == values.shape[1] else values.index_select(1, self.live)

    def batch(self, rows: Tensor) -> Tensor:
        """(B, p) a copy."""
        return self._live_part(self.stored.index_select(0, rows))

    def covariance(self) -> np.ndarray:
        """(p, p) of the centred inputs."""
        products = (self.stored.T @ self.stored)[self.live][:, self.live]
        return products.double().cpu().numpy() / len(self.stored)

    def keep(self, positions: Tensor) -> None:
        self.live = self.live[positions]
        if not self.is_tall or 2 * len(self.live) <= self.stored.shape[1]:
            self.stored = self._live_part(self.stored)
            self.live = torch.arange(len(self.live), device=self.live.device)
