"""A profile of a version's training data, and how far new rows have moved from it."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.column_types import column_type_of_dtype

_SAMPLE_CELLS = 20_000_000
_MAX_CATEGORIES = 256  # A column with more is expected to bring new ones.
_DECILES = np.linspace(0.1, 0.9, 9)
_FALSE_ALARMS = 0.01  # for the whole table, however wide
_NUMERIC = ("number", "boolean")


def training_profile(features: pd.DataFrame) -> dict[str, Any]:
    """As JSON: per column its kind and missing share, and its deciles or its categories' shares."""
    sample = _sample(features)
    columns: dict[str, dict[str, Any]] = {
        name: {"kind": column_type_of_dtype(dtype), "missing": missing}
        for (name, dtype), missing in zip(sample.dtypes.items(), sample.isna().mean().tolist(), strict=True)
    }
    numeric = [name for name, facts in columns.items() if facts["kind"] in _NUMERIC]
    for name, values in zip(numeric, _sorted_values(sample, numeric), strict=True):
        if len(values):
            edges = np.unique(values[(_DECILES * len(values)).astype(int)])
            columns[name] |= {"edges": edges.tolist(), "shares": _shares(values, edges).round(4).tolist()}
    for name in [name for name, facts in columns.items() if facts["kind"] == "category"]:
        if 0 < len(shares := _category_shares(features[name])) <= _MAX_CATEGORIES:
            columns[name]["categories"] = shares
    return {"rows": len(sample), "columns": columns}


def measure_drift(profile: dict[str, Any], features: pd.DataFrame) -> pd.DataFrame:
    """One row for each column that is in both. A change that sampling noise can explain counts as 0.

    `shift` is the largest change in the share of the values below a decile or in a category. Dates have
    none, since they always move.
    """
    sample = _sample(features)
    kinds = {name: column_type_of_dtype(dtype) for name, dtype in sample.dtypes.items()}
    known = {name: facts for name, facts in profile["columns"].items() if name in kinds}
    numeric = [name for name in known if kinds[name] in _NUMERIC and "edges" in known[name]]
    shifts, fresh = dict.fromkeys(known, 0.0), dict.fromkeys(known, 0)
    for name, values in zip(numeric, _sorted_values(sample, numeric), strict=True):
        if len(values):
            shifts[name] = np.abs(_shares(values, known[name]["edges"]) - known[name]["shares"]).max()
    for name in [name for name in known if kinds[name] == "category" and "categories" in known[name]]:
        old, new = known[name]["categories"], _category_shares(features[name])
        shifts[name] = max(abs(old.get(key, 0) - new.get(key, 0)) for key in old | new)
        fresh[name] = len(new.keys() - old.keys())

    table = pd.DataFrame({"column": list(known), "shift": shifts.values(), "new_categories": fresh.values()})
    table["was"], table["kind"] = [known[name]["kind"] for name in known], [kinds[name] for name in known]
    before = np.array([facts["missing"] for facts in known.values()])
    now = sample[list(known)].isna().mean().to_numpy()
    table["shift"] *= table["shift"] > _noise(
        profile["rows"] * (1 - before), len(sample) * (1 - now), len(known)
    )
    table["more_missing"] = (now - before) * (now - before > _noise(profile["rows"], len(sample), len(known)))
    return table


def _noise(rows: Any, other_rows: Any, columns: int) -> np.ndarray:
    """The Kolmogorov-Smirnov distance that two samples of one distribution pass in no column, as a rule."""
    inverse_sizes = 1 / np.maximum(rows, 1) + 1 / np.maximum(other_rows, 1)
    return np.sqrt(np.log(2 * max(columns, 1) / _FALSE_ALARMS) / 2 * inverse_sizes)


def _sample(features: pd.DataFrame) -> pd.DataFrame:
    most = max(1000, min(50_000, _SAMPLE_CELLS // features.shape[1]))
    return features if len(features) <= most else features.sample(most, random_state=0)


def _sorted_values(sample: pd.DataFrame, names: list[str]) -> list[np.ndarray]:
    return [column[np.isfinite(column)] for column in np.sort(sample[names].astype(float).to_numpy().T)]


def _shares(values: np.ndarray, edges: Any) -> np.ndarray:
    """The shares below each edge, then up to it: on discrete values either alone misses one direction."""
    return np.concatenate([values.searchsorted(edges), values.searchsorted(edges, "right")]) / len(values)


def _category_shares(column: pd.Series) -> dict[str, float]:
    return {str(key): share for key, share in column.value_counts(normalize=True).items() if share > 0}
