"""The stage that a retraining adds: the champion's features, refitted, against the new selection."""

from dataclasses import replace

import numpy as np

from ..config.run import RunConfig
from ..errors import RunError
from ..evaluation.cross_validation import (
    CrossValidation,
    Failure,
    FoldOutcomes,
    compare_outcomes,
    find_failures,
    first_failure,
)
from ..evaluation.recipe import Recipe, Selection
from ..evaluation.results import Fold, name_size
from ..evaluation.sizes import size_of
from ..progress import progress
from ..promotion.champion import Champion
from ..promotion.contest import Contest, hold_contest
from .jobs import FoldJob, RunJobs
from .stages import score_size
from .table import StoredTable


def choose_features(
    config: RunConfig,
    table: StoredTable,
    cross_validation: CrossValidation,
    selection: Selection,
    champion: Champion | None,
    run_jobs: RunJobs,
) -> tuple[CrossValidation, Selection, Contest | None]:
    """The comparison and the selection as they were or, if nothing is clearly better, with the champion's."""
    comparison = cross_validation.comparison
    if champion is None or not comparison.has_features:
        return cross_validation, selection, None

    def predict(recipe: Recipe, folds: list[Fold]) -> np.ndarray | None:
        results = run_jobs(
            [
                FoldJob(table.snapshot, recipe, f"latest rows, step {n}", fold)
                for n, fold in enumerate(folds, 1)
            ]
        )
        if failure := first_failure(results):
            progress.warn(f"{recipe.method} failed on the latest rows: {failure.reason}")
            return None
        predictions = np.full((table.n_rows, table.dataset.target.n_classes or 1), np.nan).squeeze()
        for fold, result in zip(folds, results, strict=True):
            (predictions[fold.test],) = result.predictions.values()
        return predictions

    progress.say("Comparing with the champion.")
    selected = [table.names[j] for j in selection.subsets[comparison.chosen.size]]
    contest = hold_contest(config, table.dataset, cross_validation, selected, champion, predict)
    if not contest.is_refit:
        return cross_validation, selection, contest
    cross_validation = _at_champions_size(config, table, cross_validation, champion, run_jobs)
    size = cross_validation.comparison.chosen.size
    columns = table.dataset.features.columns.get_indexer(champion.record.features)
    return cross_validation, replace(selection, subsets={size: columns}, seconds={size: 0.0}), contest


def _at_champions_size(
    config: RunConfig,
    table: StoredTable,
    cross_validation: CrossValidation,
    champion: Champion,
    run_jobs: RunJobs,
) -> CrossValidation:
    """The comparison, with the candidate chosen whose score stands for the champion's features.

    They were chosen on the folds' test rows, so their own score there would be too high. That of selecting
    as many in each fold is not.
    """
    comparison, record = cross_validation.comparison, champion.record
    outcomes: FoldOutcomes = {name: list(results) for name, results in cross_validation.results.items()}
    outcomes |= {name: [Failure(reason)] for name, reason in comparison.failures.items()}
    method, size = comparison.chosen.method, size_of(config, record.features)
    if config.fdr or comparison.k_is_cap:  # The size is a limit, which a set need not reach.
        size = record.k if comparison.k_is_cap else comparison.chosen.size
    if not any((each.method, each.size) == (method, size) for each in comparison.candidates):
        scored = score_size(config, table, cross_validation, size, [method], run_jobs)
        for failure in find_failures(scored).values():
            raise RunError(f"{method} failed at the champion's size, {name_size(size)}: {failure.reason}")
        outcomes |= scored
    folds, race = cross_validation.folds, cross_validation.race
    return compare_outcomes(config, table.dataset, folds, outcomes, (method, size), race)
