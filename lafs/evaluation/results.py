"""What cross-validation produces."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

ALL_COLUMNS = "all"
BASELINES = (ALL_COLUMNS, "random")  # They show the range of scores, and never win.


class Budget(NamedTuple):
    """The size of a set that is limited by its cost."""

    amount: float
    k: int | None = None  # Only the best k of the columns that it buys are kept.


Size = int | Budget  # A number of columns is the size, unless the run has `costs` and no number in `k`.


def uncapped(size: Size) -> Size:
    """The size whose subset this one's is cut from."""
    return Budget(size.amount) if isinstance(size, Budget) else size


def limit_of(size: Size) -> float:
    """The number of columns, or the budget."""
    return size.amount if isinstance(size, Budget) else size


def name_size(size: Size) -> str:
    """A size as it stands in the names of jobs and runs.

    >>> name_size(5), name_size(Budget(0.5)), name_size(Budget(0.5, 7))
    ('k=5', 'budget=0.5', 'budget=0.5 k=7')
    """
    if not isinstance(size, Budget):
        return f"k={size}"
    return f"budget={size.amount:g}" + (f" k={size.k}" if size.k else "")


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

    The dicts are keyed by size, and the method `all` has the one key d. A spare size that has not been scored
    has a subset, but no predictions.
    """

    importances: np.ndarray  # (d,)
    subsets: dict[Size, np.ndarray]  # column positions, best first
    predictions: dict[Size, np.ndarray]  # (test rows, C) probabilities, or (test rows,) responses or risks
    select_seconds: dict[Size, float]  # one fit's time at every size, unless the method is refitted for each
    train_seconds: dict[Size, float]


@dataclass(frozen=True)
class Failure:
    """Why a method gave no result."""

    reason: str
    is_input_error: bool = False
