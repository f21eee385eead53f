"""A ridge regression from which the trees start, since trees need many rows to trace a smooth trend."""

from dataclasses import dataclass

import numpy as np

from .calibration import calibrate
from .encoding import MAX_BLOCK_CELLS
from .inner_folds import Split
from .losses import Loss
from .transforms import Scaler

PENALTIES = np.geomspace(1, 1e5, 11)
CLIP_LIMIT = 3.0
MAX_RIDGE_ROWS = 50_000
MAX_RIDGE_SIZE = 1500  # of the matrix that is decomposed; a larger table gets no linear start
MAX_SLOPE = 3.0
SHARE = 0.45  # of the ridge's calibrated margins; the trees learn the rest


@dataclass(frozen=True)
class Start:
    """The margins that trees are added to."""

    scaler: Scaler | None  # None where the start is a constant
    coefficients: np.ndarray  # (scaled columns, outputs)
    intercept: np.ndarray  # (outputs,)

    @classmethod
    def constant(cls, loss: Loss) -> "Start":
        return cls(None, np.zeros((0, loss.outputs)), loss.constant)

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        if self.scaler is None:
            return np.tile(self.intercept, (len(matrix), 1))
        blocks = np.array_split(matrix, 1 + matrix.size // MAX_BLOCK_CELLS)  # Scaled rows are float64.
        products = [self.scaler.transform(block) @ self.coefficients for block in blocks]
        return np.concatenate(products) + self.intercept


def fit_linear_start(
    all_rows: np.ndarray,
    encoded: list[np.ndarray],
    splits: list[Split],
    loss: Loss,
    units: np.ndarray,
    is_free: np.ndarray,
) -> list[Start]:
    """Return a ridge of the residuals for each split, with the penalty and scale that validate best.

    `encoded` has all rows as each split encodes them. Only the columns that `is_free` marks are used.
    """
    scaler = Scaler.learn(all_rows, CLIP_LIMIT)
    is_used = np.concatenate([is_free, np.ones(len(scaler.flagged), dtype=bool)])
    splits = [Split(*(rows[:: 1 + len(rows) // MAX_RIDGE_ROWS] for rows in split)) for split in splits]
    paths = []
    predictions = []
    for matrix, split in zip(encoded, splits, strict=True):
        rows = split.train
        design = scaler.transform(matrix[rows])
        design *= is_used
        path = _ridge_path(design, loss.take(rows))
        del design
        paths.append(path * is_used[:, None])  # Rounding leaves an unused column not quite zero.
        predictions.append(scaler.transform(matrix[split.validation]) @ paths[-1])
    validation = np.concatenate([split.validation for split in splits])
    held_out = loss.take(validation)
    predicted = np.concatenate(predictions, axis=1)
    errors = predicted - held_out.residuals
    errors -= np.average(errors, axis=1, weights=held_out.weights, keepdims=True)
    best = ((errors**2).sum(axis=2) @ held_out.weights).argmin()
    # Dividing by the residuals' variance turns a change in the mean into a change in the margin.
    variances = np.maximum(loss.variances, loss.variances.mean()) + 1e-12
    slope, intercept = calibrate(predicted[best] / variances, held_out, units[validation], MAX_SLOPE)
    intercept = SHARE * intercept + (1 - SHARE) * loss.constant
    return [Start(scaler, SHARE * slope * path[best] / variances, intercept) for path in paths]


def _ridge_path(design: np.ndarray, loss: Loss) -> np.ndarray:
    """Return (penalties, columns, outputs) coefficients, by one eigendecomposition. Overwrites `design`."""
    roots = np.sqrt(loss.weights)[:, None]
    design -= np.average(design, axis=0, weights=loss.weights)
    design *= roots
    response = roots * loss.residuals
    if len(design) >= design.shape[1]:
        eigenvalues, basis = np.linalg.eigh(design.T @ design)
        projected = basis.T @ (design.T @ response)
    else:
        eigenvalues, vectors = np.linalg.eigh(design @ design.T)
        basis = design.T @ vectors
        projected = vectors.T @ response
    return basis @ (projected / (eigenvalues[:, None] + PENALTIES[:, None, None]))
