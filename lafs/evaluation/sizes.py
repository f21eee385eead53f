"""Which numbers of features to try."""

import math
from collections.abc import Sequence

# By the number of columns to choose from. A narrow table gets a quarter, a half and three quarters of them.
_MAX_NARROW_COLUMNS = 24
_MAX_MEDIUM_COLUMNS = 200
_MEDIUM_SIZES = (5, 10, 20)
_WIDE_SIZES = (10, 20, 50)
_STEPS_PER_DOUBLING = 4  # so the chosen size is within a fifth of the least that would do


def default_sizes(n_columns: int, n_kept: int = 0) -> list[int]:
    """Up to three sizes that suit the table, each on top of the `n_kept` columns that must be kept.

    >>> default_sizes(8), default_sizes(60), default_sizes(5000)
    ([2, 4, 6], [5, 10, 20], [10, 20, 50])
    """
    n_free = n_columns - n_kept
    if n_free <= _MAX_NARROW_COLUMNS:
        sizes = (n_free // 4, n_free // 2, 3 * n_free // 4)
    elif n_free <= _MAX_MEDIUM_COLUMNS:
        sizes = _MEDIUM_SIZES
    else:
        sizes = _WIDE_SIZES
    return sorted({min(n_columns, n_kept + max(1, size)) for size in sizes})


def spare_sizes(sizes: Sequence[int], least: int, most: int) -> list[int]:
    """The other sizes that `k: auto` may go on to: even steps on a log scale, and at last `most` itself.

    >>> spare_sizes([5, 10, 20], 3, 43)
    [3, 4, 6, 7, 8, 12, 14, 17, 24, 28, 34, 40, 43]
    """
    anchor = max(sizes)
    first, last = (math.ceil(_STEPS_PER_DOUBLING * math.log2(end / anchor)) for end in (least, most))
    steps = {round(anchor * 2 ** (step / _STEPS_PER_DOUBLING)) for step in range(first - 1, last)}
    return sorted(size for size in {*steps, most} - set(sizes) if least <= size <= most)
