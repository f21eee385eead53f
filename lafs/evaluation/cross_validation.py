"""From each method's outcomes on the folds to the comparison of the methods that finished."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..errors import InputError, RunError
from .comparison import Comparison, compare
from .formulas import predicted_classes
from .recipe import Recipe
from .results import ALL_COLUMNS, BASELINES, Fold, FoldResult
from .scoring import resolve_scoring

MAX_METHODS_AT_FURTHER_SIZES = 3


@dataclass(frozen=True)
class Failure:
    """Why a method gave no result."""

    reason: str
    is_input_error: bool = False


# For each method, what it gave on each fold.
FoldOutcomes = dict[str, list[FoldResult | Failure]]


# Not a dataclass: Prefect would walk through every field of one that is passed to a task.
class CrossValidation:
    """The folds, the results of each method that finished all of them, and their comparison."""

    def __init__(self, folds: list[Fold], results: dict[str, list[FoldResult]], comparison: Comparison):
        self.folds = folds
        self.results = results
        self.comparison = comparison

    def chosen_predictions(self, dataset: Dataset) -> pd.DataFrame:
        """The chosen candidate's prediction for each tested row, in each repeat, beside the row's target."""
        chosen = self.comparison.chosen
        target = dataset.target
        parts = []
        for number, (fold, result) in enumerate(zip(self.folds, self.results[chosen.method], strict=True), 1):
            part: dict[str, Any] = {"row": fold.test}
            if dataset.ids is not None:
                part["id"] = dataset.ids[fold.test]
            part |= {"repeat": fold.repeat + 1, "fold": number, "target": target.values[fold.test]}
            if target.event is not None:
                part["event"] = target.event[fold.test]
            predictions = result.predictions[chosen.k]
            if target.classes is None:
                part["prediction"] = predictions
            else:
                part["target"] = target.classes[part["target"]]
                part["prediction"] = target.classes[
                    predicted_classes(predictions, self.comparison.scoring.rule)
                ]
                for label, probabilities in zip(target.classes, predictions.T, strict=True):
                    part[f"probability_{label}"] = probabilities
            parts.append(pd.DataFrame(part))
        return pd.concat(parts).sort_values(["repeat", "row"], ignore_index=True)


def recipes_to_compare(config: RunConfig, n_columns: int) -> list[Recipe]:
    """The config's methods and feature sets, and the model on all columns."""
    return [
        Recipe.of(config, name, n_columns) for name in (*config.methods, *config.feature_sets, ALL_COLUMNS)
    ]


def first_failure(outcomes: Iterable[Any]) -> Failure | None:
    return next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None)


def find_failures(outcomes: FoldOutcomes) -> dict[str, Failure]:
    """A failure of each method that has one."""
    return {method: failure for method, by_fold in outcomes.items() if (failure := first_failure(by_fold))}


def compare_outcomes(
    config: RunConfig, dataset: Dataset, folds: list[Fold], outcomes: FoldOutcomes
) -> CrossValidation:
    """Compare the methods that finished. Raises if none of them may be chosen."""
    failures = find_failures(outcomes)
    results = {
        method: [outcome for outcome in by_fold if isinstance(outcome, FoldResult)]
        for method, by_fold in outcomes.items()
        if method not in failures
    }
    eligible = [config.choose_method] if config.choose_method else set(config.methods) - set(BASELINES)
    if not any(method in results for method in eligible):
        reasons = [f"{method}: {failure.reason}" for method, failure in failures.items()]
        message = "\n  ".join(["No method that could be chosen has finished.", *reasons])
        if all(failure.is_input_error for failure in failures.values()):
            raise InputError(message)
        raise RunError(message)
    comparison = compare(
        dataset,
        folds,
        results,
        failures={method: failure.reason for method, failure in failures.items()},
        scoring=resolve_scoring(config, dataset),
        method=config.choose_method,
        k=config.choose_k,
        feature_sets=config.feature_sets,
        tolerance=config.tolerance,
        class_weight=config.class_weight,
        seed=config.seed,
    )
    k_is_cap = config.fdr is not None and "auto" not in config.k
    is_pinned = comparison.chosen.is_feature_set or len(config.keep) >= comparison.chosen.k
    return CrossValidation(folds, results, replace(comparison, k_is_cap=k_is_cap, is_pinned=is_pinned))


def plan_further_size(
    config: RunConfig, comparison: Comparison, n_columns: int
) -> tuple[int, list[str]] | None:
    """With `k: auto`, the next size to score and the methods that go on, or None if the search is over.

    The size doubles while more columns may help. Then the gap below the chosen size is halved until it
    closes. Only the leaders go on, as a large subset costs nearly as much to score as all columns do.
    """
    if not comparison.beats_chance:
        return None
    chosen = comparison.chosen
    tried = {each.k for each in comparison.eligible}
    spare = Recipe.of(config, chosen.method, n_columns).spare_ks
    larger = [k for k in spare if k > max(tried)]
    between = [k for k in spare if max((k for k in tried if k < chosen.k), default=0) < k < chosen.k]
    doubled = min(larger, key=lambda k: abs(k - 2 * max(tried)), default=None)
    if doubled and (comparison.loses_to_all_columns or (chosen.k == max(tried) and doubled < n_columns)):
        size, led_at = doubled, max(tried)
    elif between:
        size, led_at = between[len(between) // 2], chosen.k
    else:
        return None
    leaders = [
        each.method for each in comparison.candidates if each.k == led_at and each in comparison.eligible
    ]
    return size, leaders[:MAX_METHODS_AT_FURTHER_SIZES]


def with_size_scored(result: FoldResult, k: int, scored: FoldResult) -> FoldResult:
    """A method's result on a fold, with the one subset of `scored` added as the size k."""
    (key,) = scored.predictions
    return replace(
        result,
        subsets={k: scored.subsets[key]} | result.subsets,
        select_seconds={k: scored.select_seconds[key]} | result.select_seconds,
        predictions=result.predictions | {k: scored.predictions[key]},
        train_seconds=result.train_seconds | {k: scored.train_seconds[key]},
    )
