"""A table that has been read, with its columns sorted by role."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .sampling import Sample
from .schema import TableSchema
from .target import Target


@dataclass(frozen=True)
class Dataset:
    """n labelled rows.

    `features` has a RangeIndex and unique text column names. Each column is numeric (NaN where missing),
    bool, datetime64 without a time zone (UTC), or categorical with text categories.
    """

    features: pd.DataFrame
    target: Target
    target_name: str  # for survival, the time column's name
    groups: np.ndarray | None = None  # (n,) text: a group's rows straddle no split, unless `is_panel`
    order: np.ndarray | None = None  # (n,) float64: when each row was seen; dates are epoch seconds
    ids: np.ndarray | None = None  # (n,) text: the `id` column
    weights: np.ndarray | None = None  # (n,) float64
    notes: list[str] = field(default_factory=list)  # what the reader assumed or left out
    schema: TableSchema = field(default_factory=TableSchema)  # how it was read, for prediction to repeat
    proposed: dict[str, str] = field(default_factory=dict)  # columns for `id` and `group`, if those are unset
    left_out: dict[str, str] = field(default_factory=dict)  # why each other column is no feature
    order_is_duration: bool = False  # whether `order` counts seconds
    gap: float = 0.0  # in the units of `order`, between the training rows and the test rows of any split
    is_panel: bool = False  # whether the groups recur through time, so that the gap alone separates a split
    half_life: float | None = None  # for training on all rows; each fold has its own
    # If the rows are a sample of a taller table. `weights` then include `stands_for`.
    sample: Sample | None = None
    draws: np.ndarray | None = None  # (n,) see `sampling.py`
    stands_for: np.ndarray | None = None  # (n,) how many of the table's rows each one represents

    def __len__(self) -> int:
        return len(self.features)

    @property
    def table_rows(self) -> int:
        """The number of labelled rows in the whole table."""
        return len(self) if self.sample is None else self.sample.rows

    @property
    def rate(self) -> float:
        """The share of the table's rows that `uniform` holds."""
        return 1.0 if self.sample is None else self.sample.rate

    @property
    def lots(self) -> np.ndarray:
        """(n,) random whole numbers that split a sample further. A subject's rows share one."""
        assert self.draws is not None
        return (self.draws * 2**30).astype(np.int64)  # Their low digits do not follow the draw's size.

    @property
    def names(self) -> list[str]:
        return self.features.columns.tolist()

    @property
    def roles(self) -> dict[str, np.ndarray]:
        """The (n,) arrays beside the features that this table has, by the name of their field."""
        arrays = {
            "values": self.target.values,
            "event": self.target.event,
            "groups": self.groups,
            "order": self.order,
            "ids": self.ids,
            "weights": self.weights,
            "draws": self.draws,
            "stands_for": self.stands_for,
        }
        return {role: values for role, values in arrays.items() if values is not None}

    def groups_to_separate(self) -> np.ndarray | None:
        """(n,) codes of the groups that a split in time must keep on one side, which a panel's need not."""
        if self.groups is None or self.is_panel:
            return None
        return pd.factorize(self.groups, use_na_sentinel=False)[0]

    def take(self, rows: np.ndarray) -> "Dataset":
        """The rows at these positions."""

        def take_from(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[rows]

        return replace(
            self,
            features=self.features.iloc[rows].reset_index(drop=True),
            target=self.target.take(rows),
            groups=take_from(self.groups),
            order=take_from(self.order),
            ids=take_from(self.ids),
            weights=take_from(self.weights),
            draws=take_from(self.draws),
            stands_for=take_from(self.stands_for),
        )

    def uniform(self) -> "Dataset":
        """The rows without those that top up a sample's rare classes, for what takes no weights."""
        if (
            self.sample is None
            or self.stands_for is None
            or self.draws is None
            or not np.ptp(self.stands_for)
        ):
            return self
        rows = self.take(np.flatnonzero(self.draws < self.sample.rate))
        assert rows.weights is not None and rows.stands_for is not None
        own_weights = rows.weights / rows.stands_for
        return replace(
            rows,
            weights=own_weights / own_weights.mean() if self.sample.has_own_weights else None,
            stands_for=np.full(len(rows), self.sample.rows / len(rows)),
        )
