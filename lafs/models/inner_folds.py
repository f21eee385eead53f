"""Splits of the training rows, on which a model makes its own choices."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.duplicates import duplicate_groups
from ..data.time_order import forward_split

LATEST_SHARE = 0.4  # of time-ordered rows, the part that is validated on
MAX_COPY_SHARE = 0.2  # A larger set of equal rows is a common pattern, not copies of one row.


class Split(NamedTuple):
    train: np.ndarray
    validation: np.ndarray


@dataclass(frozen=True)
class InnerFolds:
    """Makes splits that keep groups and copies together, and never validate on the past."""

    units: np.ndarray  # (n,) codes shared by rows that are not independent
    outcomes: np.ndarray  # (n,) what is to be spread evenly over the folds
    order: np.ndarray | None
    seed: int
    gap: float = 0.0
    is_panel: bool = False

    @classmethod
    def of(cls, dataset: Dataset, seed: int) -> "InnerFolds":
        target = dataset.target
        outcomes = target.values if target.event is None else target.event
        return cls(_units(dataset), outcomes, dataset.order, seed, dataset.gap, dataset.is_panel)

    def take(self, rows: np.ndarray) -> "InnerFolds":
        order = None if self.order is None else self.order[rows]
        return replace(
            self, units=pd.factorize(self.units[rows])[0], outcomes=self.outcomes[rows], order=order
        )

    def assign(self, folds: int) -> np.ndarray:
        """Return each row's fold. Units are dealt out by outcome, or cut into periods if they are ordered."""
        units = self.units if self.units.any() else np.arange(len(self.units))  # One group cannot be split.
        sizes = np.bincount(units)
        means = np.bincount(units, self.outcomes if self.order is None else self.order) / sizes
        tie_breaks = np.random.default_rng(self.seed).random(len(sizes))
        ranks = np.argsort(np.lexsort((tie_breaks, means)))
        if self.order is None:
            return (ranks % folds)[units]
        return (ranks * folds // len(sizes))[units]

    def splits(self, folds: int, single: bool = False) -> list[Split]:
        """Return up to `folds` splits, or a single one that validates on about 1 / `folds` of the rows."""
        if self.order is not None and np.ptp(self.order) > 0:
            shares = np.array([1.0]) if single else LATEST_SHARE * np.arange(1, folds + 1)
            return self._forward_splits(self.order, shares / folds)
        assigned = self.assign(folds)
        used = np.unique(assigned)[-1:] if single else np.unique(assigned)
        return [Split(np.flatnonzero(assigned != fold), np.flatnonzero(assigned == fold)) for fold in used]

    def _forward_splits(self, order: np.ndarray, later_shares: np.ndarray) -> list[Split]:
        """Return a split for each period, given the share of the rows from each period's start on."""
        starts = np.quantile(order, 1 - later_shares, method="higher")
        starts = np.unique(np.maximum(starts, order[order > order.min()].min()))
        periods = np.searchsorted(starts, order, side="right")
        splits = []
        for period in range(1, len(starts) + 1):
            is_validation = periods == period
            # The training rows may span less than the gap. It then takes the later half of the earlier ones.
            middle = np.quantile(order[periods < period], 0.5, method="higher")
            gap = min(self.gap, 0.999 * (order[is_validation].min() - middle))
            split = Split(
                *forward_split(order, is_validation, gap, None if self.is_panel else self.units, period)
            )
            splits.append(
                split if len(split.train) else Split(*forward_split(order, is_validation, gap, None))
            )
        return splits


def _units(dataset: Dataset) -> np.ndarray:
    if dataset.groups is not None:
        return pd.factorize(dataset.groups, use_na_sentinel=False)[0]
    table = dataset.features
    if dataset.target.task != "classification":
        # Rows that agree on a few chosen columns, but not on the response, are separate observations.
        table = pd.concat([table, pd.Series(dataset.target.values, table.index)], axis=1)
        table.columns = table.columns.map(repr)
    return duplicate_groups(table, int(MAX_COPY_SHARE * len(table)))
