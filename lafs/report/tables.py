"""The rows of the report's tables. Bars and marks are placed in percent of their cell's width."""

from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..evaluation.comparison import Comparison
from ..evaluation.results import FoldResult
from ..evaluation.verdict import SIGNIFICANCE
from .near_copies import find_near_copies

MAX_FEATURES = 50  # rows of the tables that list columns
MAX_RUNNERS_UP = 10
_PADDING = 3  # percent of a cell's width, so that no mark touches its edge

Row = dict[str, Any]


def difference_rows(comparison: Comparison) -> list[Row]:
    """The paired tests, with their intervals on one scale that includes zero."""
    ends = [x for test in comparison.tests for x in (test.gain.low, test.gain.mean, test.gain.high)]
    low = np.nanmin([0, *ends])
    high = np.nanmax([0, *ends])

    def place(value: float) -> float:
        if high == low:
            return 50.0
        return float(_PADDING + (100 - 2 * _PADDING) * (np.nan_to_num(value) - low) / (high - low))

    return [
        {
            "test": test,
            "zero": place(0),
            "low": place(test.gain.low),
            "mean": place(test.gain.mean),
            "high": place(test.gain.high),
            "outcome": _outcome(test.gain.mean, test.p),
        }
        for test in comparison.tests
    ]


def _outcome(gain: float, p: float) -> str:
    if np.isnan(p):
        return "not tested"
    if p >= SIGNIFICANCE:
        return "within noise"
    return "better" if gain > 0 else "worse"


def feature_rows(
    dataset: Dataset, comparison: Comparison, results: list[FoldResult], features: list[str]
) -> list[Row]:
    """The first chosen features, with each fold's importance and their near-copies."""
    shown = features[:MAX_FEATURES]
    positions = dataset.features.columns.get_indexer(shown)
    importances = np.array([result.importances[positions] for result in results])
    scale = (100 - _PADDING) / (importances.max() or 1)
    near_copies = find_near_copies(dataset.features, shown)
    return [
        {
            "name": name,
            "importance": per_fold.mean(),
            "bar": per_fold.mean() * scale,
            "marks": np.unique((per_fold * scale).round(1)).tolist(),
            "folds": round(comparison.chosen.frequency[position] * len(results)),
            "near_copies": near_copies[name],
        }
        for name, position, per_fold in zip(shown, positions, importances.T, strict=True)
    ]


def heat_map(dataset: Dataset, comparison: Comparison, features: list[str]) -> Row:
    """How often each method selected the chosen features, and the columns that most often replaced them."""
    candidates = comparison.selections_at_chosen_size()
    frequency = np.column_stack([candidate.frequency for candidate in candidates])
    names = dataset.names
    chosen = dataset.features.columns.get_indexer(features)
    popularity = frequency.mean(axis=1)
    popularity[chosen] = 0
    n_others = min(MAX_RUNNERS_UP, np.count_nonzero(popularity))
    others = np.argsort(-popularity, kind="stable")[:n_others]
    return {
        "methods": [candidate.method for candidate in candidates],
        "chosen": [(names[j], frequency[j].tolist()) for j in chosen[:MAX_FEATURES]],
        "others": [(names[j], frequency[j].tolist()) for j in others],
    }
