"""How far a table's columns have moved from those of an earlier table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .profile import ColumnProfile, cumulative_shares

# The largest value of each measure of `compare_profiles` that gives no warning.
DRIFT_LIMITS = {"shift": 0.1, "new_categories": 0, "more_missing": 0.05, "retyped": 0}
MAX_CATEGORIES = 256  # A column with more is expected to bring new ones.
FALSE_ALARM_RATE = 0.01  # for the whole table, however wide
NUMERIC_KINDS = ("number", "boolean")


def compare_profiles(old: Mapping[str, ColumnProfile], new: Mapping[str, ColumnProfile]) -> pd.DataFrame:
    """Return one row for each column that is in both. A change that sampling noise explains counts as 0.

    `shift` is the largest change in the share of the values below a decile or in a category. Dates have
    none, since they always move. `more_missing` is the rise of the missing share, `new_categories` a count,
    and `retyped` is 1 if a model cannot read the type that the column now has (`kind`) as the one it `was`.
    """
    names = [name for name in old if name in new]
    rows = [{"column": name, **_compare(old[name], new[name], len(names))} for name in names]
    return pd.DataFrame(rows, columns=["column", "was", "kind", *DRIFT_LIMITS])


def is_retyped(was: str, kind: str) -> bool:
    """Whether two column types differ to a model. It reads booleans as numbers, as a first gap makes them."""
    return was != kind and not (was in NUMERIC_KINDS and kind in NUMERIC_KINDS)


def critical_distance(n_rows: float, n_other_rows: float, n_tests: int) -> float:
    """The critical value of the two-sample Kolmogorov-Smirnov test, with Bonferroni's correction."""
    inverse_sizes = 1 / max(n_rows, 1) + 1 / max(n_other_rows, 1)
    return float(np.sqrt(np.log(2 * n_tests / FALSE_ALARM_RATE) / 2 * inverse_sizes))


def _slack(edges: np.ndarray) -> np.ndarray:
    """How far a repeated value may move unnoticed, as a price does by a cent or any number as float32."""
    gaps = np.diff(edges, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(gaps[:-1], gaps[1:])
    return np.minimum(nearest, np.abs(edges)) / 100 if len(edges) > 1 else np.abs(edges) * 1e-6


def _compare(old: ColumnProfile, new: ColumnProfile, n_columns: int) -> dict[str, Any]:
    shift = 0.0
    new_categories = 0
    if old.kind in NUMERIC_KINDS and new.kind in NUMERIC_KINDS and len(old.deciles) and len(new.quantiles):
        shares = cumulative_shares(new.quantiles, old.deciles, _slack(old.deciles))
        shift = np.abs(shares - old.decile_shares).max()
    elif new.kind == "category" and 0 < len(old.categories) <= MAX_CATEGORIES:
        names = old.categories | new.categories
        shift = max(abs(old.categories.get(name, 0) - new.categories.get(name, 0)) for name in names)
        new_categories = len(names) - len(old.categories)
    more_missing = new.missing_share - old.missing_share
    has_shifted = shift > critical_distance(old.n_values, new.n_values, n_columns)
    has_emptied = more_missing > critical_distance(old.rows, new.rows, n_columns)
    return {
        "was": old.kind,
        "kind": new.kind,
        "shift": shift if has_shifted else 0.0,
        "new_categories": new_categories,
        "more_missing": more_missing if has_emptied else 0.0,
        "retyped": int(is_retyped(old.kind, new.kind)),
    }
