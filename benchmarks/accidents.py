"""Accidents that a nightly export can have.

Each takes the table, the mask of the rows that it hits, the champion's numeric features (best first) and a
random generator, and returns the broken table. The target is the column `target`: 0 and 1, or a response.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

Accident = Callable[[pd.DataFrame, np.ndarray, list[str], np.random.Generator], pd.DataFrame]


def on_column(
    change: Callable[[pd.Series, np.random.Generator], object], name: str | None = None
) -> Accident:
    """An accident that changes the named column, or else one of the champion's two best features."""

    def accident(table, rows, features, rng):
        column = name or str(rng.choice(features[:2]))
        broken = table.copy()
        broken.loc[rows, column] = change(table.loc[rows, column], rng)
        return broken

    return accident


def shuffled(values: pd.Series, rng: np.random.Generator, share: float = 1.0) -> pd.Series:
    return values.mask(rng.random(len(values)) < share, rng.permutation(values.to_numpy()))


def leak(strength: float) -> Accident:
    """A feature of the champion moves by `strength` standard deviations for each one of the target."""

    def accident(table, rows, features, rng):
        column = str(rng.choice(features))
        target = (table["target"] - table["target"].mean()) / table["target"].std()
        return table.assign(**{column: table[column] + rows * strength * table[column].std() * target})

    return accident


def add_leaking_column(table, rows, features, rng):
    noise = rng.normal(size=len(table)) * table["target"].std() / 20
    return table.assign(refund=(table["target"] + noise).where(rows))


def swap_columns(table, rows, features, rng):
    numeric = table.select_dtypes(float).columns.difference([features[0], "target"])
    pair = [features[0], str(rng.choice(numeric))]
    broken = table.copy()
    broken.loc[rows, pair] = table.loc[rows, pair[::-1]].to_numpy()
    return broken


def misalign_features(table, rows, features, rng):
    broken = table.copy()
    broken.loc[rows, features] = rng.permutation(table.loc[rows, features].to_numpy())
    return broken


def recode_categories(table, rows, features, rng):
    names = table.select_dtypes("str").columns.difference(["id"])
    return table.assign(**{name: table[name].mask(rows, "v2_" + table[name]) for name in names})


def truncate(table, rows, features, rng):
    return table[~rows | (np.cumsum(rows) <= rows.sum() / 10)]


def filter_by_feature(table, rows, features, rng):
    return table[~rows | (table[features[0]] > table[features[0]].quantile(0.35))]


def filter_by_target(table, rows, features, rng):
    return table[~rows | (table["target"] <= table["target"].median()) | (rng.random(len(table)) < 0.3)]


def duplicate(table, rows, features, rng):
    return pd.concat([table, table[rows], table[rows]])


ACCIDENTS: dict[str, Accident] = {
    "feature times 30": on_column(lambda values, _: values * 30),
    "feature times 1.6": on_column(lambda values, _: values * 1.6),
    "feature divided by 100": on_column(lambda values, _: values / 100),
    "feature negated": on_column(lambda values, _: -values),
    "feature emptied": on_column(lambda values, _: np.nan),
    "feature half zeroed": on_column(lambda values, rng: values * (rng.random(len(values)) < 0.5)),
    "feature shuffled": on_column(shuffled),
    "features misaligned": misalign_features,
    "two columns swapped": swap_columns,
    "categories recoded": recode_categories,
    "feature leaks a little": leak(0.7),
    "feature leaks fully": leak(20),
    "new column leaks": add_leaking_column,
    "labels 80% zeroed": on_column(lambda values, rng: values * (rng.random(len(values)) < 0.2), "target"),
    "labels half shuffled": on_column(lambda values, rng: shuffled(values, rng, 0.5), "target"),
    "labels off by one row": on_column(lambda values, _: np.roll(values, 1), "target"),
    "labels inverted": on_column(lambda values, _: values.max() - values, "target"),
    "cut to a tenth": truncate,
    "filtered by a feature": filter_by_feature,
    "filtered by the target": filter_by_target,
    "rows tripled": duplicate,
}
