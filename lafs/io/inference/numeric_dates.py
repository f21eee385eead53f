"""Recognising dates that were read as numbers, which would put the rows in a wrong order."""

import numpy as np
import pandas as pd

from ...data.column_types import column_type_of
from ...errors import InputError

MAX_DAY_AND_MONTH = 3112
YEARS = {4: range(1900, 2100), 2: range(13, 100)}  # by their digits; a shorter one could be a month


def refuse_dates_as_numbers(order: pd.Series) -> None:
    """Refuse an order of dates such as 31012021 or 1.2021. As numbers, they sort by day or month first."""
    if column_type_of(order) != "number":
        return
    values = np.unique(order.dropna().to_numpy(float))
    if _end_in_years(values) or _are_unpadded_months(values):
        raise InputError(
            f"--order-by {order.name!r} holds numbers such as {values[-1]:.10g}, which look like dates and "
            f"would not sort by time. Set --types {f'{order.name}=date'!r} with a --date-format such as "
            f"%m.%Y or %d%m%Y, or --types {f'{order.name}=number'!r} if they are numbers."
        )


def _end_in_years(values: np.ndarray) -> bool:
    """Whether the last digits are a run of years, and the first ones days, weeks or months."""
    if not len(values) or values[0] < 1 or values[-1] > MAX_DAY_AND_MONTH * 1e5:
        return False
    for n_digits, possible in YEARS.items():
        digits = values * 10**n_digits if (values % 1).any() else values
        if np.abs(digits - digits.round()).max() > 0.05:
            continue
        starts, years = map(np.unique, np.divmod(digits.round().astype(int), 10**n_digits))
        is_run = (
            len(years) > 1 and years[0] in possible and years[-1] in possible and np.ptp(years) < len(years)
        )
        if is_run and len(starts) > 1 and starts[0] > 0 and starts[-1] <= MAX_DAY_AND_MONTH:
            return True
    return False


def _are_unpadded_months(values: np.ndarray) -> bool:
    """As a number, 2021.2 comes after 2021.11."""
    years, fractions = np.divmod(values, 1)
    months = set((100 * fractions).round(6))
    is_year = (years >= YEARS[4].start) & (years < YEARS[4].stop)
    return bool(is_year.all()) and {11, 20} <= months <= {11, 12, *range(10, 100, 10)}
