"""Columns that only number or name the rows. A model would learn the file's order from them."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...data.column_types import column_type_of_dtype
from ..context import Context
from ..names import ID_WORD

_SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|\.\.\.1|rownames?")
# These also occur in the names of measurements, so the values must look like a count as well.
_COUNTER_WORD = re.compile(
    r"(?i)id$|#|^(record|obs|sample|case|subject|patient|customer)$"
    r"|(^|[\W_])(index|idx|row|order|no|nr|num|number|key|serial|seq)($|[\W_])"
)
_FEW_ROWS = 20  # below this, distinct values prove nothing


def find_row_ids(frame: pd.DataFrame, rows: np.ndarray, kept: Collection[str], context: Context) -> list[str]:
    """The columns to leave out. Those in doubt stay, with a note. `rows` (n,) are positions in the file."""
    first = frame.columns[0]
    ids: list[str] = []
    counters: list[str] = []
    doubtful: list[str] = []
    if not getattr(context.settings, "group", None) and "group" in frame and "group" not in kept:
        context.note("Took 'group' as a feature. If it names subjects, split by it with --group group.")
    for name in _candidates(frame, context):
        if name in kept:
            continue
        values = frame[name].dropna()
        if values.empty:
            continue
        is_text = column_type_of_dtype(values.dtype) == "category"
        if not is_text and (column_type_of_dtype(values.dtype) != "number" or (values % 1).any()):
            continue
        distinct = values.nunique()
        unnamed = name == first and name in context.unnamed
        if _SAVED_INDEX.fullmatch(name) or (unnamed and (distinct == len(frame) or not is_text)):
            ids.append(name)
        elif ID_WORD.search(name):
            # Floats cannot tell very long ids apart.
            if distinct >= 0.9 * len(values) > 1 or (not is_text and values.max() > 2**53):
                ids.append(name)
            elif distinct >= _FEW_ROWS and not getattr(context.settings, "group", None):
                context.note(
                    "The values of {} repeat. If they name subjects, split by one with --group.", name
                )
        elif is_text:
            if distinct >= 0.95 * len(values) and len(values) >= _FEW_ROWS:
                ids.append(name)
        elif distinct >= 0.98 * len(frame):
            named, span = bool(_COUNTER_WORD.search(name)), float(values.max()) - float(values.min()) + 1
            # Rows without a label may have left wide gaps in the count.
            in_step = len(rows) >= _FEW_ROWS and set(np.unique(frame[name] - rows)) in ({0}, {1})
            if in_step or _counts_rows(values.to_numpy(float), span, named):
                (ids if named else counters).append(name)
            elif len(frame) >= _FEW_ROWS and (named or span == distinct or _same_long_length(values)):
                doubtful.append(name)
    ids += counters if len(counters) <= 3 else []  # many are a table of ranks
    for name in ids:
        if name in context.unnamed:
            context.note(f"Left out the unnamed first column as a saved index (--keep {name} keeps it).")
        elif column_type_of_dtype(frame[name].dtype) == "category" and not ID_WORD.search(name):
            context.note("Left out {}: nearly every row has its own text (--keep overrides this).", name)
        else:
            context.note("Left out as row ids: {} (--keep overrides this).", name)
        _hint_at_groups(frame[name], context)
    if 0 < len(doubtful) <= 5:
        context.note(
            "Kept {}, which may be a row id: each row has its own number. If so, use --drop.", *doubtful
        )
    return ids


def _candidates(frame: pd.DataFrame, context: Context) -> list[str]:
    """A quick sieve, as most columns of a wide table have fractions or repeats in their first rows."""
    kinds = np.array([column_type_of_dtype(dtype) for dtype in frame.dtypes])
    head = np.sort(frame.iloc[:64, kinds == "number"].to_numpy(float), axis=0)
    passes = kinds == "category"
    passes[kinds == "number"] = (head == np.round(head)).all(axis=0) & np.diff(head, axis=0).all(axis=0)
    return [
        name
        for name, passed in zip(frame.columns.tolist(), passes, strict=True)
        if passed or name in context.unnamed or ID_WORD.search(name) or _SAVED_INDEX.fullmatch(name)
    ]


def _counts_rows(values: np.ndarray, span: float, named: bool) -> bool:
    """Whether distinct whole numbers, in any order, fill their range the way row numbers do."""
    rows, least = len(values), values.min()
    if named:
        return span <= (2 if rows >= _FEW_ROWS else 1) * rows
    if rows < _FEW_ROWS:
        return bool(rows >= 10 and least in (0, 1) and (np.diff(values) == 1).all())
    # Years or ages may each occur once too, but they do not start at 0, 1 or 1001.
    starts_like_a_count = 0 <= least <= 1 + max(span - rows, 0) or (
        least % 1000 <= 1 and least > 0 and least // 1000 != 2
    )
    return span <= (1.25 if rows >= 50 else 1) * rows and starts_like_a_count


def _same_long_length(values: pd.Series) -> bool:
    return bool(values.min() >= 1e5 and len(str(int(values.min()))) == len(str(int(values.max()))))


def prefixes(ids: pd.Series) -> pd.Series:
    """Each id up to its last separator.

    >>> prefixes(pd.Series(["309_1", "a-b-2", "c"])).tolist()
    ['309', 'a-b', 'c']
    """
    return ids.astype("str").str.replace(r"^(.+)[_\-./:# ][^_\-./:# ]*$", r"\1", regex=True)


def _hint_at_groups(ids: pd.Series, context: Context) -> None:
    if column_type_of_dtype(ids.dtype) == "category" and not getattr(context.settings, "group", None):
        if len(ids) > 50_000 and prefixes(ids[:50_000].astype(object)).nunique() > 45_000:
            return
        count = prefixes(ids).nunique()
        if 5 <= count <= len(ids) / 2:
            context.note(
                f"The prefix of {ids.name!r} repeats: {count:,} prefixes in {len(ids):,} rows. "
                f"If each is one subject, keep its rows in one fold with --group {f'{ids.name}:prefix'!r}."
            )
