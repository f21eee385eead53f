"""Finding the column that says which row each label of a second table belongs to."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.values import name_key
from ..errors import InputError, format_names
from .arrays import as_text
from .names import find_column

MIN_MATCHED_SHARE = 0.5  # of the keys, for columns of different names
SCREENING_ROWS = 20


class Pairing(NamedTuple):
    table_key: str
    label_key: str
    rows: pa.Array  # (n,) each row's position among the labels, or null


def pair_labels(
    table: pa.Table, labels: pa.Table, candidates: list[str], id_name: str | None, unnamed: frozenset[str]
) -> Pairing | None:
    """Match by the labels' column that has the name or the values of a key. None means by position.

    `candidates` are the labels' columns that may be a key, and `unnamed` those that had no name.
    """
    id_column = id_name and find_column(id_name, table.column_names)
    keys = {name: _key_text(labels[name]) for name in candidates if not pa.types.is_nested(labels[name].type)}
    if id_name and (name := find_column(id_name, keys)) and id_column:
        return _pair(table, id_column, name, keys[name])
    # A saved index numbers the rows of its own file, whatever they were sorted by.
    keys = {name: cells for name, cells in keys.items() if not (name in unnamed and _counts_rows(cells, 0))}
    twins = {name: twin for name in keys if (twin := find_column(name, table.column_names))}
    for name, twin in twins.items():
        if _is_distinct(keys[name]):
            return _pair(table, twin, name, keys[name])

    others = {name: cells for name, cells in keys.items() if name not in twins}
    if pairing := _pair_by_values(table, others, id_column):
        return pairing
    for name, twin in twins.items():
        if not _key_text(table[twin]).equals(keys[name]):
            raise _repeated_keys(twin, name)
    unmatched = [name for name, cells in others.items() if _is_key_like(cells) and not _counts_rows(cells, 1)]
    if id_column and unmatched:
        raise InputError(
            f"The labels have no column {id_column!r} (--id), and the values of {format_names(unmatched)} do "
            f"not match it. Name their key {id_column!r}, or remove it to pair the labels by position."
        )
    return None


def _pair_by_values(table: pa.Table, keys: dict[str, pa.Array], id_column: str | None) -> Pairing | None:
    found = []
    for name, cells in keys.items():
        if not (id_column or _is_key_like(cells)):
            continue
        for column in [id_column] if id_column else _screen(table, cells):
            own = _key_text(table[column])
            n_shared = len(_positions(own, cells).drop_null().unique())
            n_keys = len(own.unique()) if id_column else max(len(own), len(cells))
            if n_shared > MIN_MATCHED_SHARE * n_keys:
                found.append((n_shared, _pair(table, column, name, cells)))
    if not found:
        return None
    n_most, best = max(found, key=lambda match: match[0])
    has_rival = any(n == n_most and not other.rows.equals(best.rows) for n, other in found)
    may_count_rows = len(best.rows) == len(keys[best.label_key]) and _counts_rows(keys[best.label_key], 1)
    if has_rival or (may_count_rows and not _counts_rows(as_text(best.rows), 0)):
        raise InputError(
            f"The labels' {best.label_key!r} matches the table's {best.table_key!r}, but perhaps by chance. "
            "Give the key one name in both, or leave it out of the labels to pair them by position."
        )
    return best


def _screen(table: pa.Table, keys: pa.Array) -> list[str]:
    """The columns whose first cells are distinct, and among which are keys."""
    known = set(_as_numbers(keys).to_pylist())
    found = []
    for name, column in zip(table.column_names, table.slice(0, SCREENING_ROWS).columns, strict=True):
        with suppress(pa.ArrowException):  # lists and bytes
            first = _as_numbers(_key_text(column)).to_pylist()
            if len(set(first)) == len(first) and not known.isdisjoint(first):
                found.append(name)
    return found


def _pair(table: pa.Table, table_key: str, label_key: str, keys: pa.Array) -> Pairing:
    if not _is_distinct(keys):
        raise _repeated_keys(table_key, label_key)
    return Pairing(table_key, label_key, _positions(_key_text(table[table_key]), keys))


def _repeated_keys(table_key: str, label_key: str) -> InputError:
    same = "" if name_key(table_key) == name_key(label_key) else f" as {label_key!r}"
    return InputError(
        f"{table_key!r} is in the table and in the labels{same}, but its values repeat in the labels. "
        "Give each row one label, and name the column that matches them with --id."
    )


def _positions(own: pa.Array, keys: pa.Array) -> pa.Array:
    """A program may have written 007 as 7 or 7.0. They are one key, unless one table holds two of them."""
    plain = [_as_numbers(own), _as_numbers(keys)]
    if all(len(a.unique()) == len(b.unique()) for a, b in zip(plain, (own, keys), strict=True)):
        own, keys = plain
    return pc.index_in(own, keys, skip_nulls=True)


def _key_text(column: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(as_text(column)).combine_chunks()


def _as_numbers(keys: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(keys, r"^0*(\d+)(\.0)?$", r"\1")


def _is_distinct(keys: pa.Array) -> bool:
    present = keys.drop_null()
    return len(present.unique()) == len(present) > 0


def _is_key_like(keys: pa.Array) -> bool:
    has_fractions = pc.any(pc.match_substring_regex(keys, r"^-?\d*[.,]\d*[1-9]\d*$")).as_py()
    return _is_distinct(keys) and not has_fractions


def _counts_rows(keys: pa.Array, max_start: int) -> bool:
    """Whether the keys are the positions of their rows, counted from 0 or up to `max_start`."""
    counts = (pa.array(np.arange(len(keys)) + start).cast(pa.string()) for start in range(max_start + 1))
    return any(map(keys.equals, counts))
