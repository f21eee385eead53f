"""Near-copies of the chosen columns: what could replace one that becomes unavailable or costly."""

import numpy as np
import pandas as pd
from scipy import sparse

MIN_SIMILARITY = 0.9
_MIN_SCREENING_SIMILARITY = 0.75
_MAX_SHORTLISTED = 20  # for each chosen column
_MAX_SAMPLE_CELLS = 1_000_000
_MIN_SAMPLE_ROWS = 100
_MAX_SAMPLE_ROWS = 20_000

# For each chosen column, the names of its near-copies with their similarity, closest first.
NearCopies = dict[str, list[tuple[str, float]]]


def find_near_copies(features: pd.DataFrame, chosen: list[str]) -> NearCopies:
    """Find the near-copies of each chosen column.

    All columns are screened on a sample of the rows, and the shortlist is confirmed on a larger one.
    """
    screened = _similarities(features, chosen)
    shortlist = list(chosen)
    for name in chosen:
        closest = screened[name].nlargest(_MAX_SHORTLISTED)
        shortlist.extend(closest.index[closest >= _MIN_SCREENING_SIMILARITY])
    confirmed = _similarities(features[list(dict.fromkeys(shortlist))], chosen)
    near_copies = {}
    for name in chosen:
        ranked = confirmed[name].sort_values(ascending=False, kind="stable")
        near_copies[name] = list(ranked[ranked >= MIN_SIMILARITY].to_dict().items())
    return near_copies


def _similarities(features: pd.DataFrame, chosen: list[str]) -> pd.DataFrame:
    """(all, chosen), with 0 for a column and itself, and between a categorical column and any other type."""
    max_rows = int(np.clip(_MAX_SAMPLE_CELLS // features.shape[1], _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS))
    sample = features.sample(min(len(features), max_rows), random_state=0)
    categorical = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in sample.dtypes])
    table = np.zeros((features.shape[1], len(chosen)))
    for members, measure in ((categorical, _cramers_v), (~categorical, _rank_correlation)):
        positions = sample.columns[members].get_indexer(pd.Index(chosen))
        is_member = positions >= 0
        if is_member.any():
            table[np.ix_(members, is_member)] = measure(sample.loc[:, members], positions[is_member])
    table[features.columns.get_indexer(chosen), np.arange(len(chosen))] = 0
    return pd.DataFrame(table, index=features.columns, columns=chosen)


def _rank_correlation(block: pd.DataFrame, positions: np.ndarray) -> np.ndarray:
    """Spearman's correlation without its sign. A missing cell takes the middle rank."""
    dates = {name: block[name].rank() for name, dtype in block.dtypes.items() if dtype.kind == "M"}
    ranks = pd.DataFrame(block.assign(**dates).to_numpy(dtype=float, na_value=np.nan)).rank()
    centred = np.nan_to_num((ranks - ranks.mean()).to_numpy())
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    return np.abs(unit.T @ unit[:, positions])


def _cramers_v(block: pd.DataFrame, positions: np.ndarray) -> np.ndarray:
    """Cramér's V, scaled by the column with more categories, so that only a relabelling reaches 1."""
    codes = np.column_stack([pd.factorize(column, use_na_sentinel=False)[0] for _, column in block.items()])
    levels = codes.max(axis=0) + 1
    cells = (codes + np.cumsum(levels) - levels).ravel()
    rows = np.repeat(np.arange(len(codes)), len(levels))
    # Scaled by 1 / sqrt(count), the squared products of two columns' indicators add up to phi² + 1.
    one_hot = sparse.csc_array((np.bincount(cells)[cells] ** -0.5, (rows, cells)))
    column_of_level = np.repeat(np.arange(len(levels)), levels)
    squares = [(one_hot.T @ one_hot[:, column_of_level == j]).power(2).sum(axis=1) for j in positions]
    phi_squared = np.column_stack([np.bincount(column_of_level, weights) for weights in squares]) - 1
    max_phi_squared = np.maximum.outer(levels - 1, levels[positions] - 1).clip(1)
    return np.sqrt(phi_squared.clip(0) / max_phi_squared)
