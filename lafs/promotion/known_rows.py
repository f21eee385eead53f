"""Finding the rows that a version remembers in a later table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from .rows import TrainingRows, hash_keys, hash_rows
from .table_summary import TableSummary

_MAX_DISGUISED_SHARE = 0.1
_MIN_MATCHES_PER_CHANCE = 2
_MIN_FOUND_SHARE = 0.2  # of the remembered rows that any sample of the same table would hold


@dataclass(frozen=True, eq=False)
class KnownRows:
    """A table's n rows, in relation to those that a version was trained on."""

    partners: np.ndarray  # (n,) each row's position in the version's summary, or -1
    is_new: np.ndarray  # (n,) True for the rows that nothing marks as trained on
    is_unseen: np.ndarray  # (n,) the same, or all False if many training rows may be among them


def find_known_rows(
    dataset: Dataset, roles: dict[str, str | None], rows: TrainingRows, summary: TableSummary | None
) -> KnownRows:
    """Match rows by their values or else their id. `roles` names the table's id, group and order."""
    is_new = rows.unseen(dataset, roles)
    partners = np.full(len(dataset), -1)
    if summary is None:
        return KnownRows(partners, is_new, is_new)
    may_match = np.ones(len(dataset), dtype=bool)
    if dataset.order is not None and roles["order_by"] == rows.roles["order_by"] and rows.latest is not None:
        may_match = dataset.order <= rows.latest
    keys = [
        (remembered, hash_rows(dataset.features[names]))
        for names, remembered in zip(summary.key_columns, summary.keys, strict=True)
        if set(names) <= set(dataset.names)
    ]
    if dataset.ids is not None and len(summary.ids) and roles["id"] == rows.roles["id"]:
        keys.append((summary.ids, hash_keys(dataset.ids)))
    in_order = np.arange(len(dataset)) if dataset.order is None else np.argsort(dataset.order, kind="stable")
    twin_shares = [pd.Series(remembered).duplicated(keep=False).mean() for remembered, _ in keys]
    for (remembered, current), twin_share in zip(keys, twin_shares, strict=True):
        left = np.setdiff1d(np.arange(len(summary)), partners)
        free = in_order[(may_match & (partners < 0))[in_order]]
        found = _pair(remembered[left], current[free])
        # A key that more rows share than the first one also matches strangers, at about that rate.
        n_by_chance = (twin_share - twin_shares[0]) * len(free) * len(left) / len(summary)
        if np.count_nonzero(found >= 0) > _MIN_MATCHES_PER_CHANCE * n_by_chance:
            partners[free] = np.append(left, -1)[found]
    # Rows whose values have changed pass for new. The sample finds only its own share of them.
    n_disguised = np.count_nonzero(is_new & (partners >= 0)) * (
        summary.rows_as_in(dataset) / len(summary) - 1
    )
    is_new = is_new & (partners < 0)
    if len(summary.draws) and dataset.draws is not None and not rows.has_time_of(dataset, roles):
        is_paired = partners >= 0
        is_same_table = is_paired.sum() >= _MIN_FOUND_SHARE * len(summary) * dataset.rate
        if dataset.ids is not None and roles["id"] == rows.roles["id"]:
            # An id keeps its draw wherever it moves, unless another engine has hashed it.
            n_redrawn = len(dataset) * (
                2 * np.sum(dataset.draws[is_paired] != summary.draws[partners[is_paired]]) > is_paired.sum()
            )
        else:
            n_redrawn = len(dataset) * _redrawn_share(summary, dataset, keys)
        is_new &= not (is_same_table and n_redrawn > _MAX_DISGUISED_SHARE * is_new.sum())
    return KnownRows(partners, is_new, is_new & (n_disguised <= _MAX_DISGUISED_SHARE * is_new.sum()))


def _redrawn_share(
    summary: TableSummary, dataset: Dataset, keys: list[tuple[np.ndarray, np.ndarray]]
) -> float:
    """The share of the remembered rows that have lost their draw, as rows do that move in their file.

    Old rows that the version's sample lacked then come into this one, and pass for new.
    """
    assert dataset.draws is not None
    then, now = summary.draws.view(np.uint64), dataset.draws.view(np.uint64)
    is_kept = summary.draws >= dataset.rate  # These are not expected.
    for remembered, current in keys:
        is_kept |= np.isin(remembered ^ then, current ^ now)
    return float(1 - is_kept.mean())


def _pair(remembered: np.ndarray, current: np.ndarray) -> np.ndarray:
    """For each current key, the position of an equal remembered one, or -1. Repeats pair up in turn."""
    by_key = np.argsort(remembered, kind="stable")
    first = remembered[by_key].searchsorted(current)
    count = remembered[by_key].searchsorted(current, "right") - first
    found = np.flatnonzero(count)
    turn = pd.Series(found).groupby(current[found]).cumcount().to_numpy()
    positions = np.full(len(current), -1)
    positions[found] = by_key[first[found] + turn % count[found]]
    return positions
