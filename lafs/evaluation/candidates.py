"""One method at one size, summed up over the folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.costs import Costs
from ..data.dataset import Dataset
from .formulas import mean_defined
from .metrics import Metric, score
from .results import BASELINES, Budget, Fold, FoldResult, Size


@dataclass(frozen=True, eq=False)
class Candidate:
    """One row of the leaderboard: a method at a size, with its scores by metric.

    `fold_scores` is NaN in a fold where the metric is undefined, and `means` leaves those folds out.
    """

    method: str
    size: Size  # its key in a method's results and selections
    k: int  # Where the size is a budget, it is the median over the folds.
    fold_scores: dict[str, np.ndarray]
    means: dict[str, float]
    stability: float | None
    frequency: np.ndarray  # (d,) the share of the folds that selected each column
    select_seconds: float  # mean per fold
    train_seconds: float
    is_feature_set: bool = False  # a list of the user's own
    cost: float | None = None  # mean per fold

    @property
    def budget(self) -> float | None:
        return self.size.amount if isinstance(self.size, Budget) else None

    @property
    def price(self) -> float:
        """What the choice saves on: the cost, or else the number of columns."""
        return self.k if self.cost is None else self.cost

    @property
    def is_baseline(self) -> bool:
        """Whether it is only there to compare with, as no method selected it."""
        return self.method in BASELINES or self.is_feature_set

    def rank_key(self, metric: Metric) -> tuple[float, float, float]:
        """Sorts the best score first, then the cheaper and the smaller, and an undefined score last."""
        return float(np.nan_to_num(-metric.sign * self.means[metric.name], nan=np.inf)), self.price, self.k


@dataclass(frozen=True)
class Stopped:
    """A candidate that a race stopped. Its `means` are estimates, and its `fold_scores` are the heats'."""

    candidate: Candidate
    n_folds: int
    is_behind: bool  # clearly, and not only unlikely to be better
    is_deferred: bool  # It lost only to a larger size.

    @property
    def standing(self) -> str:
        return "behind" if self.is_behind else "level"


def score_candidates(
    dataset: Dataset,
    folds: list[Fold],
    method: str,
    results: list[FoldResult],
    metrics: dict[str, Metric],
    is_feature_set: bool,
    costs: Costs | None = None,
) -> list[Candidate]:
    """One candidate for each size, smallest first. `results` has one entry for each fold."""
    n_columns = dataset.features.shape[1]
    candidates = []
    for size in sorted(results[0].predictions, key=_smallest_first):
        predictions = [result.predictions[size] for result in results]
        scores = {name: fold_scores(dataset, folds, predictions, metric) for name, metric in metrics.items()}
        subsets = [result.subsets[size] for result in results]
        candidates.append(
            Candidate(
                method=method,
                size=size,
                k=int(np.median([len(subset) for subset in subsets]) if isinstance(size, Budget) else size),
                fold_scores=scores,
                means={metric: float(mean_defined(values)) for metric, values in scores.items()},
                stability=stability(subsets, n_columns),
                frequency=selection_frequency(subsets, n_columns),
                select_seconds=float(np.mean([result.select_seconds[size] for result in results])),
                train_seconds=float(np.mean([result.train_seconds[size] for result in results])),
                is_feature_set=is_feature_set,
                cost=None if costs is None else _mean_cost(costs, subsets),
            )
        )
    return candidates


def _smallest_first(size: Size) -> tuple[float, float]:
    return (size.amount, size.k or np.inf) if isinstance(size, Budget) else (size, 0)


def _mean_cost(costs: Costs, subsets: list[np.ndarray]) -> float:
    # Rounded, so that equal sets cost the same and the mean stays within their budget.
    return float(f"{np.mean([costs.total(subset) for subset in subsets]):.12g}")


def fold_scores(
    dataset: Dataset, folds: list[Fold], predictions: Sequence[np.ndarray], metric: Metric
) -> np.ndarray:
    """(folds,) the score of each fold's predictions for its test rows."""
    weights = [None if dataset.weights is None else dataset.weights[fold.test] for fold in folds]
    tested = zip(folds, predictions, weights, strict=True)
    return np.array(
        [score(metric, dataset.target.take(fold.test), own, weight) for fold, own, weight in tested]
    )


def mean_score(
    dataset: Dataset, folds: list[Fold], predictions: Sequence[np.ndarray], metric: Metric
) -> float:
    return float(mean_defined(fold_scores(dataset, folds, predictions, metric)))


def selection_frequency(subsets: Sequence[np.ndarray], n_columns: int) -> np.ndarray:
    """(d,) the share of the subsets, given as column positions, that hold each column."""
    return np.bincount(np.concatenate(subsets), minlength=n_columns) / len(subsets)


def stability(subsets: Sequence[np.ndarray], n_columns: int) -> float | None:
    """The index of Nogueira et al. (2018): 1 for identical subsets, and about 0 for random ones.

    It is undefined for one subset, and when every column is kept.

    >>> stability([np.array([0, 1]), np.array([2, 3])], n_columns=4)
    -1.0
    """
    frequency = selection_frequency(subsets, n_columns)
    count = len(subsets)
    share = frequency.mean()
    if count < 2 or not 0 < share < 1:
        return None
    return float(1 - count / (count - 1) * np.mean(frequency * (1 - frequency)) / (share * (1 - share)))
