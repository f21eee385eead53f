"""Fitted steps before and after a model. A registered model carries a copy of this file."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .encoding import MAX_BLOCK_CELLS, column_quantiles

MAX_EXPONENT = 700.0  # exp overflows beyond 709
NORMAL_RANGE = 3.2897072539  # from the 5th to the 95th percentile of a standard normal
_INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda margins: margins,
    "exp": np.exp,
    "expm1": np.expm1,
    "expit": lambda margins: probabilities(margins[:, None])[:, 1],
}


def weighted_quantiles(matrix: np.ndarray, weights: np.ndarray, level: float) -> np.ndarray:
    """Return each column's quantile without NaNs, or 0 if it is empty. A weight of 2 counts as two rows."""
    quantiles = np.zeros(matrix.shape[1])
    for position, column in enumerate(matrix.T):
        rows = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
        if len(rows):
            totals = weights[rows].cumsum()
            below = np.searchsorted(totals, level * totals[-1], side="left")
            above = np.searchsorted(totals[:-1], level * totals[-1], side="right")
            quantiles[position] = column[rows[below]] / 2 + column[rows[above]] / 2
    return quantiles


def category_slots(codes: np.ndarray, count: int) -> np.ndarray:
    """Return integer codes, with `count` for a missing or unseen category."""
    return np.where(np.isnan(codes), count, codes).astype(np.intp)


@dataclass(frozen=True)
class CategoryTables:
    """Replaces each categorical column by the row of a table that its code points to."""

    positions: list[int]
    tables: list[np.ndarray]  # each (categories + 1, width); the last row is for a missing category

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        """Return the other columns, followed by the looked-up ones."""
        blocks = [np.delete(matrix, self.positions, axis=1)]
        for position, table in zip(self.positions, self.tables, strict=True):
            blocks.append(table[category_slots(matrix[:, position], len(table) - 1)])
        return np.hstack(blocks, dtype=matrix.dtype)


@dataclass(frozen=True)
class Scaler:
    """Robust scaling for a linear model: centre, scale, clip, fill with the median, flag what was missing."""

    centers: np.ndarray
    scales: np.ndarray
    limit: float
    flagged: np.ndarray  # the positions of the columns that had missing values in training

    @classmethod
    def learn(cls, matrix: np.ndarray, limit: float) -> "Scaler":
        groups = np.array_split(matrix, 1 + matrix.size // MAX_BLOCK_CELLS, axis=1)  # Sorting makes copies.
        quantiles = np.hstack([column_quantiles(group, [0.05, 0.5, 0.95]) for group in groups])
        low, median, high = quantiles.astype(float)
        scales = np.where(high > low, (high - low) / NORMAL_RANGE, 1.0)
        return cls(median, scales, limit, np.flatnonzero(np.isnan(matrix).any(axis=0)))

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        """Return the scaled columns, followed by the flags."""
        scaled = matrix - self.centers
        scaled /= self.scales
        np.clip(scaled, -self.limit, self.limit, out=scaled)
        is_missing = np.isnan(scaled)
        scaled[is_missing] = 0
        return np.hstack([scaled, is_missing[:, self.flagged]]) if len(self.flagged) else scaled


@dataclass(frozen=True)
class Preparation:
    """Imputing and scaling for the user's estimator. As plain numbers, it outlasts any scikit-learn."""

    medians: np.ndarray | None = None  # None for no imputing
    flagged: np.ndarray | None = None  # the positions of the columns that had missing values in training
    centers: np.ndarray | None = None  # of the columns and the flags; None for no scaling
    scales: np.ndarray | None = None
    clips: bool = False  # to the range from 0 to 1

    def filled(self, matrix: np.ndarray) -> np.ndarray:
        """Return the imputed columns, followed by the flags."""
        if self.medians is None:
            return matrix
        is_missing = np.isnan(matrix)
        return np.hstack([np.where(is_missing, self.medians, matrix), is_missing[:, self.flagged]])

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        """Return a scaled array, or else a frame with its flags named as by `SimpleImputer`."""
        filled = self.filled(frame.to_numpy())
        if self.centers is not None:
            scaled = (filled - self.centers) / self.scales
            return scaled.clip(0, 1) if self.clips else scaled
        flags = [] if self.flagged is None else frame.columns[self.flagged]
        return pd.DataFrame(filled, columns=[*frame, *(f"missingindicator_{name}" for name in flags)])


@dataclass(frozen=True)
class Link:
    """From a model's (n, outputs) margins to its scores."""

    task: str
    slope: float
    intercept: np.ndarray  # (outputs,)
    inverse: str = "identity"  # of a regression objective's link function

    def scores(self, margins: np.ndarray) -> np.ndarray:
        """Return (n, C) probabilities, or (n,) responses or risks."""
        margins = self.slope * margins + self.intercept
        if self.task == "classification":
            return probabilities(margins)
        return _INVERSE_LINKS[self.inverse](margins[:, 0])


def probabilities(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of each row. A single column is the log odds of the second of two classes."""
    if logits.shape[1] == 1:
        # In this form, rounding never reverses the order of two rows.
        second = 1 / (1 + np.exp(np.minimum(-logits, MAX_EXPONENT)))
        return np.hstack([1 - second, second])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
