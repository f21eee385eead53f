"""Columns that only number or name the rows. A model would learn the file's order from them."""

import re
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from .column_types import column_type_of, column_type_of_dtype

MIN_ROWS_FOR_ID = 20  # with fewer, distinct values prove nothing
MIN_DISTINCT_TEXT_SHARE = 0.95
MAX_SPAN_PER_ROW = 2
MIN_DISTINCT_SHARE_IF_NAMED = 0.9  # under a name such as user_id
MIN_DISTINCT_INTEGER_SHARE = 0.98
MAX_EXACT_INTEGER = 2**53  # floats cannot tell longer ids apart
MIN_LONG_CODE = 100_000
MIN_ROWS_FOR_SORTED_COUNT = 10
MIN_ROWS_FOR_COUNT_WITH_HOLES = 50
MAX_UNNAMED_SPAN_PER_ROW = 1.25
MIN_SAMPLED_SPAN_PER_ROW = 0.4  # Up to half of a sample tops up rare classes.
MAX_COUNTERS = 3  # more are a table of ranks
SCREENING_ROWS = 64

ID_WORD = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|identifier)($|[\W_]))|[a-z\d]I[Dd]$")
SAVED_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|\.\.\.1|rownames?")
# These also occur in the names of measurements, so the values must look like a count as well.
COUNTER_WORD = re.compile(
    r"(?i)id$|#|^(record|obs|sample|case|subject|patient|customer)$"
    r"|(^|[\W_])(index|idx|row|order|no|nr|num|number|key|serial|seq)($|[\W_])"
)


class _Verdict(Enum):
    FEATURE = auto()
    ROW_ID = auto()
    COUNTER = auto()  # counts the rows, under a name that does not say so
    DOUBTFUL = auto()


class RowIds(NamedTuple):
    certain: list[str]
    doubtful: list[str]


def find_row_ids(
    frame: pd.DataFrame,
    rows: np.ndarray,
    kept: Collection[str] = (),
    unnamed: Collection[str] = (),
    rate: float = 1.0,
) -> RowIds:
    """Find the row ids among the columns that are not `kept`. `rows` (n,) are positions in the file.

    `rate` is the share of the file's rows that a sample holds.
    """
    found: dict[_Verdict, list[str]] = {verdict: [] for verdict in _Verdict}
    for name in _candidates(frame, unnamed):
        if name not in kept:
            is_unnamed_first = name == frame.columns[0] and name in unnamed
            found[_judge(frame[name], rows, is_unnamed_first, rate)].append(name)
    counters = found[_Verdict.COUNTER] if len(found[_Verdict.COUNTER]) <= MAX_COUNTERS else []
    return RowIds(found[_Verdict.ROW_ID] + counters, found[_Verdict.DOUBTFUL])


def texts_name_rows(n_distinct: int, n_values: int) -> bool:
    """Return whether nearly every row has its own text."""
    return n_distinct >= MIN_DISTINCT_TEXT_SHARE * n_values and n_values >= MIN_ROWS_FOR_ID


def integers_count_rows(span: float, n_values: int) -> bool:
    """Return whether distinct integers fill their range, `span` = max - min + 1, as row numbers do."""
    return span <= MAX_SPAN_PER_ROW * n_values and n_values >= MIN_ROWS_FOR_ID


def _candidates(frame: pd.DataFrame, unnamed: Collection[str]) -> list[str]:
    """A quick screen, as most columns of a wide table have fractions or repeats in their first rows."""
    column_types = np.array([column_type_of_dtype(dtype) for dtype in frame.dtypes])
    is_number = column_types == "number"
    head = np.sort(frame.iloc[:SCREENING_ROWS, is_number].to_numpy(float), axis=0)
    passes = column_types == "category"
    passes[is_number] = (head == np.round(head)).all(axis=0) & np.diff(head, axis=0).all(axis=0)
    return [
        name
        for name, passed in zip(frame.columns.tolist(), passes, strict=True)
        if passed or name in unnamed or ID_WORD.search(name) or SAVED_INDEX.fullmatch(name)
    ]


def _judge(column: pd.Series, rows: np.ndarray, is_unnamed_first: bool, rate: float) -> _Verdict:
    name = str(column.name)
    values = column.dropna()
    is_text = column_type_of(values) == "category"
    is_integer = column_type_of(values) == "number" and not (values % 1).any()
    if values.empty or not (is_text or is_integer):
        return _Verdict.FEATURE
    n_distinct = values.nunique()
    if SAVED_INDEX.fullmatch(name) or (is_unnamed_first and (is_integer or n_distinct == len(column))):
        return _Verdict.ROW_ID
    if ID_WORD.search(name):
        is_distinct = n_distinct >= MIN_DISTINCT_SHARE_IF_NAMED * len(values) > 1
        if is_distinct or (is_integer and values.max() > MAX_EXACT_INTEGER):
            return _Verdict.ROW_ID
        return _Verdict.FEATURE
    if is_text:
        return _Verdict.ROW_ID if texts_name_rows(n_distinct, len(values)) else _Verdict.FEATURE
    if n_distinct < MIN_DISTINCT_INTEGER_SHARE * len(column):
        return _Verdict.FEATURE
    return _judge_distinct_integers(column, rows, n_distinct, rate)


def _judge_distinct_integers(column: pd.Series, rows: np.ndarray, n_distinct: int, rate: float) -> _Verdict:
    values = column.dropna().to_numpy(float)
    span = values.max() - values.min() + 1
    has_enough_rows = len(column) >= MIN_ROWS_FOR_ID
    # Rows without a label may have left wide holes in the count.
    follows_rows = has_enough_rows and set(np.unique(column - rows)) in ({0}, {1})
    # In a sample, a count spans about the table's rows, and never repeats as a measurement would.
    if rate < 1 and n_distinct == len(column):
        follows_rows |= MIN_SAMPLED_SPAN_PER_ROW <= span * rate / n_distinct <= MAX_UNNAMED_SPAN_PER_ROW
    if COUNTER_WORD.search(str(column.name)):
        if follows_rows or span <= len(values) or integers_count_rows(span * rate, len(values)):
            return _Verdict.ROW_ID
        return _Verdict.DOUBTFUL if has_enough_rows else _Verdict.FEATURE
    if follows_rows or _is_unnamed_count(values, span):
        return _Verdict.COUNTER
    if has_enough_rows and (span == n_distinct or _are_long_codes(values)):
        return _Verdict.DOUBTFUL
    return _Verdict.FEATURE


def _is_unnamed_count(values: np.ndarray, span: float) -> bool:
    """Whether distinct integers count the rows so plainly that no name needs to confirm it."""
    n_rows = len(values)
    start = values.min()
    if n_rows < MIN_ROWS_FOR_ID:
        return bool(n_rows >= MIN_ROWS_FOR_SORTED_COUNT and start in (0, 1) and (np.diff(values) == 1).all())
    # Years or ages may each occur once too, but they do not start at 0, 1 or 1001.
    starts_near_zero = 0 <= start <= 1 + max(span - n_rows, 0)
    starts_at_thousand = start > 0 and start % 1000 <= 1 and start // 1000 != 2
    max_span = MAX_UNNAMED_SPAN_PER_ROW * n_rows if n_rows >= MIN_ROWS_FOR_COUNT_WITH_HOLES else n_rows
    return bool(span <= max_span and (starts_near_zero or starts_at_thousand))


def _are_long_codes(values: np.ndarray) -> bool:
    return bool(values.min() >= MIN_LONG_CODE and len(str(int(values.min()))) == len(str(int(values.max()))))
