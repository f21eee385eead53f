"""The part of `measure_columns` that a run with `costs` adds. A failure leaves a note, and no figure."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..evaluation.candidates import Candidate, fold_scores
from ..evaluation.cross_validation import CrossValidation, Failure, first_failure
from ..evaluation.fold import predict_without_columns
from ..evaluation.recipe import Recipe
from ..evaluation.results import ALL_COLUMNS
from ..evaluation.statistics.significance import Estimate, corrected_estimate
from ..explanation.prices import MAX_MEASURED_BUNDLES, BundleValue, list_bundles
from .jobs import FoldJob, Job, RunJobs, SelectionJob
from .table import StoredTable


class _Without(NamedTuple):
    loss: Estimate
    cost: float  # the mean over the folds


def value_bundles(
    recipe: Recipe,
    table: StoredTable,
    cross_validation: CrossValidation,
    features: list[str],
    run_jobs: RunJobs,
) -> tuple[list[BundleValue], list[str]]:
    """Cross-validate the chosen recipe and the model on all columns without each bundle. Return notes too."""
    comparison = cross_validation.comparison
    metric = comparison.deciding_metric
    folds = [fold for fold in cross_validation.folds if fold.repeat == cross_validation.folds[0].repeat]
    notes = []

    def measure(candidate: Candidate | None, full: Recipe, bundle: BundleValue) -> _Without | None:
        if candidate is None:
            return None
        cost = 0.0
        reduced = full.without(set(bundle.columns), table.names)
        if reduced is None:
            predictions = [
                predict_without_columns(table.read(fold.train, []), full, len(fold.test)) for fold in folds
            ]
        else:
            jobs: list[Job] = [
                FoldJob(
                    table.snapshot, reduced, f"without {bundle.name}, fold {number}", fold, bundle.columns
                )
                for number, fold in enumerate(folds, 1)
            ]
            results = run_jobs(jobs)
            if failure := first_failure(results):
                notes.append(f"The score without {bundle.name!r} could not be measured: {failure.reason}")
                return None
            predictions = [next(iter(result.predictions.values())) for result in results]
            rest = np.array([name for name in table.names if name not in bundle.columns], dtype=object)
            subsets = [rest[result.subsets[next(iter(result.predictions))]] for result in results]
            cost = float(np.mean([comparison.cost_of(subset) or 0 for subset in subsets]))
        scores = fold_scores(table.read(names=[]), folds, predictions, metric)
        losses = metric.sign * (candidate.fold_scores[metric.name][: len(folds)] - scores)
        return _Without(corrected_estimate(losses, comparison.test_to_train), cost)

    table.release()
    on_all_columns = replace(recipe.with_columns([]), method=ALL_COLUMNS)
    bundles = list_bundles(comparison.costs, features)
    for index, bundle in enumerate(bundles[:MAX_MEASURED_BUNDLES]):
        if bundle.used and (without := measure(comparison.chosen, recipe, bundle)):
            bundle = replace(bundle, loss=without.loss, cost_without=without.cost)
        if without := measure(comparison.all_columns, on_all_columns, bundle):
            bundle = replace(bundle, loss_of_all=without.loss)
        bundles[index] = bundle
    if len(bundles) > MAX_MEASURED_BUNDLES:
        notes.append(f"What is lost without a bundle is measured for the first {MAX_MEASURED_BUNDLES}.")
    return bundles, notes


def select_if_free(
    recipe: Recipe, table: StoredTable, features: list[str], run_jobs: RunJobs
) -> tuple[list[str], list[str]]:
    """As many columns as there are features, selected with no regard to the fees. Return notes too."""
    if not recipe.budgets:
        return [], []
    size = max(recipe.ks, default=len(features))
    blind = replace(recipe, ks=[size], fit_size=None, costs=None, budgets=[], cap=None)
    job = SelectionJob(table.snapshot, blind, "without the fees", table.read(np.arange(1), []).half_life)
    (selection,) = run_jobs([job])
    if isinstance(selection, Failure):
        return [], [f"It is not known which columns are out for their price: {selection.reason}"]
    return [table.names[j] for j in selection.subsets[size]], []
