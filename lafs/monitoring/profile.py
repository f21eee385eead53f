"""The column profile: what one column of a table holds, in a few numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..data.column_types import ColumnType, column_type_of_dtype
from ..data.schema import NumberRange
from ..data.values import as_text, epoch_seconds

QUANTILE_LEVELS = np.arange(201) / 200
MAX_BLOCK_CELLS = 4_000_000
MAX_SAMPLE_CELLS = 20_000_000
MIN_SAMPLE_ROWS = 1000
MAX_SAMPLE_ROWS = 50_000

_DECILE_LEVELS = np.linspace(0.1, 0.9, 9)
_no_values = partial(np.empty, 0)


@dataclass(frozen=True)
class Stretches:
    """The most that a column showed in any stretch of so many consecutive training rows.

    The defaults are for a profile that has no stretches.
    """

    rows: int = 0
    missing_share: float = 0.0
    commonest_share: float = 0.0  # of one value
    unseen_share: float = 0.0  # of the values that no earlier row had
    median_ratio: float = 1.5  # between the stretches with the largest and the smallest values


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One column. Dates count as epoch seconds, and booleans as 0 and 1.

    A field keeps its default where it does not apply, or where a stored profile lacks it.

    Attributes
    ----------
    kind : {"number", "boolean", "date", "category"}
    rows : int
    missing_share : float
    distinct : int
        The number of different values.
    minimum, maximum, mean : float
    is_whole : bool
        Whether it has values, and all are whole numbers.
    quantiles : ndarray
        The values at `QUANTILE_LEVELS`.
    magnitudes : ndarray
        The same of the absolute values without the zeros, which a change of unit scales alike.
    deciles : ndarray
        The different values among the nine deciles.
    decile_shares : ndarray
        The `cumulative_shares` of the values at `deciles`.
    categories : dict of str to float
        Each category's share of the values, largest first.
    unseen_share : float
        The share of new values that is expected to be in no category that the model knows.
    stretches : tuple of Stretches
        For several lengths, the shortest first.
    persistence : float
        How often a row repeats the value of the row before it: 0 as by chance, and 1 always.
    """

    kind: ColumnType
    rows: int
    missing_share: float
    distinct: int = 0
    minimum: float = np.nan
    maximum: float = np.nan
    mean: float = np.nan
    is_whole: bool = False
    quantiles: np.ndarray = field(default_factory=_no_values)
    magnitudes: np.ndarray = field(default_factory=_no_values)
    deciles: np.ndarray = field(default_factory=_no_values)
    decile_shares: np.ndarray = field(default_factory=_no_values)
    categories: dict[str, float] = field(default_factory=dict)
    unseen_share: float = 0.0
    stretches: tuple[Stretches, ...] = ()
    persistence: float = 0.0

    @property
    def n_values(self) -> float:
        """The number of rows that have a value."""
        return self.rows * (1 - self.missing_share)

    @property
    def number_range(self) -> NumberRange | None:
        """The range of a column of numbers."""
        if self.kind != "number":
            return None
        if np.isnan(self.minimum):
            return NumberRange(0, 0)
        is_binary = self.is_whole and self.minimum >= 0 and self.maximum <= 1
        return NumberRange(self.minimum, self.maximum, is_binary)

    def stretches_like(self, n_rows: int) -> Stretches:
        """The longest stretches that have at most so many rows."""
        return next((each for each in reversed(self.stretches) if each.rows <= n_rows), Stretches())

    def for_model(self, known: Sequence[str]) -> "ColumnProfile":
        """Return the profile with just the categories that a model knows, and its `unseen_share`."""
        if self.kind != "category":
            return self
        if not self.categories:  # Too many to be stored, so the shares are guesses.
            unseen_share = 1 - len(known) / self.distinct if self.distinct else self.unseen_share
            shares = {text: (1 - unseen_share) / len(known) for text in known}
            return replace(self, categories=shares, unseen_share=unseen_share)
        shares = {text: self.categories.get(text, 0.0) for text in known}
        shares = dict(sorted(shares.items(), key=lambda item: -item[1]))
        # Good and Turing's estimate, the share of the values that occur once, and what the model left out.
        counts = np.rint(np.array(list(shares.values())) * self.n_values)
        unseen_share = np.sum(counts == 1) / self.n_values + max(0.0, round(1 - sum(shares.values()), 9))
        return replace(self, categories=shares, unseen_share=float(unseen_share))


def profile_features(features: pd.DataFrame) -> dict[str, ColumnProfile]:
    """Return the profile of each column.

    >>> profile = profile_features(pd.DataFrame({"age": [20, 30, None, 70]}))["age"]
    >>> profile.missing_share, profile.maximum, profile.mean
    (0.25, 70.0, 40.0)
    """
    profiles = {}
    for columns, values in numeric_blocks(features):
        profiles.update(profile_block(columns, values))
    return profiles


def profile_sample(features: pd.DataFrame) -> dict[str, ColumnProfile]:
    """Profile at most `sample_size` rows. Categories are counted in all rows, so that none is missed."""
    n_rows = sample_size(features.shape[1])
    if len(features) <= n_rows:
        return profile_features(features)
    profiles = profile_features(features.sample(n_rows, random_state=0))
    return {
        name: replace(each, categories=category_shares(features[name])) if each.kind == "category" else each
        for name, each in profiles.items()
    }


def sample_size(n_columns: int) -> int:
    """Return the most rows from which the distributions of so many columns are estimated."""
    return int(np.clip(MAX_SAMPLE_CELLS // n_columns, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))


def numeric_blocks(features: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Yield some columns at a time, with their values as float64 (columns, rows). Categories become codes."""
    width = max(1, MAX_BLOCK_CELLS // len(features))
    for start in range(0, features.shape[1], width):
        columns = features.iloc[:, start : start + width]
        numbers = columns.copy(deep=False)
        for name, dtype in columns.dtypes.items():
            if column_type_of_dtype(dtype) == "category":
                numbers[name] = columns[name].astype("category").cat.codes.where(columns[name].notna())
            elif column_type_of_dtype(dtype) == "date":
                numbers[name] = epoch_seconds(columns[name])
        yield columns, np.ascontiguousarray(numbers.to_numpy(np.float64, na_value=np.nan).T)


def profile_block(
    columns: pd.DataFrame, values: np.ndarray, *, with_distributions: bool = True
) -> dict[str, ColumnProfile]:
    """Profile one of `numeric_blocks`. The quantiles and categories take most of the time on a wide table."""
    n_rows = len(columns)
    ordered = np.sort(values, axis=1)  # NaN comes last.
    n_values = np.count_nonzero(~np.isnan(values), axis=1)
    distinct = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + (n_values > 0)
    n_whole = np.count_nonzero(values == np.round(values), axis=1)
    sums = np.nansum(values, axis=1)
    profiles = {}
    for at, (name, dtype) in enumerate(columns.dtypes.items()):
        kind = column_type_of_dtype(dtype)
        present = ordered[at, : n_values[at]]
        facts: dict[str, Any] = {}
        if kind == "category":
            facts["categories"] = category_shares(columns[name]) if with_distributions else {}
        elif len(present):
            facts = distribution_of(present) if with_distributions else {}
            facts["minimum"] = float(present[0])
            facts["maximum"] = float(present[-1])
            facts["mean"] = float(sums[at] / len(present))
            facts["is_whole"] = bool(n_whole[at] == len(present))
        missing_share = 1 - len(present) / n_rows
        profiles[str(name)] = ColumnProfile(kind, n_rows, missing_share, int(distinct[at]), **facts)
    return profiles


def category_shares(column: pd.Series) -> dict[str, float]:
    """Return the share of each category that occurs, by its text, largest first."""
    counts = column.value_counts()
    counts = counts[counts > 0]
    by_text = counts.groupby([as_text(key) for key in counts.index]).sum()
    return (by_text.sort_values(ascending=False, kind="stable") / counts.sum()).to_dict()


def quantiles_at(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return quantiles of sorted values, each of which is one of the values."""
    return ordered.take((levels * len(ordered)).astype(int), mode="clip") if len(ordered) else ordered


def cumulative_shares(ordered: np.ndarray, edges: np.ndarray, slack: np.ndarray | float = 0) -> np.ndarray:
    """The shares below each edge, then up to it: on discrete values either alone misses one direction.

    A value within `slack` of an edge counts as equal to it.
    """
    counts = [ordered.searchsorted(edges - slack), ordered.searchsorted(edges + slack, "right")]
    return np.concatenate(counts) / len(ordered)


def distribution_of(ordered: np.ndarray) -> dict[str, Any]:
    """The fields of a profile that describe these sorted values."""
    deciles = np.unique(quantiles_at(ordered, _DECILE_LEVELS))
    return {
        "quantiles": quantiles_at(ordered, QUANTILE_LEVELS),
        "magnitudes": quantiles_at(np.sort(np.abs(ordered[ordered != 0])), QUANTILE_LEVELS),
        "deciles": deciles,
        "decile_shares": cumulative_shares(ordered, deciles),
    }
