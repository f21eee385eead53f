"""Changes in the target: its classes, their shares, its scale, or the rate of events."""

from collections import defaultdict

import numpy as np

from ...data.target import Target
from ...data.values import as_number
from ...errors import format_names
from ..calibration import odds_ratio
from ..table_summary import TargetSummary, count_class_rows, target_column
from .columns import describe_column_change
from .scope import Scope

MIN_CLASS_ROWS = 10
MAX_RATE_RATIO = 2.0  # of a class's odds, or of the hazard
MAX_RATE_RATIO_IN_NEW_ROWS = 2.5
_MAX_RARE_CLASS_SHARE = 0.02
_MIN_Z = 4.0


def is_rare(n_class_rows: int, n_rows: int) -> bool:
    """Whether a class is too rare to be learnt or scored, as a mistyped label is."""
    return n_class_rows < MIN_CLASS_ROWS and n_class_rows < _MAX_RARE_CLASS_SHARE * n_rows


def rows_of_common_classes(target: Target) -> np.ndarray:
    """(n,) False for the rows of rare classes, if two other classes remain."""
    if target.classes is not None:
        is_real = np.array([not is_rare(count, len(target)) for count in np.bincount(target.values)])
        if is_real.sum() >= 2:
            return is_real[target.values]
    return np.ones(len(target), dtype=bool)


def describe_mixed_labels(target: Target, accepted: list[str]) -> str | None:
    """A sentence if one class is written in two ways, such as yes and 1, unless `accepted` has both."""
    spellings = defaultdict(list)
    class_rows = count_class_rows(target)
    for label, count in class_rows.items():
        if not is_rare(count, len(target)):
            number = as_number(label)
            spellings[number if number in (0, 1) else label.casefold()].append(label)
    if spellings.keys() != {0, 1}:  # Among other labels, "f" and "n" need not both mean false.
        return None
    mixed = [labels for labels in spellings.values() if len(labels) > 1 and not set(labels) <= set(accepted)]
    if not mixed:
        return None
    pairs = "; ".join(
        " and ".join(f"{each!r} ({class_rows[each]:,} rows)" for each in both) for both in mixed
    )
    return f"seems to write one class in two ways: {pairs}"


def describe_class_change(old: TargetSummary | None, old_labels: list[str], target: Target) -> str | None:
    """The classes that the whole table has gained or lost, other than rare ones."""
    class_rows = count_class_rows(target)
    gained = [
        label
        for label, count in class_rows.items()
        if label not in old_labels and not is_rare(count, len(target))
    ]
    lost = [label for label in old_labels if label not in class_rows]
    if old is not None:
        n_old_rows = sum(old.class_rows.values())
        lost = [label for label in lost if not is_rare(old.class_rows.get(label, 0), n_old_rows)]
    parts = []
    if gained:
        n_rows = sum(class_rows[label] for label in gained)
        parts.append(f"has labels that the champion lacks in {n_rows:,} rows: {format_names(gained)}")
    if lost:
        before = "" if old is None else f" ({sum(old.class_rows[label] for label in lost):,} rows before)"
        parts.append(f"has no row of {format_names(lost)}{before}")
    return ", and ".join(parts) or None


def describe_target_change(old: TargetSummary, scope: Scope) -> str | None:
    """How the target's distribution has changed, as the end of a sentence, or None."""
    target = scope.dataset.target
    max_ratio = MAX_RATE_RATIO + (MAX_RATE_RATIO_IN_NEW_ROWS - MAX_RATE_RATIO) * scope.new_share
    if old.task == "survival":
        return _describe_event_rate(old, scope, max_ratio)
    is_harmful = scope.is_champion_harmed
    if old.task == "regression":
        if scope.champion_score is not None and not is_harmful:
            return None  # The features explain the change.
        return describe_column_change(old.distribution, target_column(target), scope, is_harmful)
    if scope.is_champion_biased is False:
        return None
    return _describe_class_shares(old, scope, max_ratio)


def _describe_class_shares(old: TargetSummary, scope: Scope, max_ratio: float) -> str | None:
    target = scope.dataset.target
    class_rows = count_class_rows(target)
    n_old_rows = sum(old.class_rows.values())
    inverse_sizes = 1 / scope.n_units + 1 / scope.n_old_units
    seasonal_range = old.distribution.seasonal_range * scope.new_share
    for label, n_rows in sorted(old.class_rows.items(), key=lambda item: item[1]):
        old_share = n_rows / n_old_rows
        share = class_rows.get(label, 0) / len(target)
        # The arcsine transform gives a share a variance of 1 / 4n, however rare the class.
        z = 2 * abs(np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(old_share))) / np.sqrt(inverse_sizes)
        is_seasonal = abs(share - old_share) <= seasonal_range and 0 < share < 1
        if z > _MIN_Z and odds_ratio(share, old_share) > max_ratio and not is_seasonal:
            return f"is {label!r} in {share:.1%} of the rows, against {old_share:.1%}"
    return None


def _describe_event_rate(old: TargetSummary, scope: Scope, max_ratio: float) -> str | None:
    """The one-sample log-rank test, which allows for the short follow-up of recent rows."""
    target = scope.dataset.target
    assert target.event is not None
    times = np.append(0, old.distribution.quantiles)
    hazard = np.append(0, old.cumulative_hazard)
    if not times[-1] or not hazard[-1]:
        return None
    expected_by_row = np.interp(target.values, times, hazard)
    # Past the longest follow-up, the mean hazard goes on. One outlying time counts as twice that follow-up.
    expected_by_row *= np.clip(target.values / times[-1], 1, 2)
    expected = float(expected_by_row.sum())
    observed = int(target.event.sum())
    variance = len(target) * (1 / scope.n_units + 1 / scope.n_old_units)
    z = 2 * abs(np.sqrt(observed) - np.sqrt(expected)) / np.sqrt(variance)
    if z > _MIN_Z and max(observed, expected) > max_ratio * min(observed, expected):
        return f"has {observed:,} events, where its times led to expect {expected:,.0f}"
    return None
