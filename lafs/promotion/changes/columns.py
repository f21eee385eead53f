"""Changes in one column's distribution.

A gross change counts by itself. A moderate one could be a season, so it counts only if the champion suffers.
In new rows, a column may also move by its seasonal range in training.
"""

import numpy as np
import pandas as pd

from ...errors import format_names
from ...monitoring.profile import category_shares, quantiles_at
from ..distributions import LEVELS, Distribution, as_numbers
from .scope import Scope

MAX_MISSING_CHANGE = 0.2
MAX_UNSEEN_SHARE = 0.25
MAX_FAR_SHARE = 0.15
MAX_SPREAD_RATIO = 3.0
MAX_MAGNITUDE_RATIO = 5.0
MAX_RARE_VALUE_RISE = 0.2  # as when a default fills the gaps
MAX_COMMON_VALUE_RISE = 0.45
MAX_DISTANCE = 0.85
MAX_HARMFUL_DISTANCE = 0.15
MAX_HARMFUL_SPREAD_RATIO = 1.4
_MAX_RARE_SHARE = 0.1
_MIN_STUCK_SHARE = 0.995
_MIN_OUTSIDE_SHARE = 0.9
_MIN_SEASONAL_RANGE = 0.2
_RANGE_PADDING = 0.25  # of the range, on each side
_TAIL_QUANTILES = 2  # on each side, left out of the spread


def describe_column_change(
    old: Distribution, column: pd.Series, scope: Scope, is_harmful: bool
) -> str | None:
    """How the column has changed, as the end of a sentence, or None if it means the same."""
    seasonal_range = old.seasonal_range * scope.new_share
    missing = float(column.isna().mean())
    max_missing_change = MAX_HARMFUL_DISTANCE if is_harmful else MAX_MISSING_CHANGE
    # Only a column that had gaps can have had them by season.
    allowed = max(max_missing_change + (seasonal_range if old.missing else 0), scope.noise())
    is_emptied = missing == 1 and 1 - old.missing > scope.noise()
    if is_emptied or missing - old.missing > allowed or (is_harmful and old.missing - missing > allowed):
        return f"is missing in {missing:.0%} of the rows, against {old.missing:.0%}"
    if missing == 1 or old.kind == "date" or not old.fits(column):
        return None
    noise = scope.noise(1 - max(missing, old.missing))
    if old.categories:
        return _describe_categories(old.categories, column, seasonal_range, noise, is_harmful)
    if old.quantiles:
        values = as_numbers(column)
        return _describe_numbers(
            np.array(old.quantiles), values[~np.isnan(values)], seasonal_range, noise, is_harmful
        )
    return None


def _describe_categories(
    old: dict[str, float], column: pd.Series, seasonal_range: float, noise: float, is_harmful: bool
) -> str | None:
    shares = pd.Series(category_shares(column))
    unseen = shares[~shares.index.isin(list(old))]
    unlisted_share = 1 - sum(old.values())
    max_unseen_share = MAX_HARMFUL_DISTANCE if is_harmful else MAX_UNSEEN_SHARE
    if unseen.sum() - unlisted_share > max(max_unseen_share + seasonal_range, noise):
        return f"has unseen categories in {unseen.sum():.0%} of the rows ({format_names(unseen.index, 3)})"
    changes = shares.drop(unseen.index).sub(pd.Series(old), fill_value=0)
    category = changes.abs().idxmax()
    share = shares.get(category, 0.0)
    is_harmful_change = is_harmful and abs(changes[category]) > max(
        MAX_HARMFUL_DISTANCE + seasonal_range, noise
    )
    if is_harmful_change or _has_taken_over(old[category], share, seasonal_range, noise):
        return f"is {category!r} in {share:.0%} of the rows, against {old[category]:.0%}"
    return None


def _describe_numbers(
    old: np.ndarray, values: np.ndarray, seasonal_range: float, noise: float, is_harmful: bool
) -> str | None:
    """`old` are the training quantiles, and `values` are today's, with none missing."""
    new = quantiles_at(np.sort(values), LEVELS)
    distance = _distance(old, new)
    distinct, counts = np.unique(values, return_counts=True)
    commonest = distinct[counts.argmax()]
    share = counts.max() / len(values)
    old_share = float(np.mean(old == commonest))
    if _has_taken_over(old_share, share, seasonal_range, noise):
        return f"is {commonest:.6g} in {share:.0%} of the rows, against {old_share:.0%}"

    padding = (_RANGE_PADDING + 2 * seasonal_range) * (old[-1] - old[0])
    far_share = np.mean((values < old[0] - padding) | (values > old[-1] + padding))
    if far_share > max(MAX_FAR_SHARE, noise):
        return f"is far outside its range in {far_share:.0%} of the rows: {_describe_ranges(old, new)}"
    if distance <= noise:
        return None

    growth = _spread(new) / _spread(old) if _spread(old) and _spread(new) else 1.0
    # One season is narrower than the year.
    spread_ratio = growth if seasonal_range > _MIN_SEASONAL_RANGE else max(growth, 1 / growth)
    is_gross = (
        spread_ratio > MAX_SPREAD_RATIO
        or distance > MAX_DISTANCE + seasonal_range
        or _has_other_unit(old, new)
    )
    is_moderate = (
        spread_ratio > MAX_HARMFUL_SPREAD_RATIO + seasonal_range
        or distance > MAX_HARMFUL_DISTANCE + seasonal_range
    )
    if is_gross or (is_moderate and is_harmful):
        return f"has shifted: {_describe_ranges(old, new)}"
    return None


def _has_taken_over(old_share: float, share: float, seasonal_range: float, noise: float) -> bool:
    """Whether one value has become far more common, or the only one."""
    max_rise = MAX_RARE_VALUE_RISE if old_share < _MAX_RARE_SHARE else MAX_COMMON_VALUE_RISE
    if share >= _MIN_STUCK_SHARE:
        max_rise = _MAX_RARE_SHARE
    return share - old_share > max(max_rise + seasonal_range, noise)


def _has_other_unit(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether nearly all values are outside the old range, and of another order of magnitude."""
    smaller, larger = sorted([np.median(np.abs(old)), np.median(np.abs(new))])
    outside_share = np.mean((new < old[0]) | (new > old[-1]))
    return bool(outside_share > _MIN_OUTSIDE_SHARE and larger > MAX_MAGNITUDE_RATIO * smaller)


def _distance(old: np.ndarray, new: np.ndarray) -> float:
    """The Kolmogorov-Smirnov distance between two equally long lists of quantiles."""
    both = np.concatenate([old, new])
    return float(np.abs(old.searchsorted(both, "right") - new.searchsorted(both, "right")).max() / len(old))


def _spread(quantiles: np.ndarray) -> float:
    """The mean distance from the median, without the tails."""
    inner = quantiles[_TAIL_QUANTILES:-_TAIL_QUANTILES]
    return float(np.abs(inner - np.median(inner)).mean())


def _describe_ranges(old: np.ndarray, new: np.ndarray) -> str:
    def describe(quantiles: np.ndarray) -> str:
        low, median, high = quantiles[[_TAIL_QUANTILES, len(quantiles) // 2, -1 - _TAIL_QUANTILES]]
        return f"{median:.4g} ({low:.4g} to {high:.4g})"

    return f"its median and middle 90% are {describe(new)}, against {describe(old)}"
