"""A profile of a version's training data, and how far new rows have moved from it."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.column_types import column_type_of_dtype

# The largest value of each measure of `measure_drift` that gives no warning.
DRIFT_LIMITS = {"shift": 0.1, "new_categories": 0, "more_missing": 0.05, "retyped": 0}

_MAX_SAMPLE_CELLS = 20_000_000
_MIN_SAMPLE_ROWS = 1000
_MAX_SAMPLE_ROWS = 50_000
_MAX_CATEGORIES = 256  # A column with more is expected to bring new ones.
_DECILES = np.linspace(0.1, 0.9, 9)
_FALSE_ALARM_RATE = 0.01  # for the whole table, however wide
_NUMERIC = ("number", "boolean")


def training_profile(features: pd.DataFrame) -> dict[str, Any]:
    """As JSON: per column its type (`kind`) and missing share, and its deciles or its categories' shares."""
    sample = _sample(features)
    columns: dict[str, dict[str, Any]] = {
        name: {"kind": column_type_of_dtype(dtype), "missing": missing}
        for (name, dtype), missing in zip(sample.dtypes.items(), sample.isna().mean().tolist(), strict=True)
    }
    numeric = [name for name, facts in columns.items() if facts["kind"] in _NUMERIC]
    for name, values in zip(numeric, _sorted_values(sample, numeric), strict=True):
        if len(values):
            edges = np.unique(values[(_DECILES * len(values)).astype(int)])
            columns[name]["edges"] = edges.tolist()
            columns[name]["shares"] = _cumulative_shares(values, edges).round(4).tolist()
    categorical = [name for name, facts in columns.items() if facts["kind"] == "category"]
    for name in categorical:
        shares = _category_shares(features[name])
        if 0 < len(shares) <= _MAX_CATEGORIES:
            columns[name]["categories"] = shares
    return {"rows": len(sample), "columns": columns}


def measure_drift(profile: dict[str, Any], features: pd.DataFrame) -> pd.DataFrame:
    """One row for each column that is in both. A change that sampling noise can explain counts as 0.

    `shift` is the largest change in the share of the values below a decile or in a category. Dates have
    none, since they always move.
    """
    sample = _sample(features)
    types = {name: column_type_of_dtype(dtype) for name, dtype in sample.dtypes.items()}
    known = {name: facts for name, facts in profile["columns"].items() if name in types}
    shifts = dict.fromkeys(known, 0.0)
    new_categories = dict.fromkeys(known, 0)

    numeric = [name for name in known if types[name] in _NUMERIC and "edges" in known[name]]
    for name, values in zip(numeric, _sorted_values(sample, numeric), strict=True):
        if len(values):
            shares = _cumulative_shares(values, known[name]["edges"])
            shifts[name] = np.abs(shares - known[name]["shares"]).max()
    categorical = [name for name in known if types[name] == "category" and "categories" in known[name]]
    for name in categorical:
        old = known[name]["categories"]
        new = _category_shares(features[name])
        shifts[name] = max(abs(old.get(key, 0) - new.get(key, 0)) for key in old | new)
        new_categories[name] = len(new.keys() - old.keys())

    table = pd.DataFrame({"column": list(known), "shift": shifts.values()})
    table["new_categories"] = list(new_categories.values())
    table["was"] = [known[name]["kind"] for name in known]
    table["kind"] = [types[name] for name in known]
    table["retyped"] = [int(is_retyped(known[name]["kind"], types[name])) for name in known]

    missing_before = np.array([facts["missing"] for facts in known.values()])
    missing_now = sample[list(known)].isna().mean().to_numpy()
    n_values_before = profile["rows"] * (1 - missing_before)
    n_values_now = len(sample) * (1 - missing_now)
    table["shift"] *= table["shift"] > critical_distance(n_values_before, n_values_now, len(known))
    more_missing = missing_now - missing_before
    is_significant = more_missing > critical_distance(profile["rows"], len(sample), len(known))
    table["more_missing"] = more_missing * is_significant
    return table


def is_retyped(was: str, kind: str) -> bool:
    """Whether two column types differ to a model. It reads booleans as numbers, as a first gap makes them."""
    return was != kind and not (was in _NUMERIC and kind in _NUMERIC)


def critical_distance(n_rows: Any, n_other_rows: Any, n_columns: int) -> np.ndarray:
    """The critical value of the two-sample Kolmogorov-Smirnov test, with Bonferroni's correction."""
    inverse_sizes = 1 / np.maximum(n_rows, 1) + 1 / np.maximum(n_other_rows, 1)
    return np.sqrt(np.log(2 * max(n_columns, 1) / _FALSE_ALARM_RATE) / 2 * inverse_sizes)


def sample_size(n_columns: int) -> int:
    """The most rows from which the distributions of so many columns are estimated."""
    return int(np.clip(_MAX_SAMPLE_CELLS // n_columns, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS))


def _sample(features: pd.DataFrame) -> pd.DataFrame:
    max_rows = sample_size(features.shape[1])
    return features if len(features) <= max_rows else features.sample(max_rows, random_state=0)


def _sorted_values(sample: pd.DataFrame, names: list[str]) -> list[np.ndarray]:
    return [column[np.isfinite(column)] for column in np.sort(sample[names].astype(float).to_numpy().T)]


def _cumulative_shares(values: np.ndarray, edges: Any) -> np.ndarray:
    """The shares below each edge, then up to it: on discrete values either alone misses one direction."""
    return np.concatenate([values.searchsorted(edges), values.searchsorted(edges, "right")]) / len(values)


def _category_shares(column: pd.Series) -> dict[str, float]:
    return {str(key): share for key, share in column.value_counts(normalize=True).items() if share > 0}
