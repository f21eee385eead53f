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

    The dicts are keyed by size, which is k or a budget, and the method `all` has the one key d. A spare size
    that has not been scored has a subset, but no predictions.
    """

    importances: np.ndarray  # (d,)
    subsets: dict[float, np.ndarray]  # column positions, best first
    predictions: dict[float, np.ndarray]  # (test rows, C) probabilities, or (test rows,) responses or risks
    select_seconds: dict[float, float]  # one fit's time at every size, unless the method is refitted for each
    train_seconds: dict[float, float]
