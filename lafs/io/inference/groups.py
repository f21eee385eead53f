"""The rows that belong together, where the user has named no `group`."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...data.column_types import column_type_of
from ...data.dataset import Dataset
from ...data.duplicates import equal_rows, find_reloaded_rows
from ...data.subjects import (
    MAX_SUBJECT_SHARE,
    find_unnamed_subject,
    fits_its_name,
    named_subjects,
    subject_codes,
)
from ...errors import format_names
from ..notes import Notes
from ..roles import SUBJECT_REASON, Roles
from .identifiers import prefixes

_PREFIX = ":prefix"
_MAX_ROWS_FOR_PREFIXES = 1_000_000
_MIN_SUGGESTED_GROUPS = 5
_OVERRIDE = "--group names another column, and --group none turns this off"


def with_inferred_groups(dataset: Dataset, left_out_ids: pd.DataFrame, roles: Roles, notes: Notes) -> Dataset:
    """Group the rows that share an `id` or a subject, or that are copies but for a stamp, and say so."""
    features = dataset.features
    if not dataset.names:
        return dataset
    reloaded = find_reloaded_rows(features, dataset.target.values, dataset.order)
    copies = reloaded[0] if reloaded else equal_rows(features)
    prefix_columns = _prefixes_of(left_out_ids)
    keys = _subject_columns(dataset, left_out_ids, prefix_columns, roles, copies)
    codes = np.arange(len(dataset))
    used: list[str] = []
    for name, column in keys.items():
        joined = _join(codes, subject_codes(column)) if used else subject_codes(column)
        if not used or _has_small_groups(joined):  # Crossed keys, such as users and devices, chain all rows.
            codes = joined
            used.append(name)
            subject = (
                f"the prefix of {name.removesuffix(_PREFIX)!r}" if name.endswith(_PREFIX) else repr(name)
            )
            notes.add(
                f"Took {subject} for the rows' subject, with {column.nunique():,} values in {len(column):,} "
                f"rows, and split by it ({_OVERRIDE})."
            )
    if not used:
        _suggest_groups(features.drop(columns=roles.kept), prefix_columns, notes)

    # A number that was found by its values alone may be a trait of the subject, such as an income.
    codes_only = [
        name
        for name in used
        if name in features
        and name not in roles.kept
        and (column_type_of(features[name]) == "category" or named_subjects([name]))
    ]
    if reloaded:
        joined = _join(codes, copies)
        if joined.max() < codes.max() and _has_small_groups(joined):
            codes = joined
            notes.add(
                f"{len(copies) - copies.max() - 1:,} rows copy an earlier one but for "
                f"{format_names(reloaded[1] or [roles.order_by])}, so copies stay in one fold "
                "(--group none turns this off)."
            )
    if codes.max() + 1 == len(codes):
        return dataset
    if codes_only:
        notes.add(f"Left out as the rows' subject: {format_names(codes_only)} (--keep overrides this).")
    return replace(
        dataset,
        features=features.drop(columns=codes_only),
        groups=_name_groups(codes, keys[used[0]] if used else None),
        proposed=dataset.proposed | ({"group": used[0]} if used else {}),
        left_out=dataset.left_out | dict.fromkeys(codes_only, SUBJECT_REASON),
    )


def _subject_columns(
    dataset: Dataset,
    left_out_ids: pd.DataFrame,
    prefix_columns: dict[str, pd.Series],
    roles: Roles,
    copies: np.ndarray,
) -> dict[str, pd.Series]:
    """The columns whose equal values mark one subject, the surest first."""
    features = dataset.features.drop(columns=roles.kept)
    columns = pd.concat([features, left_out_ids], axis=1)
    keys = {name: columns[name] for name in named_subjects(columns) if fits_its_name(name, columns[name])}
    if not keys:
        candidates = features.assign(**prefix_columns)
        if name := find_unnamed_subject(dataset.features, dataset.target, candidates, copies):
            keys[name] = candidates[name]
    if roles.id and 1 < (ids := pd.Series(dataset.ids)).nunique() < len(ids):
        keys[roles.id] = ids
    # An `id` that repeats in few rows names rows, and another key names their subjects.
    if roles.id in keys and keys[roles.id].nunique() <= len(dataset) / 2:
        keys = {roles.id: keys.pop(roles.id), **keys}
    return keys


def _suggest_groups(features: pd.DataFrame, prefix_columns: dict[str, pd.Series], notes: Notes) -> None:
    """Name what might mark subjects, but has too few values to tell."""
    named = features.columns.intersection([*named_subjects(features), "group"])
    for name, column in (dict(features[named].items()) | prefix_columns).items():
        if _MIN_SUGGESTED_GROUPS <= (count := column.nunique()) <= len(column) / 2:
            notes.add(
                f"{name!r} has {count:,} values in {len(column):,} rows. If each is one subject, keep its "
                f"rows in one fold with --group {name!r}."
            )


def _prefixes_of(ids: pd.DataFrame) -> dict[str, pd.Series]:
    if len(ids) > _MAX_ROWS_FOR_PREFIXES:
        return {}
    texts = [name for name in ids if column_type_of(ids[name]) == "category"]
    return {f"{name}{_PREFIX}": prefixes(ids[name]).astype("category") for name in texts}


def _join(codes: np.ndarray, other_codes: np.ndarray) -> np.ndarray:
    """(n,) codes of the smallest groups that hold the groups of both."""
    n = len(codes)
    links = sparse.coo_array((np.ones(n), (codes, n + other_codes)), shape=(2 * n, 2 * n))
    return pd.factorize(connected_components(links, directed=False)[1][codes])[0]


def _has_small_groups(codes: np.ndarray) -> bool:
    return bool(np.bincount(codes).max() <= MAX_SUBJECT_SHARE * len(codes))


def _name_groups(codes: np.ndarray, key: pd.Series | None) -> np.ndarray:
    """(n,) text. A group goes by its key where it has one of its own, so that the next run knows it again."""
    first_rows = np.unique(codes, return_index=True)[1]
    names = pd.Series(first_rows + 1).astype("str").radd("row ")
    if key is not None:
        values = key.iloc[first_rows].reset_index(drop=True)
        names = names.mask(values.notna() & ~values.duplicated(keep=False), values.astype("str"))
    return names.to_numpy(str)[codes]
