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
from .pricing import costs_of
from .recipe import Recipe
from .results import ALL_COLUMNS, BASELINES, Fold, FoldResult
from .scoring import resolve_scoring
from .sizes import size_of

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
            predictions = result.predictions[chosen.size]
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


def recipes_to_compare(config: RunConfig, names: list[str]) -> list[Recipe]:
    """The config's methods and feature sets, and the model on all columns."""
    return [Recipe.of(config, name, names) for name in (*config.methods, *config.feature_sets, ALL_COLUMNS)]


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
        costs=costs_of(config.costs, dataset.names),
        budget=config.budget,
        sizes_are_budgets=config.searches_budgets,
        seed=config.seed,
    )
    k_is_cap = (
        "auto" not in config.k if config.fdr is not None else bool(config.sizes) and config.budget is not None
    )
    is_pinned = comparison.chosen.is_feature_set or len(config.keep) >= comparison.chosen.k
    return CrossValidation(folds, results, replace(comparison, k_is_cap=k_is_cap, is_pinned=is_pinned))


def plan_further_size(
    config: RunConfig, comparison: Comparison, names: list[str]
) -> tuple[float, list[str]] | None:
    """With `k: auto`, the next size to score and the methods that go on, or None if the search is over.

    The size doubles while more columns may help. Then the gap below the chosen size is halved until it
    closes. Only the leaders go on, as a large subset costs nearly as much to score as all columns do.
    """
    if not comparison.beats_chance:
        return None
    chosen = comparison.chosen
    tried = {each.size for each in comparison.eligible}
    spare = [size for size in Recipe.of(config, chosen.method, names).spare_sizes if size not in tried]
    limit = chosen.size if chosen.budget is None else chosen.price  # Its budget may be partly unspent.
    too_small = max((size for size in tried if size < limit), default=-1)
    between = [size for size in spare if too_small < size < limit]
    larger = [size for size in spare if size > max(tried)]
    doubled = min(larger, key=lambda size: abs(size - 2 * max(tried)), default=None)
    still_rises = chosen.size == max(tried) and doubled != size_of(config, names)  # which is all columns
    if doubled and (comparison.loses_to_all_columns or still_rises):
        size, led_at = doubled, max(tried)
    elif between:
        size, led_at = between[len(between) // 2], chosen.size
    else:
        return None
    leaders = [
        each.method for each in comparison.candidates if each.size == led_at and each in comparison.eligible
    ]
    return size, leaders[:MAX_METHODS_AT_FURTHER_SIZES]


def with_size_scored(result: FoldResult, size: float, scored: FoldResult) -> FoldResult:
    """A method's result on a fold, with the one subset of `scored` added under this size."""
    (key,) = scored.predictions
    return replace(
        result,
        subsets={size: scored.subsets[key]} | result.subsets,
        select_seconds={size: scored.select_seconds[key]} | result.select_seconds,
        predictions=result.predictions | {size: scored.predictions[key]},
        train_seconds=result.train_seconds | {size: scored.train_seconds[key]},
    )
