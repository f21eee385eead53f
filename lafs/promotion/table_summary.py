"""What a version remembers of its training table, so that the gate can tell whether a new one means the same.

It holds distributions and, for a sample of the rows, hashed keys with percentiles. It holds no row's values.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.target import Target, Task
from ..data.values import as_text
from ..monitoring.profile import ColumnProfile, profile_features, sample_size
from .distributions import (
    Distribution,
    centred_outcomes,
    is_sorted,
    measure_association,
    measure_seasonal_range,
)
from .formats import from_json, to_json
from .rows import hash_keys, hash_rows

_MAX_REMEMBERED_CELLS = 3_000_000
_MIN_REMEMBERED_ROWS = 300
_MAX_REMEMBERED_ROWS = 5000
_N_KEYS = 3  # of different columns, so that a row is still recognised after one or two columns have changed
_MAX_KEY_COLUMNS = 6
_MIN_KEY_DISTINCT_SHARE = 0.99
_MAX_HASHED_COLUMNS = 200
_ARRAYS = ("ids", "keys", "codes", "labels", "events")


@dataclass(frozen=True)
class TargetSummary:
    """The target of a training table. The names of the fields are stored."""

    task: Task
    distribution: Distribution  # of the response, the time, or the labels as categories
    class_rows: dict[str, int]
    cumulative_hazard: list[float]  # for survival, at the quantiles of the time


@dataclass(frozen=True)
class RememberedRows:
    """A sample of m training rows, as codes of the summary's distributions."""

    key_columns: list[list[str]]
    ids: np.ndarray  # (m,) hashes, or empty without an `id`
    keys: np.ndarray  # (len(key_columns), m) hashes
    codes: np.ndarray  # (columns, m)
    labels: np.ndarray  # (m,)
    events: np.ndarray  # (m,), or empty unless the task is survival


@dataclass(frozen=True)
class TableSummary:
    """A training table. What is None is unknown, for a version that stored only a profile."""

    rows: int
    sampled_units: int  # the rows, or groups, behind the distributions
    columns: dict[str, Distribution]
    repeated_share: float | None = None
    target: TargetSummary | None = None
    remembered: RememberedRows | None = field(default=None, repr=False)

    @classmethod
    def of(cls, dataset: Dataset) -> "TableSummary":
        rows = _sample_in_time_order(dataset)
        sample = dataset.take(rows)
        has_periods = dataset.order is not None or not is_sorted(target_column(sample.target))
        outcomes = centred_outcomes(sample.target)
        n_remembered = np.clip(
            _MAX_REMEMBERED_CELLS // len(dataset.names), _MIN_REMEMBERED_ROWS, _MAX_REMEMBERED_ROWS
        )
        chosen = np.random.default_rng(0).permutation(len(rows))[:n_remembered]

        profiles = profile_features(sample.features)
        columns = {}
        remembered_codes = []
        for name, column in sample.features.items():
            distribution = Distribution.of(profiles[str(name)])
            codes = distribution.codes(column)
            columns[str(name)] = replace(
                distribution,
                seasonal_range=measure_seasonal_range(codes) if has_periods else 0.0,
                association=measure_association(codes, distribution.kind, outcomes),
            )
            remembered_codes.append(codes[chosen])

        target = _summarise_target(dataset.target, sample.target, has_periods)
        key_columns = _choose_key_columns(dataset, columns)
        remembered = sample.take(chosen)
        events = remembered.target.event
        return cls(
            rows=len(dataset),
            sampled_units=count_units(sample),
            columns=columns,
            repeated_share=measure_repeated_share(dataset),
            target=target,
            remembered=RememberedRows(
                key_columns,
                ids=hash_keys(() if remembered.ids is None else remembered.ids),
                keys=np.array([hash_rows(remembered.features[names]) for names in key_columns]),
                codes=np.array(remembered_codes),
                labels=target.distribution.codes(target_column(remembered.target)),
                events=np.array([], dtype=bool) if events is None else events,
            ),
        )

    @classmethod
    def from_profiles(cls, profiles: dict[str, ColumnProfile], rows: int) -> "TableSummary":
        """What a version's profile.json tells about its table of `rows` rows."""
        columns = {name: Distribution.from_deciles(profile) for name, profile in profiles.items()}
        return cls(rows, max(profile.rows for profile in profiles.values()), columns)

    def save(self, path: Path) -> None:
        assert self.target is not None
        assert self.remembered is not None
        about = {
            "rows": self.rows,
            "sampled_units": self.sampled_units,
            "columns": {name: distribution.to_json() for name, distribution in self.columns.items()},
            "repeated_share": self.repeated_share,
            "target": vars(self.target) | {"distribution": self.target.distribution.to_json()},
            "key_columns": self.remembered.key_columns,
        }
        arrays = {name: getattr(self.remembered, name) for name in _ARRAYS}
        np.savez_compressed(path, about=to_json(about).encode(), **arrays)

    @classmethod
    def load(cls, path: Path) -> "TableSummary":
        with np.load(path) as stored:
            about = from_json(stored["about"].item().decode(), "The champion's summary of its table")
            remembered = RememberedRows(about["key_columns"], **{name: stored[name] for name in _ARRAYS})
        target = about["target"] | {"distribution": Distribution.from_json(about["target"]["distribution"])}
        return cls(
            rows=about["rows"],
            sampled_units=about["sampled_units"],
            columns={name: Distribution.from_json(facts) for name, facts in about["columns"].items()},
            repeated_share=about["repeated_share"],
            target=TargetSummary(**target),
            remembered=remembered,
        )


def target_column(target: Target) -> pd.Series:
    """The labels as categories, or the response or the time as numbers."""
    if target.classes is None:
        return pd.Series(target.values, dtype=float)
    return pd.Series(pd.Categorical.from_codes(target.values, pd.Index(target.classes, dtype=object)))


def count_class_rows(target: Target) -> dict[str, int]:
    """The rows of each class that occurs, by its text. Empty unless the task is classification."""
    if target.classes is None:
        return {}
    counts = np.bincount(target.values, minlength=target.n_classes).tolist()
    return {as_text(label): count for label, count in zip(target.classes, counts, strict=True) if count}


def count_units(dataset: Dataset) -> int:
    """The number of groups, or else of rows."""
    return len(dataset) if dataset.groups is None else len(pd.unique(dataset.groups))


def measure_repeated_share(dataset: Dataset) -> float:
    """The share of the rows that repeat an earlier row's features, time and id."""
    step = 1 + len(dataset.names) // _MAX_HASHED_COLUMNS
    hashes = pd.util.hash_pandas_object(dataset.features.iloc[:, ::step], index=False)
    parts = {"features": hashes.to_numpy(), "order": dataset.order, "id": dataset.ids}
    return float(pd.DataFrame(parts).duplicated().mean())


def _sample_in_time_order(dataset: Dataset) -> np.ndarray:
    """The positions of a random sample, by `order_by` or else as they stand in the table."""
    shuffled = np.random.default_rng(0).permutation(len(dataset))
    rows = np.sort(shuffled[: sample_size(len(dataset.names))])
    return rows if dataset.order is None else rows[np.argsort(dataset.order[rows], kind="stable")]


def _summarise_target(target: Target, sample: Target, has_periods: bool) -> TargetSummary:
    distribution = Distribution.of_column(target_column(target))
    if has_periods:
        codes = distribution.codes(target_column(sample))
        distribution = replace(distribution, seasonal_range=measure_seasonal_range(codes))
    cumulative_hazard = []
    if target.event is not None:  # Nelson and Aalen's estimate
        times = np.sort(target.values)
        event_times = np.sort(target.values[target.event])
        at_risk = len(times) - times.searchsorted(event_times)
        totals = np.append(0, np.cumsum(1 / at_risk))
        cumulative_hazard = totals[event_times.searchsorted(distribution.quantiles, "right")].tolist()
    return TargetSummary(target.task, distribution, count_class_rows(target), cumulative_hazard)


def _choose_key_columns(dataset: Dataset, columns: dict[str, Distribution]) -> list[list[str]]:
    """Lists of columns that each tell the rows apart. No column is in two of them."""

    def n_levels(name: str) -> int:
        return len(set(columns[name].quantiles)) + len(columns[name].categories)

    finest = sorted(columns, key=n_levels, reverse=True)[: _N_KEYS * _MAX_KEY_COLUMNS]
    for n_keys in (_N_KEYS, 1):
        keys = []
        for names in (finest[start::n_keys] for start in range(min(n_keys, len(finest)))):
            n_distinct = len(pd.unique(hash_rows(dataset.features[names])))
            if n_distinct >= _MIN_KEY_DISTINCT_SHARE * len(dataset):
                keys.append(names)
        if keys:
            return keys
    return []
