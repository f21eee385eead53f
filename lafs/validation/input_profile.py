"""What a model's columns held in training, for the check of the rows that it scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..data.column_types import column_type_of
from ..data.schema import NumberRange

N_QUANTILES = 201  # in steps of half a percent


@dataclass(frozen=True)
class InputProfile:
    """One column in training. The names of the fields are stored."""

    rows: int
    missing_share: float
    unseen_share: float = 0.0  # of new values, the share that is expected to be in no known category
    number_range: NumberRange | None = None
    magnitudes: list[float] = field(default_factory=list)  # quantiles of the absolute values, without zeros
    is_whole: bool = False

    @classmethod
    def of(cls, column: pd.Series, categories: Sequence[str] = ()) -> "InputProfile":
        """Profile a training column. `categories` are those that the model kept of it."""
        present = column.dropna()
        rows = len(column)
        missing_share = 1 - len(present) / rows
        if column_type_of(column) == "category":
            counts = present.value_counts().to_numpy()
            return cls(rows, missing_share, _unseen_share(counts, len(categories)))
        if column_type_of(column) != "number":
            return cls(rows, missing_share)
        values = present.to_numpy(float)
        values = values[np.isfinite(values)]
        if not len(values):
            return cls(rows, missing_share, number_range=NumberRange(0, 0))
        is_binary = bool(np.isin(values, (0, 1)).all())
        magnitudes = np.abs(values[values != 0])
        levels = np.linspace(0, 1, N_QUANTILES)
        return cls(
            rows,
            missing_share,
            number_range=NumberRange(float(values.min()), float(values.max()), is_binary),
            magnitudes=np.quantile(magnitudes, levels, method="nearest").tolist() if len(magnitudes) else [],
            is_whole=bool((values == np.round(values)).all()),
        )

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "InputProfile":
        """Rebuild a profile from its `asdict`."""
        number_range = stored["number_range"] and NumberRange(**stored["number_range"])
        return cls(**{**stored, "number_range": number_range})

    @classmethod
    def from_summary(cls, rows: int, facts: Mapping[str, Any], categories: Sequence[str]) -> "InputProfile":
        """Profile a column of a format 1 model, which stores no profile.

        `facts` are the column's entry in the version's profile.json, and its `distinct`, `min` and `max`.
        """
        missing_share = facts["missing"]
        if "categories" in facts:
            counts = np.rint(np.array(list(facts["categories"].values())) * rows * (1 - missing_share))
            return cls(rows, missing_share, _unseen_share(counts, len(categories)))
        if facts["kind"] == "category":  # It kept the most frequent ones, so this is an upper bound.
            return cls(rows, missing_share, 1 - len(categories) / max(facts["distinct"], 1))
        if facts["kind"] != "number":
            return cls(rows, missing_share)
        if not facts["distinct"]:
            return cls(rows, missing_share, number_range=NumberRange(0, 0))
        is_binary = facts["distinct"] <= 2 and {facts["min"], facts["max"]} <= {0, 1}
        return cls(rows, missing_share, number_range=NumberRange(facts["min"], facts["max"], is_binary))


def number_ranges(profiles: Mapping[str, InputProfile]) -> dict[str, NumberRange]:
    """Return the range of each column that has one."""
    return {name: profile.number_range for name, profile in profiles.items() if profile.number_range}


def _unseen_share(counts: np.ndarray, n_kept: int) -> float:
    """The Good-Turing estimate, the share of values that occur once, with those that the model left out."""
    counts = np.sort(counts)[::-1]
    n_unseen = (counts[:n_kept] == 1).sum() + counts[n_kept:].sum()
    return float(n_unseen / max(counts.sum(), 1))
