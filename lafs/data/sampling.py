"""How many rows of a tall table are sampled, and at what rate those of each label.

Each row has a *draw* from 0 to 1, and is in the sample if that is below its label's rate. The draw is a hash
of the row's subject or position, so a subject's rows come together, and a later export gives the same rows.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

SampleSetting = Literal["auto", "all"] | int

AUTO_CELLS = 20_000_000
MIN_AUTO_ROWS = 50_000
MAX_AUTO_ROWS = 200_000
RARE_SHARE = 0.25  # of the sample, the most to which one class is topped up
ALL_RARE_SHARE = 0.5  # for all such classes together
MAX_SUBJECT_ROWS = 100
MIN_SUBJECTS = 200


@dataclass(frozen=True)
class Sample:
    """What a dataset that is a sample knows of its whole table."""

    rows: int  # the labelled ones
    rate: float  # at which the common labels were sampled
    digest: str  # of all cells, as they are stored
    has_own_weights: bool = False  # whether the user weights the rows too


@dataclass(frozen=True)
class Rates:
    """The share of the rows to take: `base`, and more of the labels in `rare`."""

    base: float = 1.0
    rare: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def plan(cls, counts: Mapping[str, int], size: float) -> "Rates":
        """The rates that give about `size` rows, from the number of rows of each label.

        >>> rates = Rates.plan({"no": 9800, "yes": 200}, size=400)
        >>> round(rates.base * 9800), round(rates.rare["yes"] * 200)
        (300, 100)
        """
        n = np.array(list(counts.values()), float)
        if n.sum() <= size:
            return cls()
        floors = _floors(n, size)
        base = _solve(lambda rate: np.maximum(rate * n, floors).sum() - size, 1)
        return cls._with_floors(base, counts, floors)

    @classmethod
    def bound(cls, counts: Mapping[str, int], size: int) -> "Rates":
        """Rates that no `plan` will exceed, whatever rows are yet to come. They give up to 1.5 `size`."""
        n = np.array(list(counts.values()), float)
        return cls() if n.sum() <= size else cls._with_floors(size / n.sum(), counts, _floors(n, size))

    def expected_rows(self, counts: Mapping[str, int]) -> int:
        return round(sum(n * self.rare.get(label, self.base) for label, n in counts.items()))

    @classmethod
    def _with_floors(cls, base: float, counts: Mapping[str, int], floors: np.ndarray) -> "Rates":
        rates = {label: float(floor / n) for (label, n), floor in zip(counts.items(), floors, strict=True)}
        return cls(float(base), {label: rate for label, rate in rates.items() if rate > base})


def rows_to_sample(sample: SampleSetting, n_columns: int) -> float:
    """The size of the sample. A table with no more rows is read whole.

    >>> rows_to_sample("auto", 101), rows_to_sample("auto", 300), rows_to_sample("all", 101)
    (200000, 70000, inf)
    """
    if sample == "auto":  # Rounded, so that one more column does not change it.
        return int(np.clip(round(AUTO_CELLS / max(n_columns, 1), -4), MIN_AUTO_ROWS, MAX_AUTO_ROWS))
    return math.inf if sample == "all" else sample


def rows_per_subject(size: int) -> int:
    """How many of a subject's rows share a draw. Further ones draw alone, or few would fill the sample."""
    return int(np.clip(size // MIN_SUBJECTS, 1, MAX_SUBJECT_ROWS))


def weights_of(labels: np.ndarray, counts: Mapping[str, int], rates: Rates) -> np.ndarray:
    """(n,) how many rows of the table each sampled one stands for. They add up to the table's count."""
    weights = np.empty(len(labels))
    is_common = np.ones(len(labels), bool)
    for label in rates.rare:
        has_label = labels == label
        weights[has_label] = counts[label] / max(has_label.sum(), 1)
        is_common &= ~has_label
    n_common = sum(n for label, n in counts.items() if label not in rates.rare)
    weights[is_common] = n_common / max(is_common.sum(), 1)
    return weights


def _floors(counts: np.ndarray, size: float) -> np.ndarray:
    """The least rows to take of each label: an equal number, or all that it has."""
    level = _solve(lambda level: np.minimum(counts, level).sum() - ALL_RARE_SHARE * size, counts.max())
    return np.minimum(counts, min(level, RARE_SHARE * size))


def _solve(function: Callable[[float], float], upper: float) -> float:
    from scipy.optimize import brentq  # Late, since the config imports this module.

    return float(brentq(function, 0, upper, xtol=1e-15))
