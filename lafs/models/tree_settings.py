"""The default regularisation of boosted trees, by the shape of the table."""

from dataclasses import dataclass, replace

import numpy as np

from .losses import Loss

MAX_SMALL_ROWS = 1000
MAX_CROSS_VALIDATED_ROWS = 30_000  # With more, one split is enough.
MAX_NARROW_COLUMNS = 200
MAX_UNSAMPLED_COLUMNS = 3
MAX_FEW_CLASSES = 6  # Each round grows a tree for each class.
ROWS_PER_LEAF_ROW = 500  # A leaf needs one row for each so many of the table, within the next two limits.
MIN_LEAF_ROWS = 1
MAX_LEAF_ROWS = 8


@dataclass(frozen=True)
class TreeSettings:
    """What both libraries get, unless the user's parameters say otherwise."""

    min_leaf_curvature: float
    column_share: float
    max_step: float  # 0 for no limit
    folds: int = 5
    single_split: bool = False  # whether only the last of the folds is used
    bins: int = 64  # apart from those in the tails
    rate: float = 0.1
    depth: int = 6
    row_share: float = 0.8
    l2: float = 4.0

    @classmethod
    def of(cls, loss: Loss, columns: int, min_leaf_rows: float = 1.0) -> "TreeSettings":
        rows = len(loss.weights)
        # The libraries measure a leaf by curvature, of which a row of a rare class has very little.
        curvature = 1.0  # of any regression objective, at unit scale
        if loss.target.task != "regression":
            curvature = loss.variances.mean()
        leaf_rows = max(min_leaf_rows, np.clip(rows / ROWS_PER_LEAF_ROW, MIN_LEAF_ROWS, MAX_LEAF_ROWS))
        settings = cls(
            min_leaf_curvature=float(curvature * leaf_rows),
            column_share=0.5 if columns > MAX_UNSAMPLED_COLUMNS else 1.0,
            max_step=0 if loss.target.task == "regression" else 3,
        )
        if rows <= MAX_SMALL_ROWS:
            settings = replace(settings, bins=32, depth=5)
        if columns > MAX_NARROW_COLUMNS:
            settings = replace(settings, folds=3, bins=settings.bins // 2, column_share=0.3, rate=0.15)
        if loss.outputs > MAX_FEW_CLASSES:
            settings = replace(settings, folds=3, rate=0.2)
        if rows > MAX_CROSS_VALIDATED_ROWS:
            settings = replace(
                settings, folds=8, single_split=True, bins=2 * settings.bins, rate=0.15, depth=7
            )
        return settings
