"""Fitted steps before and after a model. A registered model carries a copy of this file."""

from dataclasses import dataclass

import numpy as np

from .encoding import MAX_BLOCK_CELLS, column_quantiles

MAX_EXPONENT = 700.0  # exp overflows beyond 709
NORMAL_RANGE = 3.2897072539  # from the 5th to the 95th percentile of a standard normal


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
class Link:
    """From a model's (n, outputs) margins to its scores."""

    task: str
    slope: float
    intercept: np.ndarray  # (outputs,)

    def scores(self, margins: np.ndarray) -> np.ndarray:
        """Return (n, C) probabilities, or (n,) responses or risks."""
        margins = self.slope * margins + self.intercept
        return probabilities(margins) if self.task == "classification" else margins[:, 0]


def probabilities(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of each row. A single column is the log odds of the second of two classes."""
    if logits.shape[1] == 1:
        # In this form, rounding never reverses the order of two rows.
        second = 1 / (1 + np.exp(np.minimum(-logits, MAX_EXPONENT)))
        return np.hstack([1 - second, second])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
