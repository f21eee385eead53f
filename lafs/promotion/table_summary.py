"""What a version remembers of its training table: a sample of its rows, as hashed keys and percentiles.

It holds no row's values, so it may go to MLflow.
"""

import json
from dataclasses import asdict, dataclass, fields
from functools import cache
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.target import Target
from ..monitoring.profile import profile_features, sample_size
from .distributions import Distribution
from .formats import require_known
from .rows import hash_keys, hash_rows

FORMAT_VERSION = 2
_MAX_CELLS = 3_000_000
_MIN_ROWS = 300
_MAX_ROWS = 5000
_MAX_KEYS = 12  # so that a row is still recognised after several columns have changed
_MAX_KEY_COLUMNS = 30
_MAX_KEY_TRIALS = 40
_MIN_KEY_DISTINCT_SHARE = 0.999
_MIN_LOOSE_KEY_DISTINCT_SHARE = 0.9
_ARRAYS = ("ids", "keys", "codes", "labels", "events", "weights", "draws")


@dataclass(frozen=True, eq=False, repr=False)
class TableSummary:
    """m rows of a training table, by `order_by` or else in the table's order."""

    rows: int  # of the whole table
    columns: dict[str, Distribution]
    target: Distribution  # of the response, the time, or the labels as categories
    key_columns: list[list[str]]  # each list tells the rows apart
    ids: np.ndarray  # (m,) hashes, or empty without an `id`
    keys: np.ndarray  # (len(key_columns), m) hashes
    codes: np.ndarray  # (columns, m)
    labels: np.ndarray  # (m,) codes
    events: np.ndarray  # (m,), or empty unless the task is survival
    weights: np.ndarray  # (m,), or empty
    draws: np.ndarray  # (m,), or empty unless the table was sampled

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def of(cls, dataset: Dataset) -> "TableSummary":
        dataset = dataset.uniform()
        width = len(dataset.names)
        shuffled = np.random.default_rng(0).permutation(len(dataset))
        if dataset.draws is not None:  # The lowest draws are in the sample of a later, taller table too.
            shuffled = np.argsort(dataset.draws, kind="stable")
        profiles = profile_features(dataset.features.iloc[shuffled[: sample_size(width)]])
        columns = {name: Distribution.of(profile) for name, profile in profiles.items()}
        target = Distribution.of(profile_features(target_column(dataset.target).to_frame("y"))["y"])
        chosen = np.sort(shuffled[: np.clip(_MAX_CELLS // width, _MIN_ROWS, _MAX_ROWS)])
        if dataset.order is not None:
            chosen = chosen[np.argsort(dataset.order[chosen], kind="stable")]
        sample = dataset.take(chosen)
        key_columns = _choose_key_columns(dataset, columns)
        return cls(
            dataset.table_rows,
            columns,
            target,
            key_columns,
            ids=hash_keys(() if sample.ids is None else sample.ids),
            keys=np.array([hash_rows(sample.features[names]) for names in key_columns]),
            codes=np.array([columns[name].encode(sample.features[name]) for name in columns]),
            labels=target.encode(target_column(sample.target)),
            events=np.empty(0, bool) if sample.target.event is None else sample.target.event,
            weights=np.empty(0) if sample.weights is None else sample.weights / dataset.weights.mean(),  # type: ignore[union-attr]
            draws=np.empty(0) if sample.draws is None else sample.draws,
        )

    def rows_as_in(self, dataset: Dataset) -> float:
        """The number of its table's rows, if that were sampled as this one is."""
        return self.rows * dataset.rate

    def codes_of(self, name: str) -> np.ndarray:
        """(m,) the codes of one column."""
        return self.codes[list(self.columns).index(name)]

    def save(self, path: Path) -> None:
        about = {
            "format_version": FORMAT_VERSION,
            "rows": self.rows,
            "columns": {name: asdict(distribution) for name, distribution in self.columns.items()},
            "target": asdict(self.target),
            "key_columns": self.key_columns,
        }
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        np.savez_compressed(path, about=json.dumps(about).encode(), **arrays)

    @classmethod
    def load(cls, path: Path) -> "TableSummary":
        with np.load(path) as stored:
            about = json.loads(stored["about"].item())
            require_known(about["format_version"], FORMAT_VERSION, "The champion's summary of its table")
            arrays = {name: stored.get(name, np.empty(0)) for name in _ARRAYS}
        if about["format_version"] == 1:
            about, arrays = _from_format_1(about, arrays)
        columns = {name: _distribution(facts) for name, facts in about["columns"].items()}
        return cls(about["rows"], columns, _distribution(about["target"]), about["key_columns"], **arrays)


def target_column(target: Target) -> pd.Series:
    """The labels as categories, or the response or the time as numbers."""
    if target.classes is None:
        return pd.Series(target.values, dtype=float)
    return pd.Series(pd.Categorical.from_codes(target.values, pd.Index(target.classes, dtype=object)))


def _distribution(facts: dict[str, Any]) -> Distribution:
    return Distribution(*(facts[each.name] for each in fields(Distribution)))


def _from_format_1(
    about: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Format 1 took the first rows of a seeded shuffle of a larger sample, which gives their order back."""
    n_sampled = min(about["rows"], int(np.clip(20_000_000 // len(about["columns"]), 1000, 50_000)))
    in_order = np.argsort(np.random.default_rng(0).permutation(n_sampled)[: len(arrays["labels"])])
    arrays = {name: array[..., in_order] if array.size else array for name, array in arrays.items()}
    return about | {"target": about["target"]["distribution"]}, arrays


def _choose_key_columns(dataset: Dataset, columns: dict[str, Distribution]) -> list[list[str]]:
    """Lists of the finest columns that each tell the rows apart as all of them do. Most share no column."""
    finest = sorted(columns, key=lambda name: -len({*columns[name].quantiles, *columns[name].categories}))
    finest = finest[:_MAX_KEY_COLUMNS]
    n_distinct = len(pd.unique(hash_rows(dataset.features[finest])))
    codes_of = cache(lambda name: pd.factorize(hash_rows(dataset.features[[name]]))[0])

    def find_key(names: list[str], distinct_share: float) -> list[str]:
        cells = np.zeros(len(dataset), dtype=np.int64)  # a number for each combination of the key's values
        for length, name in enumerate(names, start=1):
            cells, distinct = pd.factorize(cells * len(dataset) + codes_of(name))
            if len(distinct) >= distinct_share * n_distinct:
                return names[:length]
        return []

    keys: list[list[str]] = []
    unused = finest
    while len(keys) < _MAX_KEYS and (key := find_key(unused, _MIN_KEY_DISTINCT_SHARE)):
        keys.append(key)
        unused = unused[len(key) :]
    # A narrow table has few such lists, so add looser ones that outlast a change in one or two columns.
    losses = (lost for count in (1, 2) for lost in combinations(finest, count))
    unmet = (lost for lost in losses if all({*lost} & {*key} for key in keys))
    for lost in islice(unmet, _MAX_KEY_TRIALS):
        # Columns that few keys have come first, so that this one outlasts other changes too.
        names = sorted(
            set(finest) - {*lost}, key=lambda name: (sum(name in k for k in keys), finest.index(name))
        )
        if len(keys) < _MAX_KEYS and (key := find_key(names, _MIN_LOOSE_KEY_DISTINCT_SHARE)):
            keys.append(key)
    return keys
