"""Whether half of a sample chooses as well as all of it, and so whether more rows would choose better."""

from dataclasses import dataclass

import numpy as np

from ..evaluation.candidates import fold_scores
from ..evaluation.comparison import KEPT_LEAD
from ..evaluation.cross_validation import CrossValidation, first_failure
from ..evaluation.fold import predict_without_columns
from ..evaluation.formulas import mean_defined
from ..evaluation.recency import with_recency
from ..evaluation.recipe import Recipe, Selection, select_subsets
from ..evaluation.results import Fold
from ..evaluation.verdict import format_score
from .jobs import FoldJob, Job, RunJobs
from .table import StoredTable


@dataclass(frozen=True, eq=False)
class HalfSelectionJob(Job):
    """Select on half of a fold's training rows."""

    fold: Fold

    result_type = Selection

    @property
    def other_inputs(self) -> list[str]:
        return [self.fold.digest]

    def run(self, table: StoredTable) -> Selection:
        train = self.fold.train
        half = train[table.read(train, []).lots % 2 == 0]
        return select_subsets(with_recency(table.read(half), self.fold.half_life), self.recipe)


def check_half_sample(
    recipe: Recipe, table: StoredTable, cross_validation: CrossValidation, run_jobs: RunJobs
) -> list[str]:
    """A sentence for the verdict, if the table is a sample. `recipe` is the chosen candidate's.

    Only the selection is halved, since the final model gets all rows in any case.
    """
    comparison = cross_validation.comparison
    chosen, metric = comparison.chosen, comparison.deciding_metric
    if table.read(names=[]).sample is None or not comparison.beats_chance or comparison.is_pinned:
        return []
    folds = [fold for fold in cross_validation.folds if fold.repeat == cross_validation.folds[0].repeat]
    results = cross_validation.results[chosen.method][: len(folds)]
    table.release()
    halves = run_jobs(
        [HalfSelectionJob(table.snapshot, recipe, f"on half of fold {n}", f) for n, f in enumerate(folds, 1)]
    )
    if failure := first_failure(halves):
        return [f"Half of the sample could not be tried: {failure.reason}"]

    subsets = [half.subsets[chosen.size] for half in halves]
    shared = [len(np.intersect1d(a, b.subsets[chosen.size])) for a, b in zip(subsets, results, strict=True)]
    predictions = [result.predictions[chosen.size] for result in results]
    jobs: dict[int, Job] = {}
    for index, (fold, subset, result) in enumerate(zip(folds, subsets, results, strict=True)):
        if not len(subset):  # `fdr` found nothing.
            predictions[index] = predict_without_columns(table.read(fold.train, []), recipe, len(fold.test))
        elif set(subset) != set(result.subsets[chosen.size]):
            fixed = recipe.with_columns([table.names[j] for j in subset])
            jobs[index] = FoldJob(table.snapshot, fixed, f"as half of fold {index + 1} chose", fold)
    if not jobs and all(map(len, subsets)):
        return [
            "Half of the sample chooses the same columns in every fold, so more rows are unlikely to help."
        ]
    refits = run_jobs(list(jobs.values()))
    if failure := first_failure(refits):
        return [f"Half of the sample could not be tried: {failure.reason}"]
    for index, refit in zip(jobs, refits, strict=True):
        (predictions[index],) = refit.predictions.values()

    half = float(mean_defined(fold_scores(table.read(names=[]), folds, predictions, metric)))
    whole = float(mean_defined(chosen.fold_scores[metric.name][: len(folds)]))
    figures = (
        f"{metric.label} {format_score(half, metric.name)} against {format_score(whole, metric.name)}, "
        f"with {np.mean(shared):.3g} of the {chosen.k:,} columns in common on average"
    )
    if metric.sign * (whole - half) > (1 - KEPT_LEAD) * abs(whole - comparison.chance):
        return [f"Half of the sample chooses worse ({figures}), so a larger sample may choose better."]
    return [f"Half of the sample chooses as well ({figures}), so more rows are unlikely to help."]
