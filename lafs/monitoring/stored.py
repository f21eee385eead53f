"""The parts of column profiles that a version stores. The keys are promises.

`profile.json` has all training columns, for drift. `input_profile.json` has a model's, for `predict`.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..data.column_types import ColumnType
from ..data.values import as_text
from .comparison import MAX_CATEGORIES, NUMERIC_KINDS
from .profile import ColumnProfile


def dump_table_profile(profiles: Mapping[str, ColumnProfile]) -> dict[str, Any]:
    """Return the content of profile.json."""
    columns = {}
    for name, profile in profiles.items():
        facts: dict[str, Any] = {"kind": profile.kind, "missing": profile.missing_share}
        if profile.kind in NUMERIC_KINDS and len(profile.deciles):
            facts |= {"edges": profile.deciles.tolist(), "shares": profile.decile_shares.round(4).tolist()}
        if 0 < len(profile.categories) <= MAX_CATEGORIES:
            facts["categories"] = profile.categories
        columns[name] = facts
    return {"rows": max(profile.rows for profile in profiles.values()), "columns": columns}


def load_table_profile(stored: Mapping[str, Any]) -> dict[str, ColumnProfile]:
    """Read the content of profile.json."""
    return {
        name: ColumnProfile(
            facts["kind"],
            stored["rows"],
            facts["missing"],
            deciles=np.array(facts.get("edges", [])),
            decile_shares=np.array(facts.get("shares", [])),
            categories={as_text(key): share for key, share in facts.get("categories", {}).items()},
        )
        for name, facts in stored["columns"].items()
    }


def dump_input_profile(profiles: Mapping[str, ColumnProfile]) -> dict[str, Any]:
    """Return the content of input_profile.json."""
    columns = {
        name: {
            "rows": profile.rows,
            "missing_share": profile.missing_share,
            "unseen_share": profile.unseen_share,
            "number_range": asdict(profile.number_range) if profile.number_range else None,
            "magnitudes": profile.magnitudes.tolist() if profile.number_range else [],
            "is_whole": profile.kind == "number" and profile.is_whole,
        }
        for name, profile in profiles.items()
    }
    return {"columns": columns}


def load_input_profile(
    stored: Mapping[str, Any], kinds: Mapping[str, ColumnType]
) -> dict[str, ColumnProfile]:
    """Read the content of input_profile.json. The model itself stores the `kinds` of its columns."""
    profiles = {}
    for name, facts in stored["columns"].items():
        number_range = facts["number_range"] or {"low": np.nan, "high": np.nan}
        profiles[name] = ColumnProfile(
            kinds[name],
            facts["rows"],
            facts["missing_share"],
            minimum=number_range["low"],
            maximum=number_range["high"],
            is_whole=facts["is_whole"],
            magnitudes=np.array(facts["magnitudes"]),
            unseen_share=facts["unseen_share"],
        )
    return profiles


def with_csv_row(profile: ColumnProfile, row: Mapping[str, Any], n_rows: int) -> ColumnProfile:
    """Add a column's row of the run's profile.csv, for a model of format 1, which has no input profile."""
    is_binary = row["distinct"] <= 2 and {row["min"], row["max"]} <= {0, 1}
    return replace(
        profile,
        rows=n_rows,
        distinct=int(row["distinct"]),
        minimum=row["min"],
        maximum=row["max"],
        is_whole=is_binary,
    )
