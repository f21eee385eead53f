"""Whether a column's values look like row ids. The reader and validation share these tests.

Each takes numbers for one column, or arrays with an entry for each column.
"""

from typing import Any

MIN_ROWS_FOR_ID = 20  # with fewer, distinct values prove nothing
MIN_DISTINCT_TEXT_SHARE = 0.95
MAX_SPAN_PER_ROW = 2


def texts_name_rows(n_distinct: Any, n_values: int) -> Any:
    """Return whether nearly every row has its own text."""
    return (n_distinct >= MIN_DISTINCT_TEXT_SHARE * n_values) & (n_values >= MIN_ROWS_FOR_ID)


def integers_count_rows(span: Any, n_values: int) -> Any:
    """Return whether distinct integers fill their range, `span` = max - min + 1, as row numbers do."""
    return (span <= MAX_SPAN_PER_ROW * n_values) & (n_values >= MIN_ROWS_FOR_ID)
