"""Categories that a model does not know, and so reads as missing."""

from collections import Counter
from collections.abc import Collection, Mapping

import pandas as pd

from ..data.cell_formats import CategoryFormat
from ..data.values import as_text
from ..errors import format_names
from .profile import ColumnProfile

MAX_EXAMPLES = 3
_MAX_EXPECTED_RATIO = 3


def unseen_categories(profile: ColumnProfile, values: pd.Series) -> list[str]:
    """The values that are not among the profile's categories, the commonest first."""
    known = CategoryFormat(list(profile.categories))
    counts = values.value_counts()
    return [value for value in counts.index[counts > 0] if known.code(as_text(value)) is None]


def format_examples(values: list[str]) -> str:
    return format_names(as_text(value)[:60] for value in values[:MAX_EXAMPLES])


class UnseenCategories:
    """Counts them in all rows, a batch at a time."""

    def __init__(self, profiles: Mapping[str, ColumnProfile]) -> None:
        self._profiles = {name: profile for name, profile in profiles.items() if profile.kind == "category"}
        self._n_rows = 0
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def add(self, batch: pd.DataFrame) -> None:
        """Take in the next rows."""
        self._n_rows += len(batch)
        for name, profile in self._profiles.items():
            if unseen := unseen_categories(profile, batch[name]):
                self._counts[name] += int(batch[name].isin(unseen).sum())
                self._examples[name] = sorted({*self._examples.get(name, ()), *unseen})[:MAX_EXAMPLES]

    def describe(self, *, expected: bool, besides: Collection[str] = ()) -> list[str]:
        """A sentence for each column that has about as many as training suggests, or else that has more."""
        return [
            f"Column {name!r} has categories that the model does not know in {count:,} of {self._n_rows:,} "
            f"rows, such as {format_examples(self._examples[name])}. They count as missing."
            for name, count in self._counts.items()
            if name not in besides and self._is_expected(name) == expected
        ]

    def _is_expected(self, name: str) -> bool:
        return self._counts[name] <= _MAX_EXPECTED_RATIO * self._profiles[name].unseen_share * self._n_rows
