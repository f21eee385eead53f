"""Drift, measured by what it does to a model's predictions.

Each column that has moved is mapped back onto its training distribution, with every row keeping its rank.
The predictions for those rows are what the model would say had nothing moved.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.values import as_text
from .comparison import compare_profiles
from .effects import Model, redrawn
from .profile import ColumnProfile, profile_features

MAX_ROWS = 2000  # on which the predictions are compared


@dataclass(frozen=True)
class Drift:
    """How some rows differ from the training rows. What sampling noise explains counts as 0."""

    columns: pd.DataFrame  # `shift` and `more_missing` of `compare_profiles`, by column
    rows: pd.DataFrame  # a sample
    restored: dict[str, pd.Series]  # its columns that have moved, mapped back
    scores: np.ndarray  # the predictions for the sample
    restored_scores: np.ndarray

    @property
    def distance(self) -> float:
        """The Wasserstein distance that the predictions' distribution has moved."""
        return float(np.abs(np.sort(self.scores, axis=0) - np.sort(self.restored_scores, axis=0)).mean())

    def effect_of(self, name: str, model: Model) -> float:
        """The mean absolute change of the predictions that one column's drift makes."""
        if name not in self.restored:
            return 0.0
        return float(
            np.abs(model.scores(self.rows.assign(**{name: self.restored[name]})) - self.scores).mean()
        )


def measure_drift(model: Model, profiles: Mapping[str, ColumnProfile], rows: pd.DataFrame) -> Drift:
    """Compare rows with the training profiles of a model's features."""
    rows = rows[model.features]
    columns = compare_profiles(profiles, profile_features(rows)).set_index("column")[
        ["shift", "more_missing"]
    ]
    sample = rows.sample(min(len(rows), MAX_ROWS), random_state=0).reset_index(drop=True)
    rng = np.random.default_rng(0)
    restored = {
        name: _restored(profiles[name], sample[name], rng) for name in columns.index[columns.any(axis=1)]
    }
    scores = model.scores(sample)
    restored_scores = model.scores(pd.DataFrame(dict(sample.items()) | restored)) if restored else scores
    return Drift(columns, sample, restored, scores, restored_scores)


def _restored(profile: ColumnProfile, values: pd.Series, rng: np.random.Generator) -> pd.Series:
    """The nearest values that have the training distribution. The rows must be in random order."""
    if profile.kind == "category":
        return _restored_categories(profile, values, rng)
    if profile.kind != "date" and len(profile.quantiles):
        levels = (values.astype(float).rank(method="first").to_numpy() - 0.5) / max(values.count(), 1)
        places = (np.nan_to_num(levels) * len(profile.quantiles)).astype(int)
        values = pd.Series(profile.quantiles[places]).where(values.notna())
    is_surplus = values.isna() & (values.isna().cumsum() > profile.missing_share * len(values))
    return values.mask(is_surplus, redrawn(profile, len(values), rng)) if is_surplus.any() else values


def _restored_categories(profile: ColumnProfile, values: pd.Series, rng: np.random.Generator) -> pd.Series:
    """Rows that a category has too many of go to those that have too few."""
    names = np.array([*profile.categories, None], object)  # The model reads an unseen category as missing.
    shares = np.array(list(profile.categories.values())) * (1 - profile.missing_share)
    wanted = np.append(shares, max(0, 1 - shares.sum())) * len(values)
    codes = pd.Index(names[:-1]).get_indexer(values.astype(object).map(as_text, na_action="ignore")) % len(
        names
    )
    is_surplus = pd.Series(codes).groupby(codes).cumcount().to_numpy() >= wanted[codes]
    lacking = np.maximum(wanted - np.bincount(codes, minlength=len(names)), 0)
    if lacking.any():
        codes[is_surplus] = rng.choice(len(names), is_surplus.sum(), p=lacking / lacking.sum())
    return pd.Series(names[codes])
