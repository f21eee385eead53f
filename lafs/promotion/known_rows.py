"""Changes in the very rows that the champion was trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from .distributions import MISSING_CODE, N_QUANTILES, Distribution, as_numbers
from .rows import hash_keys, hash_rows
from .table_summary import RememberedRows, TableSummary, target_column

MAX_RELABELLED_SHARE = 0.07
MIN_AGREEMENT = 0.5  # a rank correlation, or Cohen's kappa
MAX_MEAN_MOVE = 8  # percentiles
_MAX_RESPONSE_MOVE = 10  # percentiles
_MIN_CONVERSION_AGREEMENT = 0.9
_MIN_ROWS = 30
_MIN_VARYING_ROWS = 10
_MIN_MATCHED_SHARE = 0.1  # Fewer rows could have the same values by chance.


@dataclass(frozen=True)
class KnownRows:
    """The remembered rows that are in the new table."""

    remembered: np.ndarray  # (m,) positions in the summary's sample
    current: np.ndarray  # (m,) positions in the new table


def find_known_rows(summary: TableSummary, dataset: Dataset, has_same_id: bool) -> KnownRows | None:
    """Match rows by id, or else by the values of a few columns. None if too few match."""
    remembered = summary.remembered
    if remembered is None:
        return None
    if has_same_id and dataset.ids is not None and len(remembered.ids):
        positions = _match(remembered.ids, hash_keys(dataset.ids))
        if np.count_nonzero(positions >= 0) >= _MIN_ROWS:
            return KnownRows(np.flatnonzero(positions >= 0), positions[positions >= 0])
    positions = np.full(len(remembered.labels), -1)
    for names, keys in zip(remembered.key_columns, remembered.keys, strict=True):
        if set(names) <= set(dataset.names):
            positions = np.where(positions >= 0, positions, _match(keys, hash_rows(dataset.features[names])))
    if np.count_nonzero(positions >= 0) < max(_MIN_ROWS, _MIN_MATCHED_SHARE * len(positions)):
        return None
    return KnownRows(np.flatnonzero(positions >= 0), positions[positions >= 0])


def describe_relabelling(summary: TableSummary, dataset: Dataset, known: KnownRows) -> str | None:
    """The end of a sentence, if more of the known rows have another label than late outcomes explain."""
    assert summary.target is not None
    assert summary.remembered is not None
    target = dataset.target.take(known.current)
    old = summary.remembered.labels[known.remembered].astype(int)
    new = summary.target.distribution.codes(target_column(target)).astype(int)
    if target.task == "classification":
        changed = old != new
    elif target.event is None:
        changed = np.abs(new - old) > _MAX_RESPONSE_MOVE
    else:
        # A censored row may have been followed for longer, and may have had its event since.
        had_event = summary.remembered.events[known.remembered]
        event_changed = ~target.event | (new - old > _MAX_RESPONSE_MOVE)
        changed = (old - new > _MAX_RESPONSE_MOVE) | (had_event & event_changed)
    is_bulk = changed.mean() > MAX_RELABELLED_SHARE
    if target.task == "classification":  # A rare class can be lost in few rows.
        is_bulk = is_bulk or _kappa(old, new) < MIN_AGREEMENT
    if not is_bulk or changed.sum() < _MIN_VARYING_ROWS:
        return None
    return f"has changed in {changed.mean():.0%} of the rows that the champion was trained on"


def describe_rewriting(summary: TableSummary, column: pd.Series, known: KnownRows) -> str | None:
    """The end of a sentence, if the known rows' values are unrelated to their old ones, or were converted."""
    remembered: RememberedRows | None = summary.remembered
    distribution = summary.columns.get(str(column.name))
    if remembered is None or distribution is None or distribution.kind == "date":
        return None
    if not distribution.fits(column):
        return None
    old = remembered.codes[list(summary.columns).index(str(column.name)), known.remembered]
    column = column.iloc[known.current]
    present = (old != MISSING_CODE) & column.notna().to_numpy()
    old = old[present].astype(int)
    if len(old) < _MIN_ROWS or len(old) - np.bincount(old).max() < _MIN_VARYING_ROWS:
        return None
    if distribution.kind == "category":
        new = distribution.codes(column[present])
        if _kappa(old, new) >= MIN_AGREEMENT:
            return None
        return f"has changed in {np.mean(old != new):.0%} of the rows that the champion was trained on"
    return _describe_rewritten_numbers(distribution, old, as_numbers(column[present]))


def _describe_rewritten_numbers(
    distribution: Distribution, old: np.ndarray, values: np.ndarray
) -> str | None:
    """`old` are the rows' percentiles in training, and `values` are theirs today."""
    agreement = 0.0
    if values.min() < values.max():
        agreement = float(pd.Series(old).corr(pd.Series(values), method="spearman"))
    if agreement < MIN_AGREEMENT:
        return (
            "has other values in the rows that the champion was trained on "
            f"(rank correlation {agreement:.2f} with the old ones)"
        )
    if agreement < _MIN_CONVERSION_AGREEMENT:  # The values were measured again, so a season may move them.
        return None
    quantiles = np.array(distribution.quantiles)
    old_values = np.interp(old, 2 * np.arange(N_QUANTILES) + 1, quantiles)
    offset = 0.0
    if not (quantiles % 1).any():  # A count, such as an age, may have grown alike in every row.
        offset = np.round(np.median(values - old_values))
    new = distribution.percentiles(values - offset).astype(int)
    if np.abs(np.sort(new) - np.sort(old)).mean() <= MAX_MEAN_MOVE:
        return None
    now = f"{values.mean():.4g} and {values.std():.4g}"
    before = f"{old_values.mean():.4g} and {old_values.std():.4g}"
    return (
        "seems converted in the rows that the champion was trained on: "
        f"their mean and standard deviation are {now}, against {before}"
    )


def _match(keys: np.ndarray, table_keys: np.ndarray) -> np.ndarray:
    """Each key's position in the table, or -1 if it is absent or not unique on either side."""
    unique_rows = np.flatnonzero(~pd.Index(table_keys).duplicated(keep=False))
    found = pd.Index(table_keys[unique_rows]).get_indexer(pd.Index(keys))
    return np.where(pd.Index(keys).duplicated(keep=False), -1, np.append(unique_rows, -1)[found])


def _kappa(old: np.ndarray, new: np.ndarray) -> float:
    """Cohen's kappa of two lists of codes: 1 if they are equal, and about 0 if they are unrelated."""
    n_codes = MISSING_CODE + 1
    by_chance = np.bincount(old, minlength=n_codes) @ np.bincount(new, minlength=n_codes) / len(old) ** 2
    return 1.0 if by_chance == 1 else float(1 - np.mean(old != new) / (1 - by_chance))
