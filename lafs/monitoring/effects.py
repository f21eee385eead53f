"""How far a change in one column moves a model's predictions."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import pandas as pd

from .profile import ColumnProfile

N_ROWS = 1000  # on which an effect is measured


class Model(Protocol):
    """The part of a `Predictor` that is needed here."""

    @property
    def features(self) -> list[str]: ...

    def scores(self, features: pd.DataFrame) -> np.ndarray: ...


def values_at(profile: ColumnProfile, levels: np.ndarray) -> pd.Series:
    """The training values at these (n,) quantile levels. The missing values come last."""
    levels = levels / max(1 - profile.missing_share, 1e-12)
    if profile.kind == "category":
        shares = np.cumsum(list(profile.categories.values()))
        return pd.Series(np.array([*profile.categories, None], object)[shares.searchsorted(levels, "right")])
    choices = np.append(profile.quantiles, np.nan)
    values = pd.Series(choices[np.minimum(levels * len(profile.quantiles), len(choices) - 1).astype(int)])
    return pd.to_datetime(values.round(), unit="s") if profile.kind == "date" else values


def redrawn(profile: ColumnProfile, n_rows: int, rng: np.random.Generator) -> pd.Series:
    """Random values from the training distribution."""
    return values_at(profile, rng.random(n_rows))


def usual_spread(model: Model, profiles: Mapping[str, ColumnProfile]) -> float:
    """The mean absolute deviation of the predictions for rows drawn from the training distributions.

    Effects are given as multiples of it. The rows at hand would not do, since a defect changes their spread.
    """
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: redrawn(profiles[name], N_ROWS, rng) for name in model.features})
    scores = model.scores(rows)
    return max(float(np.abs(scores - scores.mean(axis=0)).mean()), np.finfo(float).tiny)


def effect_of_replacing(model: Model, rows: pd.DataFrame, name: str, values: pd.Series) -> float:
    """The mean absolute change of the predictions when the column `name` gets these values."""
    changed = rows.copy()
    changed[name] = values.set_axis(rows.index)
    return float(np.abs(model.scores(changed) - model.scores(rows)).mean())
