"""What the gate keeps of a column's profile, with its seasonal range and its association with the target."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..data.column_types import ColumnType, column_type_of
from ..data.responses import Cox
from ..data.target import Target
from ..data.values import as_text, epoch_seconds
from ..monitoring.comparison import critical_distance, is_retyped
from ..monitoring.profile import ColumnProfile, profile_features

N_QUANTILES = 50
LEVELS = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
MISSING_CODE = 255
OTHER_CODE = 254  # a category that is not among the listed ones
_MIN_CATEGORY_ROWS = 2  # A text that occurs once says nothing about the next table, and may be personal.
_SHORT_PERIOD_ROWS = 50
_N_LONG_PERIODS = 5
_PERIOD_FALSE_ALARM_FACTOR = 10  # A table has many columns, and a false season blunts its checks.
_N_BINS = 10
_MAX_OUTCOMES = 10  # of the classes, the largest
_STORED_KEYS = ("kind", "missing", "quantiles", "categories", "swing", "association")  # in the fields' order


@dataclass(frozen=True)
class Distribution:
    """One column of a training table."""

    kind: ColumnType
    missing: float  # the share of the rows
    quantiles: list[float]  # at `LEVELS`; empty for categories, or if there are no values
    categories: dict[str, float]  # the common ones, with their shares of the values
    seasonal_range: float = 0.0  # how far a period of the table was from the whole, as in a season
    association: float | None = None  # with the target, from 0 to 1

    @classmethod
    def of(cls, profile: ColumnProfile) -> "Distribution":
        quantiles = _rounded(profile.quantiles[2::4])  # These are at `LEVELS`.
        common = [
            (category, share)
            for category, share in islice(profile.categories.items(), OTHER_CODE)
            if round(share * profile.n_values) >= _MIN_CATEGORY_ROWS
        ]
        return cls(profile.kind, profile.missing_share, quantiles.tolist(), dict(common))

    @classmethod
    def of_column(cls, column: pd.Series) -> "Distribution":
        return cls.of(profile_features(column.to_frame("column"))["column"])

    @classmethod
    def from_deciles(cls, profile: ColumnProfile) -> "Distribution":
        """From a stored profile. Its deciles say nothing about the tails, so those are wide."""
        edges = profile.deciles
        quantiles = []
        if len(edges):
            # Each edge spans the shares below it and up to it, so a common value keeps its weight.
            shares = profile.decile_shares.reshape(2, -1).T.ravel()
            quantiles = np.interp(LEVELS, shares, np.repeat(edges, 2)).tolist()
            tail = float(edges[-1] - edges[0]) / 2
            quantiles[0] -= tail
            quantiles[-1] += tail
        return cls(profile.kind, profile.missing_share, quantiles, profile.categories)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Distribution":
        return cls(*(stored[key] for key in _STORED_KEYS))

    def to_json(self) -> dict[str, Any]:
        return dict(zip(_STORED_KEYS, vars(self).values(), strict=True))

    def fits(self, column: pd.Series) -> bool:
        """Whether the column still has this type. Booleans count as numbers."""
        return not is_retyped(self.kind, column_type_of(column))

    def codes(self, column: pd.Series) -> np.ndarray:
        """(n,) uint8: each number's percentile in this distribution, or each category's rank by share."""
        if self.kind != "category":
            return self.percentiles(as_numbers(column))
        positions, distinct = pd.factorize(column)
        ranks = {category: rank for rank, category in enumerate(self.categories)}
        codes = [ranks.get(as_text(value), OTHER_CODE) for value in distinct]
        return np.array([*codes, MISSING_CODE], dtype=np.uint8)[positions]

    def percentiles(self, values: np.ndarray) -> np.ndarray:
        """(n,) uint8 from 0 to 100, or `MISSING_CODE`. Equal values get the middle of their range."""
        quantiles = np.array(self.quantiles)
        percentiles = quantiles.searchsorted(values) + quantiles.searchsorted(values, "right")
        return np.where(np.isnan(values), MISSING_CODE, percentiles).astype(np.uint8)


def as_numbers(column: pd.Series) -> np.ndarray:
    """(n,) float64, with dates as epoch seconds, rounded like a distribution's quantiles."""
    values = epoch_seconds(column) if column.dtype.kind == "M" else column.to_numpy(float, na_value=np.nan)
    return _rounded(values)


def _rounded(values: np.ndarray) -> np.ndarray:
    """Rounding to float32 hides a change of file format."""
    largest = np.finfo(np.float32).max
    return values.clip(-largest, largest).astype(np.float32).astype(float)


def is_sorted(column: pd.Series) -> bool:
    """Whether the rows are in the order of this column, or each of its categories forms one run."""
    column = column.dropna()
    if column_type_of(column) == "category":
        column = pd.Series(pd.factorize(column)[0])
    return column.is_monotonic_increasing != column.is_monotonic_decreasing  # A constant column is both.


def measure_seasonal_range(codes: np.ndarray) -> float:
    """The largest Kolmogorov-Smirnov distance between a run of rows and all rows, or 0 if noise explains it.

    `codes` (n,) are in the order of time.
    """
    levels, codes = np.unique(codes, return_inverse=True)
    overall = np.bincount(codes).cumsum() / len(codes)
    seasonal_range = 0.0
    for length in (_SHORT_PERIOD_ROWS, max(_SHORT_PERIOD_ROWS, len(codes) // _N_LONG_PERIODS)):
        n_periods = len(codes) // length
        if n_periods < 2:
            continue
        cells = np.repeat(np.arange(n_periods), length) * len(levels) + codes[: n_periods * length]
        counts = np.bincount(cells, minlength=n_periods * len(levels)).reshape(n_periods, -1)
        distance = float(np.abs(counts.cumsum(axis=1) / length - overall).max())
        if distance > critical_distance(length, np.inf, _PERIOD_FALSE_ALARM_FACTOR * n_periods):
            seasonal_range = max(seasonal_range, distance)
    return seasonal_range


def centred_outcomes(target: Target) -> np.ndarray:
    """(outcomes, n) class indicators, ranks of the response or of martingale residuals, less their mean."""
    if target.task == "classification":
        largest = np.argsort(-np.bincount(target.values), kind="stable")[:_MAX_OUTCOMES]
        outcomes = (target.values == largest[:, None]).astype(float)
    elif target.event is not None and target.event.any():
        outcomes = rankdata(Cox(target, np.ones(len(target))).martingale_residuals())[None]
    else:
        outcomes = rankdata(target.values)[None]
    return outcomes - outcomes.mean(axis=1, keepdims=True)


def measure_association(codes: np.ndarray, kind: ColumnType, outcomes: np.ndarray) -> float:
    """The share of the outcomes' variance that the column's deciles or categories explain, beyond chance."""
    if kind != "category":
        deciles = np.minimum(codes // _N_BINS, _N_BINS - 1)
        codes = np.where(codes == MISSING_CODE, _N_BINS, deciles)
    sizes = np.bincount(codes)
    degrees_of_freedom = len(codes) - np.count_nonzero(sizes)
    total = np.sum(outcomes**2)
    if total == 0 or degrees_of_freedom < 1:
        return 0.0
    explained = sum(np.sum(np.bincount(codes, outcome) ** 2 / np.maximum(sizes, 1)) for outcome in outcomes)
    return max(0.0, float(1 - (1 - explained / total) * (len(codes) - 1) / degrees_of_freedom))
