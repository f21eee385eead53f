"""Checking the rows that a model scores against its training table, a batch at a time.

People score one customer, the top of a sorted file or one segment. Those differ from the training table
too, so only what none of them explains is reported.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ..data.cell_formats import CategoryFormat
from ..errors import format_names
from .profile import ColumnProfile

MIN_VALUES = 20  # with fewer, neither a column's emptiness nor its scale is judged
MAX_SAMPLE_ROWS = 10_000
MAX_SAMPLE_CELLS = 4_000_000

MAX_UNSEEN_GROWTH = 3  # times the expected share
FALSE_ALARM_RATE = 0.001  # for a column's unseen categories
MAX_EXAMPLES = 3

# The more a column was missing in training, the likelier it is to be missing for a whole segment.
MAX_MISSING_IF_COMPLETE = 0.01
MAX_MISSING_IF_DENSE = 0.1
MAX_JUDGED_MISSING = 0.5
MIN_EMPTIED_SHARE_IF_DENSE = 0.5
MIN_EMPTIED_SHARE = 0.99

RANGE_MARGIN = 0.1  # of the training range's width
MIN_OUTSIDE_SHARE = 0.25
MIN_OUTSIDE_SHARE_IF_SORTED = 0.75
MIN_OUTSIDE_VALUES = 10

MIN_MEDIAN_RATIO = 3
MIN_DISTINCT_VALUES = 10
MAX_TAIL_SHARE = 0.02  # of the training values, beyond the new median
MAX_TAIL_GROWTH = 2  # times the rows that training had there
MAX_COUNTED_ROWS = 10_000  # of training; a larger table would excuse any batch as a segment


class InputCheck:
    """Collects counts and a bounded sample of typed rows, and says what is wrong with them.

    The result does not depend on how the rows are split into batches.
    """

    def __init__(
        self, profiles: Mapping[str, ColumnProfile], categories: Mapping[str, Sequence[str]]
    ) -> None:
        self._profiles = profiles
        self._formats = {name: CategoryFormat(known) for name, known in categories.items()}
        self._n_rows = 0
        self._n_missing: Counter[str] = Counter()
        self._n_unseen: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {name: [] for name in categories}
        self._number_columns = [name for name, profile in profiles.items() if profile.number_range]
        self._sample = np.empty((0, len(self._number_columns)))
        self._priorities = np.empty(0)
        self._rng = np.random.default_rng(0)

    def add(self, batch: pd.DataFrame) -> None:
        """Take in the next rows."""
        self._n_rows += len(batch)
        self._n_missing.update(batch.isna().sum().to_dict())
        for name, category_format in self._formats.items():
            counts = batch[name].value_counts(sort=False)
            unseen = [text for text in counts.index if category_format.code(text) is None]
            self._n_unseen[name] += int(counts[unseen].sum())
            self._examples[name] = sorted({*self._examples[name], *unseen})[:MAX_EXAMPLES]
        self._add_to_sample(batch[self._number_columns].to_numpy(float, na_value=np.nan))

    def warnings(self) -> list[str]:
        """Return one sentence for each fault, which names its column."""
        samples = dict(zip(self._number_columns, self._sample.T, strict=True))
        found = []
        for name, profile in self._profiles.items():
            faults = [_emptied(self._n_missing[name], self._n_rows, profile)]
            if self._has_too_many_unseen(name):
                faults.append(self._describe_unseen(name))
            if name in samples:
                faults.append(self._shifted(samples[name], profile))
            found += [f"Column {name!r} {fault}" for fault in faults if fault]
        return found

    def notes(self) -> list[str]:
        """Return a sentence for each column whose unseen categories are as many as is expected."""
        names = [name for name in self._formats if self._n_unseen[name]]
        usual = [name for name in names if not self._has_too_many_unseen(name)]
        return [f"Column {name!r} {self._describe_unseen(name)}" for name in usual]

    def _add_to_sample(self, values: np.ndarray) -> None:
        """Keep the rows with the lowest random priorities, in their order."""
        size = min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // max(values.shape[1], 1))
        priorities = np.concatenate([self._priorities, self._rng.random(len(values))])
        kept = np.sort(np.argsort(priorities)[:size])
        self._sample = np.vstack([self._sample, values])[kept]
        self._priorities = priorities[kept]

    def _has_too_many_unseen(self, name: str) -> bool:
        """A column with many rare categories always brings new ones. In any other, one is too many."""
        if not self._n_unseen[name]:
            return False
        expected = self._profiles[name].unseen_share
        allowed = min(MAX_UNSEEN_GROWTH * expected, (1 + expected) / 2)
        n_values = self._n_rows - self._n_missing[name]
        return bool(bdtrc(self._n_unseen[name] - 1, n_values, allowed) < FALSE_ALARM_RATE)

    def _describe_unseen(self, name: str) -> str:
        return (
            f"has categories that the model does not know in {_count(self._n_unseen[name], self._n_rows)}, "
            f"such as {format_names(text[:60] for text in self._examples[name])}. They count as missing."
        )

    def _shifted(self, sample: np.ndarray, profile: ColumnProfile) -> str | None:
        values = sample[~np.isnan(sample)]
        # A change of unit leaves zeros as they are, and some columns hold little else.
        if profile.number_range and profile.number_range.low <= 0 <= profile.number_range.high:
            values = values[values != 0]
        if len(values) < MIN_VALUES:
            return None
        n_values = len(values) * self._n_rows / len(sample)
        fault = _outside_range(values, profile) or _on_another_scale(values, n_values, profile)
        return fault and f"{fault} Check its unit."


def _count(n: int, n_rows: int) -> str:
    return f"{n:,} of {n_rows:,} row{'s' * (n_rows > 1)} ({100 * n / n_rows:.3g}%)"


def _emptied(n_missing: int, n_rows: int, profile: ColumnProfile) -> str | None:
    is_dense = profile.missing_share <= MAX_MISSING_IF_DENSE
    min_share = MIN_EMPTIED_SHARE_IF_DENSE if is_dense else MIN_EMPTIED_SHARE
    if n_missing < max(MIN_VALUES, min_share * n_rows) or profile.missing_share > MAX_JUDGED_MISSING:
        return None
    missing_in_training = profile.missing_share * min(profile.rows, MAX_COUNTED_ROWS)
    if profile.missing_share > MAX_MISSING_IF_COMPLETE and n_missing <= missing_in_training:
        return None
    return f"is missing in {_count(n_missing, n_rows)}, against {profile.missing_share:.0%} in training."


def _is_sorted(values: np.ndarray) -> bool:
    """Sorted values may be the end of a far larger table, and so be more extreme than any in training."""
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _outside_range(values: np.ndarray, profile: ColumnProfile) -> str | None:
    assert profile.number_range
    low = profile.number_range.low
    high = profile.number_range.high
    margin = RANGE_MARGIN * (high - low)
    # Under a long tail the margin would reach past zero, and hide values that are far too small.
    lowest = max(low - margin, low / 2) if low > 0 else low - margin
    highest = min(high + margin, high / 2) if high < 0 else high + margin
    n_outside = np.count_nonzero((values < lowest) | (values > highest))
    min_share = MIN_OUTSIDE_SHARE_IF_SORTED if _is_sorted(values) else MIN_OUTSIDE_SHARE
    if n_outside < max(MIN_OUTSIDE_VALUES, min_share * len(values)):
        return None
    return (
        f"has {n_outside / len(values):.0%} of its values well outside the training range of {low:g} to "
        f"{high:g}. Their median is {np.median(values):g}."
    )


def _on_another_scale(values: np.ndarray, n_values: float, profile: ColumnProfile) -> str | None:
    """Within the training range, another unit shows as a median where training had hardly any rows."""
    magnitudes = np.abs(values[values != 0])
    if not len(profile.magnitudes) or len(magnitudes) < MIN_VALUES:
        return None
    quantiles = profile.magnitudes
    median = np.median(magnitudes)
    trained_median = np.median(quantiles)
    if 1 / MIN_MEDIAN_RATIO < median / trained_median < MIN_MEDIAN_RATIO:
        return None
    tail_share = min(np.mean(quantiles <= median), np.mean(quantiles >= median))
    tail_rows = tail_share * min(profile.rows, MAX_COUNTED_ROWS)
    is_crowded = tail_share <= MAX_TAIL_SHARE and n_values / 2 > MAX_TAIL_GROWTH * tail_rows + MIN_VALUES
    has_new_fractions = profile.is_whole and np.mean(magnitudes % 1 > 0) > 0.5
    may_be_segment = _is_sorted(values) or len(np.unique(magnitudes)) < MIN_DISTINCT_VALUES
    if has_new_fractions or (is_crowded and not may_be_segment):
        return f"has a median size of {median:g}, against {trained_median:g} in training."
    return None
