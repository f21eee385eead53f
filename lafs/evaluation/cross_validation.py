"""From each method's outcomes on the folds to the comparison of the methods that finished."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..errors import InputError, RunError
from .comparison import Comparison, compare
from .formulas import predicted_classes
from .pricing import costs_of
from .racing import Race
from .recipe import Recipe
from .results import ALL_COLUMNS, BASELINES, Failure, Fold, FoldResult, Size, uncapped
from .row_sample import sample_size
from .scoring import resolve_scoring

# For each method, what it gave on each fold.
FoldOutcomes = dict[str, list[FoldResult | Failure]]


# Not a dataclass: Prefect would walk through every field of one that is passed to a task.
class CrossValidation:
    """The folds, the results of each method that finished all of them, and their comparison."""

    def __init__(
        self,
        folds: list[Fold],
        results: dict[str, list[FoldResult]],
        comparison: Comparison,
        race: Race | None = None,
    ):
        self.race = race or Race(folds)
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


def finished_results(outcomes: FoldOutcomes) -> dict[str, list[FoldResult]]:
    """The results of each method that has no failure."""
    return {
        method: [outcome for outcome in by_fold if isinstance(outcome, FoldResult)]
        for method, by_fold in outcomes.items()
        if not first_failure(by_fold)
    }


def compare_outcomes(
    config: RunConfig,
    dataset: Dataset,
    folds: list[Fold],
    outcomes: FoldOutcomes,
    refit: tuple[str, Size] | None = None,
    race: Race | None = None,
) -> CrossValidation:
    """Compare the methods that finished. Raises if none of them may be chosen."""
    failures = find_failures(outcomes)
    results = finished_results(outcomes)
    race = race or Race(folds)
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
        seed=config.seed,
        refit=refit,
        n_stopped_methods=len(race.results.keys() - outcomes.keys()),
    )
    k_is_cap = (
        "auto" not in config.k if config.fdr is not None else bool(config.sizes) and config.budget is not None
    )
    is_pinned = comparison.chosen.is_feature_set or len(config.keep) >= comparison.chosen.k
    optimism = comparison.deciding_metric.sign * race.optimism(comparison.chosen.size)
    comparison = replace(
        comparison,
        k_is_cap=k_is_cap,
        is_pinned=is_pinned,
        corrected_score=comparison.corrected_score - optimism * (comparison.chosen.method in race.results),
        stopped=race.stopped(comparison.candidates, comparison.scoring.metrics),
        skipped=race.skipped,
        sampled_rows=_sampled_rows(config, folds, race.results),
    )
    return CrossValidation(folds, results, comparison, race)


def _sampled_rows(config: RunConfig, folds: list[Fold], methods: Iterable[str]) -> dict[str, int]:
    """For each of the methods that select on a sample, the rows that it has in the largest fold."""
    n_rows = max(len(fold.train) for fold in folds)
    size = sample_size(n_rows)
    return {method: size for method in methods if size < n_rows and Recipe.of(config, method).samples_rows}


def with_size_scored(
    result: FoldResult, size: Size, scored: FoldResult, columns: list[int] | None
) -> FoldResult:
    """A method's result on a fold, with the one prediction of `scored` added under this size.

    `columns` is the subset, unless `scored` has selected it.
    """
    (key,) = scored.predictions
    return replace(
        result,
        subsets={size: scored.subsets[key] if columns is None else np.array(columns)} | result.subsets,
        select_seconds=result.select_seconds
        | {size: result.select_seconds.get(uncapped(size), scored.select_seconds[key])},
        predictions=result.predictions | {size: scored.predictions[key]},
        train_seconds=result.train_seconds | {size: scored.train_seconds[key]},
    )
