"""Which columns are time, or follow it."""

import re

import numpy as np
import pandas as pd

from .column_types import column_type_of_dtype
from .dataset import Dataset
from .target import Target
from .time_order import in_time_order

_MIN_TIMES = 3
_MIN_COUNTER_VALUES = 20
_MIN_AUTOCORRELATION = 0.5
_MIN_DRIFT_Z = 4
_MAX_ROWS = 20_000
_N_PERIODS = 20
_TIME_NAME = re.compile(
    r"(?i)(.*[\W_])?(timestamp|epoch|yyyymm(dd)?)|t|ts|time|date|day|week|month|quarter|year|period"
)
_NOT_THE_ROWS_TIME = re.compile(r"(?i)birth|dob|born|expir|matur|due|earliest")


def find_time_columns(dataset: Dataset) -> list[str]:
    """The columns that could order the rows in time, the likeliest first.

    They are dates, or numbers that are named as a time and by which the file is sorted. A date by which the
    file is sorted comes first, and then the latest, since a row's other dates mostly lie in its past.
    """
    found = {}
    for name, dtype in dataset.features.dtypes.items():
        is_date = column_type_of_dtype(dtype) == "date"
        if not (is_date or (column_type_of_dtype(dtype) == "number" and is_named_as_time(name))):
            continue
        column = dataset.features[name]
        if column.hasnans or column.nunique() < _MIN_TIMES or _NOT_THE_ROWS_TIME.search(name):
            continue
        if is_date or _is_sorted(column, dataset.groups):
            found[name] = (is_date, _is_sorted(column, dataset.groups), np.median(as_times(column)))
    return sorted(found, key=found.__getitem__, reverse=True)


def is_named_as_time(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name))


def find_time_behind(dataset: Dataset, features: list[str]) -> tuple[str, list[str]] | None:
    """A column that orders the rows in time, and those of the features that follow it. None if none do."""
    frame = dataset.features
    types = frame.dtypes[features].map(column_type_of_dtype)
    counters = [
        name
        for name in types.index[types == "number"]
        if _is_sorted(frame[name], None) and frame[name].nunique() >= _MIN_COUNTER_VALUES
    ]
    times = find_time_columns(dataset)
    dates = [name for name in types.index[types == "date"] if frame[name].notna().mean() > 0.5]
    for name in dict.fromkeys([*(name for name in times if name in features), *times, *dates, *counters]):
        known = np.flatnonzero(frame[name].notna())
        order = as_times(frame[name].iloc[known])
        if name in features or drifts_along(order, dataset.target.take(known)):
            followers = columns_that_follow(order, frame[features].iloc[known])
            if followers:
                return name, followers
    return None


def as_times(column: pd.Series) -> np.ndarray:
    """Dates as epoch seconds, and numbers as they are."""
    if column_type_of_dtype(column.dtype) == "date":
        return column.to_numpy("datetime64[us]").astype("int64") / 1e6
    return column.to_numpy(float)


def columns_that_follow(order: np.ndarray, frame: pd.DataFrame) -> list[str]:
    """The numbers and dates whose values in consecutive rows are much alike."""
    rows = in_time_order(order)[:: 1 + len(order) // _MAX_ROWS]
    ranks = frame.iloc[rows, (frame.dtypes.map(column_type_of_dtype) != "category").to_numpy(bool)].rank()
    follows = (ranks.diff() ** 2).mean() < 2 * (1 - _MIN_AUTOCORRELATION) * ranks.var()
    return ranks.columns[follows].tolist()


def drifts_along(order: np.ndarray, target: Target) -> bool:
    """Whether the target's mean clearly differs between periods, by the analysis of variance."""
    values = target.values[in_time_order(order)]
    outcomes = values == np.bincount(values).argmax() if target.task == "classification" else values
    ranks = pd.Series(outcomes).rank()
    means = ranks.groupby(np.arange(len(ranks)) * _N_PERIODS // len(ranks)).transform("mean")
    freedom = _N_PERIODS - 1
    return bool(len(ranks) * means.var() > ranks.var() * (freedom + _MIN_DRIFT_Z * np.sqrt(2 * freedom)))


def _is_sorted(column: pd.Series, groups: np.ndarray | None) -> bool:
    """Whether the values only rise or only fall: through the file, or within each group."""
    if column.is_monotonic_increasing or column.is_monotonic_decreasing:
        return True
    if groups is None:
        return False
    steps = pd.Series(as_times(column)).groupby(groups).diff()
    return bool(steps.min() >= 0 and steps.max() > 0)
