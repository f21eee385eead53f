"""Decide which units to drop: those whose loss would change the network's output least.

Among many inputs, an input costs its squared sensitivity times its variance. Among few, only the
variance that the others cannot predict counts, and they take over its weights (Optimal Brain Surgeon).
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from .inputs import Inputs
from .settings import Settings


class Cut(NamedTuple):
    """Positions among the units and inputs that were active before the cut."""

    dropped: np.ndarray  # units, the least useful first
    costs: np.ndarray  # of dropping each
    kept_inputs: np.ndarray  # mask
    handover: np.ndarray | None  # (kept, dropped inputs): what to add to the kept inputs' weights


class Pruner:
    def __init__(self, inputs: Inputs, bias: np.ndarray, settings: Settings) -> None:
        """`bias` (q,) multiplies each unit's cost; it is infinite for a forced unit."""
        self.settings, self.units, self.bias, self.is_product = (
            settings,
            inputs.units,
            bias,
            inputs.is_product,
        )
        self.variance = np.einsum("np,np->p", inputs.values, inputs.values) / len(inputs.values)
        self.energy = np.zeros(len(self.units))  # (p,) running mean of squared sensitivities
        self.gram = np.empty((0, 0))  # (p, p) the same with cross terms, once there are few inputs
        self.precision: np.ndarray | None = None

    def observe(self, sensitivity: Tensor, values: Tensor) -> None:
        """Take in a batch's (p, B) sensitivities. `values` (n, p) are the active inputs."""
        (p, size), memory = sensitivity.shape, self.settings.memory
        if self.precision is None and p <= self.settings.exact_below:
            covariance = (values.T @ values).double().cpu().numpy() / len(values)
            ridge = self.settings.ridge + self.settings.ridge_wide * 100 / len(values)
            self.precision = np.linalg.inv(covariance + np.diag(ridge * self.variance + 1e-6))
            self.gram = np.diag(self.energy)
        if self.precision is None:
            self.energy = memory * self.energy + (1 - memory) * sensitivity.square().mean(1).cpu().numpy()
        else:
            self.gram *= memory
            self.gram += (sensitivity @ sensitivity.T).cpu().numpy() * ((1 - memory) / size)

    def cut(self, count: int) -> Cut:
        cut = self._cut_at_once(count) if self.precision is None else self._cut_in_turn(count, self.precision)
        stays = np.ones(len(self.bias), bool)
        stays[cut.dropped] = False
        kept = cut.kept_inputs
        self.units, self.bias = (stays.cumsum() - 1)[self.units[kept]], self.bias[stays]
        self.variance, self.energy, self.is_product = (
            self.variance[kept],
            self.energy[kept],
            self.is_product[kept],
        )
        return cut

    def _unit_costs(self, input_costs: np.ndarray) -> np.ndarray:
        """(q,) a product counts in full for each of its units, since it needs them all."""
        costs = np.bincount(self.units[:, 0], input_costs, len(self.bias))
        for i in np.flatnonzero(self.is_product):
            costs[self.units[i]] += self.settings.product_bonus * input_costs[i] * 1.0
            costs[self.units[i, 0]] -= input_costs[i]
        return costs.clip(1e-30)

    def _cut_at_once(self, count: int) -> Cut:
        costs = self._unit_costs(self.energy * self.variance)
        dropped = np.argsort(costs * self.bias, kind="stable")[:count]
        return Cut(dropped, costs[dropped], ~np.isin(self.units, dropped).any(1), None)

    def _cut_in_turn(self, count: int, precision: np.ndarray) -> Cut:
        """Drop one unit at a time, so that the last of several near-copies is seen to be needed.

        Each dropped input changes the precision and Gram matrices by low-rank terms. Only their
        diagonals are kept up to date, and the terms are applied together at the end.
        """
        p, gram, bias = len(self.units), self.gram, self.bias.copy()
        slopes, columns, shifts = np.empty((3, p, p))
        energy, sharpness, kept = gram.diagonal().copy(), precision.diagonal().copy(), np.ones(p, bool)
        dropped, costs, t = np.empty(count, int), np.empty(count), 0
        for turn in range(count):
            unit_costs = self._unit_costs(kept * energy / sharpness.clip(1e-9))
            unit = dropped[turn] = (unit_costs * bias).argmin()
            costs[turn], bias[unit] = unit_costs[unit], np.inf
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
        return Cut(dropped, costs, kept, -np.linalg.solve(gone[:, ~kept], gone[:, kept]).T)
