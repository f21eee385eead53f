"""Decide which units to drop: those whose loss would change the network's output least.

Among many inputs, an input costs its squared sensitivity times its variance. Among few, only the
variance that the others cannot predict counts, and they take over its weights (Optimal Brain Surgeon).
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from .active import ActiveInputs
from .inputs import Inputs
from .settings import Settings

PRODUCT_CREDIT = 0.5  # the share of a product's cost that counts for each of its units


class Cut(NamedTuple):
    """Positions and masks are among the units and inputs that were active before the cut."""

    dropped: np.ndarray  # units, the least useful first
    stays: np.ndarray  # mask of units
    kept: np.ndarray  # mask of inputs
    owner: np.ndarray  # of each kept input, among the units that stay
    handover: np.ndarray | None  # (kept, dropped inputs): what the kept ones inherit of the others' weights


class Pruner:
    def __init__(self, inputs: Inputs, forced: np.ndarray, settings: Settings) -> None:
        self.settings, self.units, self.forced = settings, inputs.units, forced
        self.is_product = inputs.is_product
        self.variance = np.einsum("np,np->p", inputs.values, inputs.values) / len(inputs.values)
        self.energy = np.zeros(len(self.units))  # (p,) running mean of squared sensitivities
        self.gram = np.empty((0, 0))  # (p, p) takes its place, with cross terms, once there are few inputs
        self.precision: np.ndarray | None = None

    def observe(self, sensitivity: Tensor, table: ActiveInputs) -> None:
        """Take in a batch's (p, B) sensitivities."""
        (p, size), memory = sensitivity.shape, self.settings.memory
        if self.precision is None and p <= self.settings.exact_below:
            covariance = table.covariance()
            self.precision = np.linalg.inv(covariance + np.diag(self.settings.ridge * self.variance + 1e-6))
            self.gram = np.diag(self.energy)
        if self.precision is None:
            self.energy = memory * self.energy + (1 - memory) * sensitivity.square().mean(1).cpu().numpy()
        else:
            self.gram *= memory
            self.gram += (sensitivity @ sensitivity.T).cpu().numpy() * ((1 - memory) / size)

    def costs(self) -> np.ndarray:
        """(q,) of dropping each unit alone."""
        if self.precision is None:
            return self._by_unit(self.energy * self.variance)
        return self._by_unit(self.gram.diagonal() / self.precision.diagonal())

    def cut(self, count: int) -> Cut:
        if self.precision is None:
            dropped, handover = np.lexsort((self.costs(), self.forced))[:count], None
        else:
            dropped, handover = self._drop_in_turn(count, self.precision)
        stays = np.ones(len(self.forced), bool)
        stays[dropped] = False
        kept = stays[self.units].all(1)
        self.units, self.forced = (stays.cumsum() - 1)[self.units[kept]], self.forced[stays]
        self.variance, self.energy = self.variance[kept], self.energy[kept]
        self.is_product = self.is_product[kept]
        return Cut(dropped, stays, kept, self.units[:, 0].copy(), handover)

    def _by_unit(self, input_costs: np.ndarray) -> np.ndarray:
        costs = np.bincount(self.units[:, 0], input_costs * ~self.is_product, len(self.forced))
        for i in np.flatnonzero(self.is_product):
            costs[self.units[i]] += PRODUCT_CREDIT * input_costs[i]  # a repeated position adds once
        return costs.clip(0)

    def _drop_in_turn(self, count: int, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One unit at a time, so that the last of several near-copies is seen to be needed.

        Each dropped input changes the precision and Gram matrices by low-rank terms. Only their
        diagonals are kept up to date, and the terms are applied together at the end.
        """
        p, gram, barred = len(self.units), self.gram, self.forced.copy()
        slopes, columns, shifts = np.empty((3, p, p))
        energy, sharpness, kept = gram.diagonal().copy(), precision.diagonal().copy(), np.ones(p, bool)
        dropped, t = np.empty(count, int), 0
        for turn in range(count):
            unit = np.where(barred, np.inf, self._by_unit(kept * energy / sharpness.clip(1e-9))).argmin()
            dropped[turn], barred[unit] = unit, True
            for j in np.flatnonzero((self.units == unit).any(1) & kept):
                columns[t] = precision[j] + columns[:t, j] @ slopes[:t]
                slopes[t] = -columns[t] / columns[t, j]  # regress input j on the others
                cross = gram[j] + slopes[:t, j] @ shifts[:t] + shifts[:t, j] @ slopes[:t]
                shifts[t] = cross + cross[j] / 2 * slopes[t]
                energy += 2 * slopes[t] * shifts[t]
                sharpness += slopes[t] * columns[t]
                kept[j], t = False, t + 1
        slopes, gone = slopes[:t, kept], precision[~kept]
        change = slopes.T @ shifts[:t, kept]
        self.gram = gram[kept][:, kept] + change + change.T
        self.precision = precision[kept][:, kept] + slopes.T @ columns[:t, kept]
        return dropped, -np.linalg.solve(gone[:, ~kept], gone[:, kept]).T
