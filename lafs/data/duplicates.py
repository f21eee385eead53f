"""Which rows are copies of one another, and so must not be split between training and testing."""

import numpy as np
import pandas as pd

_COLUMNS_PER_BLOCK = 128


def duplicate_groups(features: pd.DataFrame, max_size: int) -> np.ndarray:
    """(n,) codes 0, 1, ... that copies of a row share.

    Rows that are equal because the columns allow few patterns are separate observations, and a model will
    meet those patterns again. So a mostly repeated table whose repeats chance explains is left apart, as is
    any set of more than `max_size` rows.
    """
    n = len(features)
    codes = _equal_rows(features)
    sizes = np.bincount(codes)
    is_mostly_repeats = 2 * len(sizes) < n
    if is_mostly_repeats and _repeats_by_chance(features):
        return np.arange(n)
    return pd.factorize(np.where(sizes[codes] > max_size, n + np.arange(n), codes))[0]


def _equal_rows(features: pd.DataFrame) -> np.ndarray:
    """(n,) codes that equal rows share. A row is hashed only until it differs from all others."""
    hashes = np.zeros(len(features), dtype=np.uint64)
    rows = np.arange(len(features))
    rng = np.random.default_rng(0)
    for start in range(0, features.shape[1], _COLUMNS_PER_BLOCK):
        block = _as_numbers(features.iloc[:, start : start + _COLUMNS_PER_BLOCK].take(rows))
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


def _repeats_by_chance(features: pd.DataFrame) -> bool:
    """Whether two of the rows would be expected to be equal if the columns were independent."""
    equal_pairs = len(features) ** 2 / 2
    for _, column in features.items():
        equal_pairs *= (column.value_counts(normalize=True, dropna=False) ** 2).sum()
        if equal_pairs < 1:
            return False
    return True
