"""Which rows are copies of one another, and so must not be split between training and testing."""

import re

import numpy as np
import pandas as pd

from .column_types import column_type_of_dtype

_COLUMNS_PER_BLOCK = 128
_CELLS_PER_BLOCK = 2_000_000
_MIN_RELOADED_SHARE = 0.02  # of the rows
_MIN_EXCESS_OVER_CHANCE = 10  # in pairs of equal rows
_MAX_RELABELLING = 0.3  # as a share of the differences between unrelated rows
_MAX_STAMPS = 10
_STAMP_WORD = re.compile(r"(?i)(^|[\W_])(load|batch|export|extract|ingest|etl|snapshot|file|source|run|row)")


def duplicate_groups(features: pd.DataFrame, max_size: int) -> np.ndarray:
    """(n,) codes 0, 1, ... that copies of a row share.

    Rows that are equal because the columns allow few patterns are separate observations, and a model will
    meet those patterns again. So a mostly repeated table whose repeats chance explains is left apart, as is
    any set of more than `max_size` rows.
    """
    n = len(features)
    codes = equal_rows(features)
    sizes = np.bincount(codes)
    is_mostly_repeats = 2 * len(sizes) < n
    if is_mostly_repeats and _equal_pairs_by_chance(features) >= 1:
        return np.arange(n)
    return pd.factorize(np.where(sizes[codes] > max_size, n + np.arange(n), codes))[0]


def find_reloaded_rows(
    features: pd.DataFrame, labels: np.ndarray, order: np.ndarray | None
) -> tuple[np.ndarray, list[str]] | None:
    """(n,) codes of rows that are copies but for a stamp, such as a load date, and the stamps that differ.

    The time `order` counts as a stamp too. None if there are hardly any such rows.
    """
    stamps = _possible_stamps(features)
    if (not stamps and order is None) or len(stamps) == features.shape[1]:
        return None
    rest = features.drop(columns=stamps)
    codes = equal_rows(rest)
    first = np.unique(codes, return_index=True)[1][codes]
    values = pd.DataFrame({name: pd.factorize(features[name])[0] for name in stamps}, features.index)
    differs = values.to_numpy() != values.to_numpy()[first]
    is_reloaded = differs.any(axis=1) | (False if order is None else order != order[first])
    if is_reloaded.sum() < max(2, _MIN_RELOADED_SHARE * len(codes)):
        return None
    n_pairs = (np.bincount(codes) - 1)[codes].sum() / 2
    by_chance = _equal_pairs_by_chance(rest)
    # Correlated columns make some rows equal by chance too, so a few copies need their labels to agree.
    differing_labels = 1 - (pd.Series(labels[is_reloaded]).value_counts(normalize=True) ** 2).sum()
    has_same_labels = (labels != labels[first])[is_reloaded].mean() <= _MAX_RELABELLING * differing_labels
    is_mostly_copies = by_chance < 1 and 2 * is_reloaded.sum() >= len(codes)
    if not is_mostly_copies and not (has_same_labels and n_pairs >= _MIN_EXCESS_OVER_CHANCE * by_chance):
        return None
    return codes, [name for name, column in zip(stamps, differs.T, strict=True) if column.any()]


def _possible_stamps(features: pd.DataFrame) -> list[str]:
    """Dates, columns that only rise or fall through the file, and those named after a load or a file."""
    types = features.dtypes.map(column_type_of_dtype)
    numbers = features.iloc[:: max(1, len(features) // 200), (types == "number").to_numpy()]
    steps = np.diff(numbers.to_numpy(float, na_value=np.nan), axis=0)
    is_monotonic = (steps >= 0).all(axis=0) != (steps <= 0).all(axis=0)
    named = [name for name in features.columns if _STAMP_WORD.search(name)]
    stamps = dict.fromkeys([*types.index[types == "date"], *numbers.columns[is_monotonic], *named])
    return list(stamps)[:_MAX_STAMPS]


def equal_rows(features: pd.DataFrame) -> np.ndarray:
    """(n,) codes that equal rows share. A row is hashed only until it differs from all others."""
    hashes = np.zeros(len(features), dtype=np.uint64)
    rows = np.arange(len(features))
    rng = np.random.default_rng(0)
    width = int(np.clip(_CELLS_PER_BLOCK // max(len(features), 1), 1, _COLUMNS_PER_BLOCK))
    for start in range(0, features.shape[1], width):
        block = _as_numbers(features.iloc[:, start : start + width].take(rows))
        cells = pd.util.hash_array(block.ravel()).reshape(block.shape)
        odd_multipliers = rng.integers(2**63, size=block.shape[1], dtype=np.uint64) | np.uint64(1)
        hashes[rows] += cells @ odd_multipliers
        rows = rows[pd.Index(hashes[rows]).duplicated(keep=False)]
        if not len(rows):
            break
    return pd.factorize(hashes)[0]


def _as_numbers(block: pd.DataFrame) -> np.ndarray:
    coded = {name: pd.factorize(block[name])[0] for name, dtype in block.dtypes.items() if dtype.kind in "OM"}
    values = block.assign(**coded).to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isnan(values), np.nan, values + 0.0)  # one bit pattern for NaN, and one for zero


def _equal_pairs_by_chance(features: pd.DataFrame) -> float:
    """How many pairs of rows would be equal if the columns were independent. Below 1, it is only a bound."""
    equal_pairs = len(features) ** 2 / 2
    for _, column in features.items():
        equal_pairs *= (column.value_counts(normalize=True, dropna=False) ** 2).sum()
        if equal_pairs < 1:
            break
    return float(equal_pairs)
