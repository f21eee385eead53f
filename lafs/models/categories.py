"""Categories as numbers: indicators where there are few, and otherwise cross-fitted target means."""

import numpy as np

from .inner_folds import InnerFolds
from .losses import Loss
from .transforms import CategoryTables, category_slots

MAX_INDICATORS = 8
CROSS_FITTING_FOLDS = 5
MAX_PRIOR_ROWS = 50  # the strongest shrinkage of a category's mean
MIN_PRIOR_ROWS = 0.01


def encode_categories(
    matrix: np.ndarray, category_counts: dict[int, int], loss: Loss, folds: InnerFolds
) -> tuple[CategoryTables, np.ndarray]:
    """Return the tables for new rows, and the training rows encoded without their own fold's labels."""
    if not category_counts:
        return CategoryTables([], []), matrix
    tables = []
    blocks = [np.delete(matrix, list(category_counts), axis=1)]
    has_means = any(count > MAX_INDICATORS for count in category_counts.values())
    assigned = folds.assign(CROSS_FITTING_FOLDS) if has_means else np.empty(0)
    for position, count in category_counts.items():
        slots = category_slots(matrix[:, position], count)
        if count <= MAX_INDICATORS:
            table = _indicators(count)
            block = table[slots]
        else:
            table, block = _target_means(slots, count + 1, loss, assigned)
        tables.append(table)
        blocks.append(block)
    return CategoryTables(list(category_counts), tables), np.hstack(blocks, dtype=matrix.dtype)


def _indicators(count: int) -> np.ndarray:
    """Two categories share one column, in which a missing category lies halfway."""
    if count == 2:
        return np.array([[0.0], [1.0], [0.5]])
    return np.eye(count + 1, max(count, 1))


def _target_means(
    slots: np.ndarray, size: int, loss: Loss, assigned: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each category's shrunken mean residual, and each row's from the other folds."""
    cells = assigned * size + slots
    shape = (CROSS_FITTING_FOLDS, size, -1)
    length = CROSS_FITTING_FOLDS * size
    weighted = loss.residuals * loss.weights[:, None]
    counts = np.bincount(cells, loss.weights, length).reshape(shape)
    sums = np.column_stack([np.bincount(cells, column, length) for column in weighted.T]).reshape(shape)
    total_counts = counts.sum(axis=0)
    total_sums = sums.sum(axis=0)
    prior_rows = _prior_rows(total_counts, total_sums, float((weighted * loss.residuals).sum()))
    out_of_fold = (total_sums - sums) / (total_counts - counts + prior_rows)
    return total_sums / (total_counts + prior_rows), out_of_fold[assigned, slots]


def _prior_rows(counts: np.ndarray, sums: np.ndarray, total_squares: float) -> float:
    """Return the variance within categories over the variance between them, by one-way ANOVA."""
    is_seen = counts[:, 0] > 0
    rows = counts.sum()
    seen = is_seen.sum()
    between_squares = (sums[is_seen] ** 2 / counts[is_seen]).sum()
    within = (total_squares - between_squares) / max(rows - seen, 1)
    between = (between_squares - (seen - 1) * within) / rows
    if between <= 0 or rows - seen < 1:
        return MAX_PRIOR_ROWS
    return float(np.clip(within / between, MIN_PRIOR_ROWS, MAX_PRIOR_ROWS))
