"""Near-copies of the chosen columns: what could replace one that becomes unavailable or costly."""

import numpy as np
import pandas as pd
from scipy import sparse

NEAR_COPY = 0.9
_SHORTLISTED = 0.75
_SHORTLIST_LENGTH = 20  # for each chosen column
_CELLS = 1_000_000  # Rows are sampled to keep each pass near this size.


def find_stand_ins(features: pd.DataFrame, chosen: list[str]) -> dict[str, list[tuple[str, float]]]:
    """For each chosen column, the closest others with their similarity, from `NEAR_COPY` to 1.

    All columns are screened on a sample of the rows, and the shortlist is confirmed on a larger one.
    """
    rough = _similarities(features, chosen)
    tops = (rough[name].nlargest(_SHORTLIST_LENGTH) for name in chosen)
    shortlist = [other for top in tops for other in top.index[top >= _SHORTLISTED]]
    close = _similarities(features[list(dict.fromkeys([*chosen, *shortlist]))], chosen)
    ranked = {name: close[name].sort_values(ascending=False, kind="stable") for name in chosen}
    return {name: [*values[values >= NEAR_COPY].to_dict().items()] for name, values in ranked.items()}


def _similarities(features: pd.DataFrame, chosen: list[str]) -> pd.DataFrame:
    """(all, chosen), with 0 for a column and itself, and between a categorical column and any other kind."""
    rows = min(len(features), max(100, _CELLS // features.shape[1]), 20_000)
    sample = features.sample(rows, random_state=0)
    categorical = np.array([isinstance(kind, pd.CategoricalDtype) for kind in sample.dtypes])
    table = np.zeros((features.shape[1], len(chosen)))
    for members, measure in ((categorical, _cramers_v), (~categorical, _rank_correlation)):
        positions = sample.columns[members].get_indexer(pd.Index(chosen))
        if (own := positions >= 0).any():
            table[np.ix_(members, own)] = measure(sample.loc[:, members], positions[own])
    table[features.columns.get_indexer(chosen), np.arange(len(chosen))] = 0
    return pd.DataFrame(table, index=features.columns, columns=chosen)


def _rank_correlation(block: pd.DataFrame, positions: np.ndarray) -> np.ndarray:
    """Spearman's correlation without its sign. A missing cell takes the middle rank."""
    dates = {name: block[name].rank() for name, kind in block.dtypes.items() if kind.kind == "M"}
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
    one_hot = sparse.csc_array((np.bincount(cells)[cells] ** -0.5, (rows, cells)))
    owner = np.repeat(np.arange(len(levels)), levels)
    squares = [(one_hot.T @ one_hot[:, owner == j]).power(2).sum(axis=1) for j in positions]
    phi_squared = np.column_stack([np.bincount(owner, weights) for weights in squares]) - 1
    return np.sqrt(phi_squared.clip(0) / np.maximum.outer(levels - 1, levels[positions] - 1).clip(1))
