"""The parts of column profiles that a version stores. The keys are promises.

`profile.json` has all training columns, for drift. `input_profile.json` has a model's, for its defects.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..data.column_types import ColumnType
from ..data.values import as_text
from .comparison import MAX_CATEGORIES, NUMERIC_KINDS
from .profile import QUANTILE_LEVELS, ColumnProfile, Stretches, distribution_of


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
            "quantiles": profile.quantiles.tolist(),
            "categories": profile.categories,
            "stretches": [asdict(each) for each in profile.stretches],
            "persistence": profile.persistence,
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
        quantiles = np.array(facts.get("quantiles", []))
        number_range = facts["number_range"] or {"low": np.nan, "high": np.nan}
        shape = distribution_of(quantiles) if len(quantiles) else {}
        shape |= {"quantiles": quantiles, "magnitudes": np.array(facts["magnitudes"])}
        profiles[name] = ColumnProfile(
            kinds[name],
            facts["rows"],
            facts["missing_share"],
            minimum=quantiles[0] if len(quantiles) else number_range["low"],
            maximum=quantiles[-1] if len(quantiles) else number_range["high"],
            is_whole=facts["is_whole"],
            categories=dict(sorted(facts.get("categories", {}).items(), key=lambda item: -item[1])),
            unseen_share=facts["unseen_share"],
            stretches=tuple(Stretches(**each) for each in facts.get("stretches", [])),
            persistence=facts.get("persistence", 0.0),
            **shape,
        )
    return profiles


def has_distributions(stored: Mapping[str, Any]) -> bool:
    """Whether an input_profile.json has the quantiles and categories. If not, use `with_table_profile`."""
    return all("quantiles" in facts for facts in stored["columns"].values())


def with_table_profile(profile: ColumnProfile, of_table: ColumnProfile) -> ColumnProfile:
    """Fill in the categories from profile.json, and the quantiles by interpolating between its deciles."""
    edges, shares = of_table.deciles, of_table.decile_shares
    if not len(edges):
        return replace(profile, categories=of_table.categories)
    levels = np.concatenate([[0], shares.reshape(2, -1).T.ravel(), [1]])
    low, high = np.fmin(profile.minimum, edges[0]), np.fmax(profile.maximum, edges[-1])
    quantiles = np.interp(QUANTILE_LEVELS, levels, np.concatenate([[low], edges.repeat(2), [high]]))
    if low == 0 < edges[0]:  # Some unknown part of the first tenth is 0.
        quantiles[shares[0] / 2 > QUANTILE_LEVELS] = 0
    if low >= 0 and len(profile.magnitudes):  # These are exact, apart from the zeros.
        zero_share = np.mean(quantiles == 0)
        places = (QUANTILE_LEVELS - zero_share) / max(1 - zero_share, 1e-9) * (len(profile.magnitudes) - 1)
        quantiles = np.where(places < 0, 0, profile.magnitudes.take(np.rint(places).astype(int), mode="clip"))
    elif profile.is_whole or profile.kind == "boolean":
        quantiles = quantiles.round()
    magnitudes = profile.magnitudes if len(profile.magnitudes) else distribution_of(quantiles)["magnitudes"]
    return replace(profile, quantiles=quantiles, magnitudes=magnitudes, deciles=edges, decile_shares=shares)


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
