"""Cutting rows into periods of time."""

import numpy as np
import pandas as pd

from ..data.time_order import periods_of

MAX_PERIODS = 16
MIN_MEAN_ROWS = 100
_CALENDAR = ("D", "W", "M", "Q", "Y")


def split_into_periods(order: np.ndarray | None, is_dated: bool, n_rows: int) -> np.ndarray:
    """(n,) numbers from 0: days, weeks, months, quarters or years, or else periods with as many rows.

    >>> days = np.repeat([0, 1, 40, 41], 50)
    >>> np.bincount(split_into_periods(days * 86_400.0, True, 200)).tolist()
    [100, 100]
    """
    if order is None:
        return np.zeros(n_rows, int)
    limit = int(np.clip(n_rows // MIN_MEAN_ROWS, 1, MAX_PERIODS))
    for length in _CALENDAR if is_dated and limit > 1 else ():
        found, periods = np.unique(as_dates(order).to_period(length).asi8, return_inverse=True)
        if 1 < len(found) <= limit:
            return periods
    return np.unique(periods_of(order, limit), return_inverse=True)[1]


def latest_windows(periods: np.ndarray) -> list[int]:
    """The first period of the latest one, two, four and so on, and at last of all.

    >>> latest_windows(np.arange(6))
    [5, 4, 2, 0]
    """
    n_periods = int(periods.max()) + 1
    return [*(n_periods - 2**step for step in range((n_periods - 1).bit_length())), 0]


def as_dates(seconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.floor(seconds).astype("int64").astype("datetime64[s]"))


def format_time(time: float, is_dated: bool) -> str:
    """A date, with its time of day unless that is midnight, or a number."""
    if not is_dated:
        return f"{time:.10g}"
    return str(np.datetime64(int(np.floor(time)), "s")).replace("T", " ").removesuffix(" 00:00:00")
