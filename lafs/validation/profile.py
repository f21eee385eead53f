"""What validation checks: one row of facts per column, which is quick at any width, and one for the table."""

import hashlib

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.row_ids import integers_count_rows, texts_name_rows
from ..monitoring.profile import ColumnProfile, numeric_blocks, profile_block
from .leaks import is_filled_for_outcome, is_function_of_class, target_predictability

MAX_LEAK_SAMPLE_ROWS = 10_000


def profile_columns(dataset: Dataset) -> pd.DataFrame:
    """Return the run's profile.csv: each column's profile, and whether it is a leak, a row id or a copy."""
    # Shuffled, so that ties in a table sorted by its label do not look informative.
    sample = np.random.default_rng(0).permutation(len(dataset))[:MAX_LEAK_SAMPLE_ROWS]
    target = dataset.target.take(sample)
    parts = []
    for columns, values in numeric_blocks(dataset.features):
        profiles = profile_block(columns, values, with_distributions=False).values()
        sampled = values[:, sample]
        facts = {
            "column": list(columns.columns),
            "kind": [profile.kind for profile in profiles],
            "missing_share": [profile.missing_share for profile in profiles],
            "distinct": [profile.distinct for profile in profiles],
            "min": [profile.minimum for profile in profiles],
            "max": [profile.maximum for profile in profiles],
            "mean": [profile.mean for profile in profiles],
            "predicts_target": target_predictability(sampled, target),
            "follows_target": is_function_of_class(sampled, target),
            "filled_for_outcome": is_filled_for_outcome(sampled, target),
            "like_id": [_is_like_id(profile) for profile in profiles],
            "fingerprint": [hashlib.sha256(column).digest() for column in values],
        }
        parts.append(pd.DataFrame(facts))
    table = pd.concat(parts, ignore_index=True)
    first = table.groupby(table.pop("fingerprint"))["column"].transform("first")
    return table.assign(copy_of=first.where((first != table["column"]) & (table["distinct"] > 1)))


def profile_table(dataset: Dataset) -> pd.DataFrame:
    """One row of facts about the whole table."""
    target = dataset.target
    counts = np.unique(target.values, return_counts=True)[1]
    facts = {
        "rows": len(dataset),
        "target_values": len(counts),
        "smallest_class": counts.min() if target.task == "classification" else len(dataset),
        "events": len(dataset) if target.event is None else target.event.sum(),
        "duplicate_rows": pd.util.hash_pandas_object(dataset.features, index=False).duplicated().sum(),
    }
    return pd.DataFrame([facts])


def _is_like_id(profile: ColumnProfile) -> bool:
    if profile.kind == "category":
        return texts_name_rows(profile.distinct, profile.rows)
    has_distinct_integers = profile.is_whole and profile.distinct == profile.rows
    return has_distinct_integers and integers_count_rows(profile.maximum - profile.minimum + 1, profile.rows)
