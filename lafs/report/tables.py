"""The rows of the report's tables. Bars and marks are placed in percent of their cell's width."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..evaluation.candidates import Candidate
from ..evaluation.comparison import Comparison
from ..evaluation.results import ALL_COLUMNS, FoldResult
from ..evaluation.statistics.significance import SIGNIFICANCE, Estimate
from ..evaluation.verdict import shown_gain, state_p
from ..explanation.drop_loss import DropLoss
from ..explanation.explanation import Explanation

MAX_FEATURES = 50  # rows of the tables that list columns
MAX_RUNNERS_UP = 10
_PADDING = 3  # percent of a cell's width, so that no mark touches its edge

Row = dict[str, Any]


def trade_off_rows(comparison: Comparison) -> list[tuple[Candidate, float]]:
    """The curve's candidates, all columns and the user's own sets, each with its gain over the chosen one."""
    others = [each for each in comparison.candidates if each.is_feature_set or each.method == ALL_COLUMNS]
    shown = sorted(dict.fromkeys([*comparison.trade_off(), *others]), key=lambda each: each.price)
    metric = comparison.deciding_metric
    chosen = comparison.chosen.means[metric.name]
    return [(each, shown_gain(each.means[metric.name], chosen, metric)) for each in shown]


def difference_rows(comparison: Comparison) -> list[Row]:
    """The paired tests, with their intervals on one scale that includes zero."""
    metric = comparison.deciding_metric
    place = _interval_scale([test.gain for test in comparison.tests])
    rows = []
    for test in comparison.tests:
        gain = shown_gain(comparison.chosen.means[metric.name], test.other.means[metric.name], metric)
        # Rounding must not put the gain outside its interval.
        low, high = np.minimum(test.gain.low, gain), np.maximum(test.gain.high, gain)
        outcome = _outcome(gain, test.p)
        rows.append(
            {
                "other": test.other,
                "gain": replace(test.gain, mean=gain, low=low, high=high),
                "outcome": outcome,
                "evidence": state_p(test.p) if outcome in ("better", "worse") else "",
                **place(test.gain),
            }
        )
    return rows


def drop_loss_rows(explanation: Explanation) -> list[Row]:
    """The first features, the largest drop loss first. Those with none come last."""
    shown = explanation.evidence[:MAX_FEATURES]
    losses = {each.name: each.drop_loss for each in shown if each.drop_loss and each.folds}
    place = _interval_scale(list(losses.values()))
    shown = sorted(shown, key=lambda each: -losses[each.name].mean if each.name in losses else np.inf)
    return [{"evidence": each, **(place(losses[each.name]) if each.name in losses else {})} for each in shown]


def _interval_scale(intervals: Sequence[Estimate | DropLoss]) -> Callable[[Estimate | DropLoss], Row]:
    """A function that places an interval on a scale that holds all of these, and zero."""
    ends = [end for interval in intervals for end in (interval.low, interval.mean, interval.high)]
    low = np.nanmin([0, *ends])
    high = np.nanmax([0, *ends])

    def place(value: float) -> float:
        if high == low:
            return 50.0
        return float(_PADDING + (100 - 2 * _PADDING) * (np.nan_to_num(value) - low) / (high - low))

    return lambda each: {
        "zero": place(0),
        "low": place(each.low),
        "mean": place(each.mean),
        "high": place(each.high),
    }


def _outcome(gain: float, p: float) -> str:
    if np.isnan(p):
        return "not tested"
    if not gain:
        return "the same"
    if p >= SIGNIFICANCE:
        return "within noise"
    return "better" if gain > 0 else "worse"


def feature_rows(dataset: Dataset, results: list[FoldResult], explanation: Explanation) -> list[Row]:
    """The first chosen features by their mean importance, with each fold's, and their near-copies."""
    shown = explanation.features[:MAX_FEATURES]
    positions = dataset.features.columns.get_indexer(shown)
    importances = np.array([result.importances[positions] for result in results])
    scale = (100 - _PADDING) / (importances.max() or 1)
    rows = [
        {
            "name": name,
            "importance": per_fold.mean(),
            "bar": per_fold.mean() * scale,
            "marks": np.unique((per_fold * scale).round(1)).tolist(),
            "rank": rank,
            "near_copies": explanation.near_copies[name],
        }
        for rank, (name, per_fold) in enumerate(zip(shown, importances.T, strict=True), 1)
    ]
    return sorted(rows, key=lambda row: -row["importance"])


def heat_map(dataset: Dataset, comparison: Comparison, features: list[str]) -> Row | None:
    """How often each method selected the features, and what most often replaced them. None if all agree."""
    # One that was stopped has not selected in every fold.
    candidates = [each for each in comparison.selections_at_chosen_size() if each in comparison.candidates]
    frequency = np.column_stack([candidate.frequency for candidate in candidates])
    names = dataset.names
    chosen = dataset.features.columns.get_indexer(features)
    popularity = frequency.mean(axis=1)
    popularity[chosen] = 0
    n_others = min(MAX_RUNNERS_UP, np.count_nonzero(popularity))
    if not n_others and (frequency[chosen] == 1).all():
        return None
    others = np.argsort(-popularity, kind="stable")[:n_others]
    return {
        "methods": [candidate.method for candidate in candidates],
        "chosen": [(names[j], frequency[j].tolist()) for j in chosen[:MAX_FEATURES]],
        "others": [(names[j], frequency[j].tolist()) for j in others],
    }
