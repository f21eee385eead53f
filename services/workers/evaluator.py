"""The jobs of a comparison, in the order that it needs them. The caller says how jobs are run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...config.run import RunConfig
from ...data.dataset import Dataset
from ...errors import RunError
from ...evaluation.comparison import Comparison
from ...evaluation.cross_validation import (
    CrossValidation,
    Failure,
    FoldOutcomes,
    compare_outcomes,
    find_failures,
    plan_larger_size,
    recipes_to_compare,
    with_size_scored,
)
from ...evaluation.planning import count_cores
from ...evaluation.recipe import Recipe, Selection, train_model
from ...models.predictor import Predictor
from ...progress import progress
from ..workspace.cache import is_cached
from ..workspace.snapshots import Snapshot
from .jobs import Job
from .pool import current_pool

# Runs jobs, and returns each one's result or a `Failure`.
RunJobs = Callable[[list[Job]], list[Any]]
# Called at each use, so that nothing holds a large table while the workers need the memory.
LoadDataset = Callable[[], Dataset]


def warm_up_workers(config: RunConfig, snapshot: Snapshot, folds_file: str, n_columns: int) -> None:
    """Start the current pool's workers ahead of the folds, unless those are cached or go to Dask."""
    first_folds = [Job(snapshot, recipe, folds_file) for recipe in recipes_to_compare(config, n_columns)]
    uncached = [job for job in first_folds if not is_cached(job.key)]
    if uncached and config.dask is None:
        pool = current_pool()
        n_jobs = len(uncached) * config.folds * config.repeats
        pool.warm_up(uncached, min(n_jobs, pool.count_workers(uncached, count_cores(config.n_jobs))))


def run_fold_jobs(
    snapshot: Snapshot, recipes: list[Recipe], folds_file: str, n_folds: int, run_jobs: RunJobs
) -> FoldOutcomes:
    """Run each recipe on each fold, and warn of each method that fails."""
    jobs = [Job(snapshot, recipe, folds_file, index) for recipe in recipes for index in range(n_folds)]
    progress.say(f"Cross-validating {', '.join(recipe.method for recipe in recipes)}.")
    outcomes: FoldOutcomes = {recipe.method: [] for recipe in recipes}
    for job, outcome in zip(jobs, run_jobs(jobs), strict=True):
        outcomes[job.recipe.method].append(outcome)
    for method, failure in find_failures(outcomes).items():
        progress.warn(f"{method} failed: {failure.reason}")
    return outcomes


def try_larger_sizes(
    config: RunConfig,
    load_dataset: LoadDataset,
    snapshot: Snapshot,
    folds_file: str,
    cross_validation: CrossValidation,
    run_jobs: RunJobs,
) -> CrossValidation:
    """Score ever larger subsets of the rankings at hand, until nothing measurable is lost to all columns."""
    while plan := plan_larger_size(cross_validation, load_dataset().names):
        k, subsets = plan
        progress.say(f"All columns score better, so trying k = {k:,} with {', '.join(subsets)}.")
        jobs = [
            Job(
                snapshot,
                Recipe.of(config, method).with_columns(columns),
                folds_file,
                index,
                description=f"k={k}, fold {index + 1}",
            )
            for method, by_fold in subsets.items()
            for index, columns in enumerate(by_fold)
        ]
        outcomes: dict[str, list[Any]] = {
            method: list(by_fold) for method, by_fold in cross_validation.results.items()
        }
        for job, scored in zip(jobs, run_jobs(jobs), strict=True):
            if isinstance(scored, Failure):
                progress.warn(
                    f"No size from {k:,} on was compared, since {job.label} failed: {scored.reason}"
                )
                return cross_validation
            by_fold = outcomes[job.recipe.method]
            by_fold[job.fold_index] = with_size_scored(by_fold[job.fold_index], k, scored)
        for method, reason in cross_validation.comparison.failures.items():
            outcomes[method] = [Failure(reason)]
        cross_validation = compare_outcomes(config, load_dataset(), cross_validation.folds, outcomes)
    return cross_validation


def run_final_selection(
    snapshot: Snapshot,
    config: RunConfig,
    comparison: Comparison,
    n_columns: int,
    run_jobs: RunJobs,
    favoured: Sequence[str] = (),
) -> Selection:
    """The chosen method's selection on all rows, which is empty if there is no signal.

    `favoured` adds to the config's `prefer`. No fold may do that with columns that were chosen on its rows.
    """
    method, k = comparison.chosen.method, comparison.chosen.k
    if not comparison.has_features:
        return Selection(np.zeros(n_columns), {k: np.array([], int)}, {k: 0.0}, [])
    config = config.model_copy(update={"prefer": list(dict.fromkeys([*config.prefer, *favoured]))})
    job = Job(snapshot, Recipe.of(config, method, n_columns), threads=count_cores(config.n_jobs))
    (selection,) = run_jobs([job])
    if isinstance(selection, Failure):
        raise RunError(f"{method} failed on all rows: {selection.reason}")
    return selection


def train_final(
    config: RunConfig, dataset: Dataset, comparison: Comparison, selection: Selection
) -> Predictor | None:
    """The model on all rows, trained in this process with all its cores. None if there are no features."""
    if not comparison.has_features:
        return None
    recipe = Recipe.of(config, comparison.chosen.method)
    columns = selection.subsets[comparison.chosen.k]
    return train_model(dataset, recipe, columns, count_cores(config.n_jobs), config.threshold)
