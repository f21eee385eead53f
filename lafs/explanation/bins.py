"""A column of any type as a few bins, and its values as text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.column_types import column_type_of

MISSING_LABEL = "(missing)"
OTHER_LABEL = "(other)"
MAX_CATEGORIES = 40  # of a column in an additive model
MAX_EXTRA_DIGITS = 6


@dataclass(frozen=True)
class Bins:
    """No bin is empty, and the missing values have the last one."""

    codes: np.ndarray  # (n,)
    labels: list[str]


def bin_column(column: pd.Series, max_bins: int) -> Bins:
    """Numbers and dates in bins of about equal size, and categories by frequency."""
    is_present = column.notna().to_numpy()
    values = column[is_present]
    if column_type_of(column) == "category":
        present = _bin_categories(values, max_bins)
    else:
        present = _bin_ordered(values.to_numpy(), max_bins)
    codes = np.full(len(column), len(present.labels))
    codes[is_present] = present.codes
    return Bins(codes, present.labels if is_present.all() else [*present.labels, MISSING_LABEL])


def indicators(codes: np.ndarray) -> sparse.csr_array:
    """(n, bins) a 1 in each row's bin."""
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _bin_categories(values: pd.Series, max_bins: int) -> Bins:
    codes, categories = pd.factorize(values, sort=True)
    by_frequency = np.argsort(-np.bincount(codes), kind="stable")
    labels = [str(categories[code]) for code in by_frequency[:max_bins]]
    if len(categories) > max_bins:
        labels[-1] = OTHER_LABEL
    return Bins(np.argsort(by_frequency).clip(max=max_bins - 1)[codes], labels)


def _bin_ordered(values: np.ndarray, max_bins: int) -> Bins:
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    bin_of_value = np.arange(len(distinct))
    if len(distinct) > max_bins:
        middle_ranks = (counts.cumsum() - counts / 2) / len(values)
        bin_of_value = np.unique((middle_ranks * max_bins).astype(int), return_inverse=True)[1]
    bins = np.split(distinct, np.flatnonzero(np.diff(bin_of_value)) + 1) if len(distinct) else []
    extra = digits_to_tell_apart([members[0] for members in bins], format_value)
    ends = [(format_value(members[0], extra), format_value(members[-1], extra)) for members in bins]
    labels = [low if low == high else f"{low} to {high}" for low, high in ends]
    return Bins(bin_of_value[codes], labels)


def digits_to_tell_apart(values: Sequence[Any], write: Callable[[Any, int], str]) -> int:
    """How many extra digits `write` needs to give each of these values a text of its own.

    >>> digits_to_tell_apart([1, 2], format_value), digits_to_tell_apart([40.712, 40.718], format_value)
    (0, 1)
    """
    distinct = set(values)
    for extra in range(MAX_EXTRA_DIGITS):
        if len({write(value, extra) for value in distinct}) == len(distinct):
            return extra
    return MAX_EXTRA_DIGITS


def format_value(value: Any, extra_digits: int = 0) -> str:
    """A cell as short text.

    >>> format_value(0.123456), format_value(2024.0), format_value(1234567.8), format_value(np.True_)
    ('0.123', '2024', '1,234,568', 'true')
    """
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, np.datetime64):
        unit: Any = "D" if not extra_digits else "m" if extra_digits == 1 else "s"
        return str(np.datetime_as_string(value, unit=unit)).replace("T", " ")
    if isinstance(value, str):
        return value
    if 100 <= abs(value) < 1e9:
        return f"{value:{',' * bool(abs(value) >= 10_000)}.{extra_digits}f}"
    return f"{value:z.{3 + extra_digits}g}"
