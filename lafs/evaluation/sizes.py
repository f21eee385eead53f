"""Which numbers of features to try."""

# By the number of columns to choose from. A narrow table gets a quarter, a half and three quarters of them.
_MAX_NARROW_COLUMNS = 24
_MAX_MEDIUM_COLUMNS = 200
_MEDIUM_SIZES = (5, 10, 20)
_WIDE_SIZES = (10, 20, 50)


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


def larger_sizes(start: int, limit: int) -> list[int]:
    """The sizes that `k: auto` may go on to: doublings of `start`, and at last `limit` itself.

    >>> larger_sizes(20, 150), larger_sizes(20, 20)
    ([40, 80, 150], [])
    """
    sizes = []
    size = start
    while size < limit:
        size = min(2 * size, limit)
        sizes.append(size)
    return sizes
