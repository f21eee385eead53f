"""Folds that give a challenger on a time-ordered table the recent rows that the champion had.

The comparison's last fold stops training a whole period before the table ends, often before the champion's
training ended. Judged by that fold, a challenger could never show what the new rows have taught it.
"""

import numpy as np

from ..data.dataset import Dataset
from ..data.time_order import forward_split
from ..evaluation.results import Fold

_N_STEPS = 3


def walk_forward_folds(dataset: Dataset, new_rows: np.ndarray) -> list[Fold]:
    """Test the mask `new_rows` in a few steps, each after training on all earlier rows.

    It is empty unless the table has an order, and at least as many rows before the new ones as a step has.
    """
    order = dataset.order
    if order is None:
        return []
    starts = np.unique(np.quantile(order[new_rows], np.arange(_N_STEPS) / _N_STEPS, method="lower"))
    steps = starts.searchsorted(order, "right") - 1
    folds = []
    for step in range(len(starts)):
        is_test = new_rows & (steps == step)
        train, test = forward_split(order, is_test, dataset.gap, dataset.groups_to_separate())
        if len(train) < len(test) or len(test) < is_test.sum():
            return []
        folds.append(Fold(0, train, test))
    return folds
