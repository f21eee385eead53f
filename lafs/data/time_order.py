"""Rows in time order: their periods, their latest time, and which may train a model for later ones."""

import numpy as np

_MAX_MISTYPED_SHARE = 0.01
_MIN_MISTYPED_ROWS = 3  # So many are allowed for in a small table.
_MAX_STEP_RATIO = 20  # to the median step between two times
_N_SUBJECT_PARTS = 3


def periods_of(order: np.ndarray, n_periods: int) -> np.ndarray:
    """(n,) numbers below `n_periods`, each with about as many rows. Rows of one time share a period."""
    return np.searchsorted(np.sort(order), order) * n_periods // len(order)


def in_time_order(order: np.ndarray) -> np.ndarray:
    """(n,) positions, earliest first. Ties are shuffled, since a file may sort them by their label."""
    return np.lexsort((np.random.default_rng(0).random(len(order)), order))


def latest_time(order: np.ndarray) -> float:
    """The latest time, apart from a few rows that lie far beyond the rest, as a mistyped year does."""
    times, counts = np.unique(order, return_counts=True)
    steps = np.diff(times)
    if not len(steps):
        return float(times[0])
    rows_after_step = len(order) - np.cumsum(counts)[:-1]
    is_in_tail = rows_after_step <= max(_MIN_MISTYPED_ROWS, _MAX_MISTYPED_SHARE * len(order))
    breaks = np.flatnonzero(is_in_tail & (steps > _MAX_STEP_RATIO * np.quantile(steps, 0.5, method="lower")))
    return float(times[breaks[0] if len(breaks) else -1])


def forward_split(
    order: np.ndarray, is_test: np.ndarray, gap: float, units: np.ndarray | None, turn: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the training rows and the test rows for one period, which the mask `is_test` marks.

    Training ends `gap` before the period. No code of the (n,) `units` is on both sides. Where that would
    cost most of the training rows, only a part of the units is tested, and another part at each `turn`.
    """
    is_train = order < order[is_test].min() - gap
    if units is not None:
        is_tested_unit = np.isin(units, units[is_test])
        if 2 * np.sum(is_train & is_tested_unit) > is_train.sum():
            tested_units = np.unique(units[is_test])
            part = tested_units[tested_units % _N_SUBJECT_PARTS == turn % _N_SUBJECT_PARTS]
            is_tested_unit = np.isin(units, part if len(part) else tested_units[:1])
        is_train, is_test = is_train & ~is_tested_unit, is_test & is_tested_unit
    return np.flatnonzero(is_train), np.flatnonzero(is_test)
