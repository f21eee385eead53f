"""What the reader does with row ids: it leaves them out, says so, and proposes one as the `id`."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...data.column_types import column_type_of
from ...data.row_ids import COUNTER_WORD, ID_WORD, SAVED_INDEX, find_row_ids
from ..notes import Notes

MAX_DOUBTFUL_COLUMNS = 5
PREFIX_PATTERN = r"^(.+)[_\-./:# ][^_\-./:# ]*$"

_POSITION_WORD = re.compile(r"(?i)^#$|(^|[\W_])(index|idx|row|obs|seq)($|[\W_])")


def row_ids_to_leave_out(
    frame: pd.DataFrame,
    rows: np.ndarray,
    notes: Notes,
    *,
    kept: Collection[str],
    unnamed: Collection[str],
    rate: float,
) -> list[str]:
    """Return the columns to leave out. Doubtful ones stay, with a note. `rows` (n,) are file positions."""
    ids, doubtful = find_row_ids(frame, rows, kept, unnamed, rate)
    for name in ids:
        if name in unnamed:
            notes.add(f"Left out the unnamed first column as a saved index (--keep {name} keeps it).")
        elif column_type_of(frame[name]) == "category" and not ID_WORD.search(name):
            notes.add("Left out {}: nearly every row has its own text (--keep overrides this).", name)
        else:
            notes.add("Left out as row ids: {} (--keep overrides this).", name)
    if 0 < len(doubtful) <= MAX_DOUBTFUL_COLUMNS:
        notes.add(
            "Kept {}, which may be a row id: each row has its own number. If so, use --drop.", *doubtful
        )
    return ids


def choose_id(frame: pd.DataFrame, other_columns: Collection[str]) -> str | None:
    """Of the columns that were left out as row ids, the one that best names a row from export to export."""
    usable = []
    for name in frame.columns.difference(list(other_columns), sort=False):
        column = frame[name]
        if SAVED_INDEX.fullmatch(name) or column.hasnans or not column.is_unique:
            continue
        if ID_WORD.search(name):
            return str(name)
        if column_type_of(column) == "category":
            is_key = not column.cat.categories.str.contains(" ").any()  # Free text may be edited.
        else:
            is_key = bool(COUNTER_WORD.search(name)) and not _POSITION_WORD.search(name)
        if is_key:
            usable.append(str(name))
    return usable[0] if usable else None


def prefixes(ids: pd.Series) -> pd.Series:
    """Each id up to its last separator.

    >>> prefixes(pd.Series(["309_1", "a-b-2", "c"])).tolist()
    ['309', 'a-b', 'c']
    >>> prefixes(pd.Series(["309_1", None])).nunique()
    1
    """
    texts = ids.astype("str").mask(ids.isna())  # pandas 2 would spell a missing id "nan".
    return texts.str.replace(PREFIX_PATTERN, r"\1", regex=True)
