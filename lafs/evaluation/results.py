"""What cross-validation produces."""

import hashlib
from dataclasses import dataclass

import numpy as np

ALL_COLUMNS = "all"
BASELINES = (ALL_COLUMNS, "random")  # They show the range of scores, and never win.


@dataclass(frozen=True)
class Fold:
    """Row positions of one split. Within one repeat, no row is tested twice."""

    repeat: int
    train: np.ndarray
    test: np.ndarray
    half_life: float | None = None  # of the training rows' weights, chosen on those rows alone

    @property
    def digest(self) -> str:
        rows = np.concatenate([[len(self.train)], self.train, self.test])
        return hashlib.sha256(rows.tobytes() + repr(self.half_life).encode()).hexdigest()


@dataclass(frozen=True)
class FoldResult:
    """One method on one fold.

    The dicts are keyed by k, and the method `all` has the one key d. A spare size that has not been scored
    has a subset, but no predictions.
    """

    importances: np.ndarray  # (d,)
    subsets: dict[int, np.ndarray]  # column positions, best first
    predictions: dict[int, np.ndarray]  # (test rows, C) probabilities, or (test rows,) responses or risks
    select_seconds: dict[int, float]  # one fit's time at every k, unless the method is refitted per k
    train_seconds: dict[int, float]
