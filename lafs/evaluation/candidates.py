"""One method at one size, summed up over the folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from .formulas import mean_defined
from .metrics import Metric, score
from .results import BASELINES, Fold, FoldResult


@dataclass(frozen=True, eq=False)
class Candidate:
    """One row of the leaderboard: a method at a size, with its scores by metric.

    `fold_scores` is NaN in a fold where the metric is undefined, and `means` leaves those folds out.
    """

    method: str
    k: int
    fold_scores: dict[str, np.ndarray]
    means: dict[str, float]
    stability: float | None
    frequency: np.ndarray  # (d,) the share of the folds that selected each column
    select_seconds: float  # mean per fold
    train_seconds: float
    is_feature_set: bool = False  # a list of the user's own

    @property
    def is_baseline(self) -> bool:
        """Whether it is only there to compare with, as no method selected it."""
        return self.method in BASELINES or self.is_feature_set


def score_candidates(
    dataset: Dataset,
    folds: list[Fold],
    method: str,
    results: list[FoldResult],
    metrics: dict[str, Metric],
    is_feature_set: bool,
) -> list[Candidate]:
    """One candidate for each size, smallest first. `results` has one entry for each fold."""
    n_columns = dataset.features.shape[1]
    targets = [dataset.target.take(fold.test) for fold in folds]
    weights = [None if dataset.weights is None else dataset.weights[fold.test] for fold in folds]
    candidates = []
    for k in sorted(results[0].predictions):
        tested = list(zip(targets, [result.predictions[k] for result in results], weights, strict=True))
        scores = {
            name: np.array([score(metric, *fold) for fold in tested]) for name, metric in metrics.items()
        }
        subsets = [result.subsets[k] for result in results]
        candidates.append(
            Candidate(
                method=method,
                k=int(k),
                fold_scores=scores,
                means={metric: float(mean_defined(values)) for metric, values in scores.items()},
                stability=stability(subsets, n_columns),
                frequency=selection_frequency(subsets, n_columns),
                select_seconds=float(np.mean([result.select_seconds[k] for result in results])),
                train_seconds=float(np.mean([result.train_seconds[k] for result in results])),
                is_feature_set=is_feature_set,
            )
        )
    return candidates


def mean_score(
    dataset: Dataset, folds: list[Fold], predictions: Sequence[np.ndarray], metric: Metric
) -> float:
    """The mean over the folds of the score of their predictions."""
    weights = [None if dataset.weights is None else dataset.weights[fold.test] for fold in folds]
    scores = [
        score(metric, dataset.target.take(fold.test), by_fold, fold_weights)
        for fold, by_fold, fold_weights in zip(folds, predictions, weights, strict=True)
    ]
    return float(mean_defined(np.array(scores)))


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
