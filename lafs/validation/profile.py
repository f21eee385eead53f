"""One row of facts per column. Validating this small table is quick at any width."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..data.column_types import column_type_of_dtype
from ..data.dataset import Dataset
from ..data.row_ids import integers_count_rows, texts_name_rows
from ..data.values import epoch_seconds
from .leaks import is_filled_for_outcome, is_function_of_class, target_predictability

MAX_BLOCK_CELLS = 4_000_000
MAX_LEAK_SAMPLE_ROWS = 10_000


def profile_columns(dataset: Dataset) -> pd.DataFrame:
    """Per column: `column`, `kind`, `missing_share`, `distinct`, `min`, `max` and `mean` (not for
    categories; dates as epoch seconds), `copy_of`, `like_id`, `predicts_target`, `follows_target` and
    `filled_for_outcome`."""
    features = dataset.features
    n_rows = len(dataset)
    # Shuffled, so that ties in a table sorted by its label do not look informative.
    sample = np.random.default_rng(0).permutation(n_rows)[:MAX_LEAK_SAMPLE_ROWS]
    target = dataset.target.take(sample)
    parts = [
        pd.DataFrame(
            {
                **_describe(block),
                "predicts_target": target_predictability(block[:, sample], target),
                "follows_target": is_function_of_class(block[:, sample], target),
                "filled_for_outcome": is_filled_for_outcome(block[:, sample], target),
            }
        )
        for block in _numeric_blocks(features)
    ]
    profile = pd.concat(parts, ignore_index=True)
    profile.insert(0, "column", dataset.names)
    profile.insert(1, "kind", [column_type_of_dtype(dtype) for dtype in features.dtypes])

    is_text = profile["kind"] == "category"
    has_distinct_integers = profile.pop("is_integer") & (profile["distinct"] == n_rows)
    counts_rows = has_distinct_integers & integers_count_rows(profile["max"] - profile["min"] + 1, n_rows)
    names_rows = is_text & texts_name_rows(profile["distinct"], n_rows)
    profile["like_id"] = counts_rows | names_rows
    profile.loc[is_text, ["min", "max", "mean"]] = np.nan
    first = profile.groupby(profile.pop("fingerprint"))["column"].transform("first")
    profile["copy_of"] = first.where((first != profile["column"]) & (profile["distinct"] > 1))
    return profile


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


def _numeric_blocks(features: pd.DataFrame) -> Iterator[np.ndarray]:
    """The table as float64 blocks of shape (some columns, rows)."""
    width = max(1, MAX_BLOCK_CELLS // len(features))
    for start in range(0, features.shape[1], width):
        part = features.iloc[:, start : start + width]
        for name, dtype in part.dtypes.items():
            if column_type_of_dtype(dtype) == "category":
                part[name] = part[name].cat.codes.where(part[name].notna())
            elif column_type_of_dtype(dtype) == "date":
                part[name] = epoch_seconds(part[name])
        yield np.ascontiguousarray(part.to_numpy(np.float64, na_value=np.nan).T)


def _describe(block: np.ndarray) -> dict[str, object]:
    ordered = np.sort(block, axis=1)  # NaN comes last.
    present = np.count_nonzero(~np.isnan(block), axis=1)
    return {
        "missing_share": 1 - present / block.shape[1],
        "distinct": np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + (present > 0),
        "min": ordered[:, 0],
        "max": ordered[np.arange(len(block)), present - 1],
        "mean": np.nansum(block, axis=1) / np.where(present > 0, present, np.nan),
        "is_integer": (block == np.round(block)).all(axis=1),
        "fingerprint": [hashlib.sha256(column).digest() for column in block],
    }
