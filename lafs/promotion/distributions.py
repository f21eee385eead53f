"""A column's values as one byte each: a number's percentile, or a category's rank."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from ..data.column_types import ColumnType, column_type_of
from ..data.values import as_text, epoch_seconds
from ..monitoring.comparison import is_retyped
from ..monitoring.profile import ColumnProfile

MISSING_CODE = 255
OTHER_CODE = 254  # a category that is not among the listed ones
_MIN_CATEGORY_ROWS = 2  # A text that occurs once says nothing about the next table, and may be personal.


@dataclass(frozen=True)
class Distribution:
    """One column of a training table. The names of the fields are stored."""

    kind: ColumnType
    quantiles: list[float]  # at 1%, 3%, ... 99%; empty for categories, or if there are no values
    categories: dict[str, float]  # the common ones, with their shares of the values

    @classmethod
    def of(cls, profile: ColumnProfile) -> "Distribution":
        common = {
            category: share
            for category, share in islice(profile.categories.items(), OTHER_CODE)
            if round(share * profile.n_values) >= _MIN_CATEGORY_ROWS
        }
        return cls(profile.kind, _rounded(profile.quantiles[2::4]).tolist(), common)

    def fits(self, column: pd.Series) -> bool:
        """Whether the column still has this type. Booleans count as numbers."""
        return not is_retyped(self.kind, column_type_of(column))

    def encode(self, column: pd.Series) -> np.ndarray:
        """(n,) uint8, or `MISSING_CODE`. Equal numbers get the middle of their range of percentiles."""
        if self.kind == "category":
            positions, distinct = pd.factorize(column)
            ranks = {category: rank for rank, category in enumerate(self.categories)}
            codes = [ranks.get(as_text(value), OTHER_CODE) for value in distinct]
            return np.array([*codes, MISSING_CODE], dtype=np.uint8)[positions]
        values, quantiles = as_numbers(column), np.array(self.quantiles)
        percentiles = quantiles.searchsorted(values) + quantiles.searchsorted(values, "right")
        return np.where(np.isnan(values), MISSING_CODE, percentiles).astype(np.uint8)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """(n,) a number that is typical of each code, or NaN. A category stays its code."""
        values = codes.astype(float)
        if quantiles := self.quantiles:
            # The outer codes lie beyond the outer quantiles, so that a rare flag keeps its own value.
            lowest = quantiles[0] - ((quantiles[1] - quantiles[0]) / 2 or 1)
            highest = quantiles[-1] + ((quantiles[-1] - quantiles[-2]) / 2 or 1)
            points = [0, *range(1, 2 * len(quantiles), 2), 2 * len(quantiles)]
            values = np.interp(codes, points, [lowest, *quantiles, highest])
        return np.where(codes == MISSING_CODE, np.nan, values)


def as_numbers(column: pd.Series) -> np.ndarray:
    """(n,) float64, with dates as epoch seconds, rounded like a distribution's quantiles."""
    values = epoch_seconds(column) if column.dtype.kind == "M" else column.to_numpy(float, na_value=np.nan)
    return _rounded(values)


def _rounded(values: np.ndarray) -> np.ndarray:
    """Rounding to float32 hides a change of file format."""
    largest = np.finfo(np.float32).max
    return values.clip(-largest, largest).astype(np.float32).astype(float)
