"""The stages, in the order of a run. Slow work becomes jobs, and the caller's `run_jobs` says where they run.

A stage holds no reference to `table.dataset` while jobs run, so that a large table can be released.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..config.run import RunConfig
from ..errors import RunError, format_names
from ..evaluation.cross_validation import (
    CrossValidation,
    Failure,
    FoldOutcomes,
    compare_outcomes,
    find_failures,
    finished_results,
    first_failure,
    recipes_to_compare,
)
from ..evaluation.planning import count_cores
from ..evaluation.racing import Race
from ..evaluation.recency import choose_half_life
from ..evaluation.rechecks import Recheck, RecheckOutcome, describe_recheck, plan_rechecks
from ..evaluation.recipe import Recipe, Selection
from ..evaluation.results import Fold, FoldResult, Size, name_size
from ..evaluation.search import budget_as_spent, plan_further_size
from ..evaluation.splits import make_folds
from ..explanation.explanation import Explanation, explain_selection
from ..explanation.measurements import Measurements, plan_explanation, score_refits, without_minor_features
from ..explanation.prices import BundleValue
from ..progress import progress
from ..validation.findings import Finding, leaking_columns
from .final_model import train_final_model
from .fold_jobs import KnownResults, Request, score_sizes
from .half_sample import check_half_sample
from .heats import run_heats
from .jobs import AssociationJob, FoldJob, Job, RefitJob, RunJobs, SelectionJob, ShuffleJob
from .prices import select_if_free, value_bundles
from .standings import announce_next
from .table import StoredTable


def split(config: RunConfig, table: StoredTable) -> list[Fold]:
    """The folds that every method shares, each with the half-life that its own training rows call for."""
    folds = make_folds(table.dataset, config.folds, config.repeats, config.seed)
    if table.dataset.order is None:
        return folds
    return [replace(fold, half_life=choose_half_life(config, table.read(fold.train))) for fold in folds]


def cross_validate(
    config: RunConfig,
    table: StoredTable,
    folds: list[Fold],
    run_jobs: RunJobs,
    recipes: list[Recipe] | None = None,
    race: Race | None = None,
) -> FoldOutcomes:
    """Run each recipe, by default the config's, on each fold. A method that fails gets a warning.

    After a `race`, only what it has not stopped is run, on the subsets that the heats have selected.
    """
    race = race or Race(folds)
    recipes = recipes or recipes_to_compare(config, table.names)
    outcomes: FoldOutcomes = {method: [failure] for method, failure in race.failures.items()}
    # A second pass is for those that were stopped by a finalist that then failed.
    while requests := _still_to_score(recipes, race, outcomes):
        progress.say(f"Cross-validating {', '.join(recipe.method for recipe, _ in requests)}.")
        known = _known_results(race, finished_results(outcomes))
        outcomes |= score_sizes(table, dict(enumerate(folds)), requests, known, run_jobs, config.time_limit)
        for method, failure in find_failures(outcomes).items():
            race.withdraw(method, failure)
    for method, failure in find_failures(outcomes).items():
        progress.warn(f"{method} failed: {failure.reason}")
    return outcomes


def compare_methods(
    config: RunConfig,
    table: StoredTable,
    folds: list[Fold],
    outcomes: FoldOutcomes,
    run_jobs: RunJobs,
    race: Race | None = None,
) -> CrossValidation:
    """Choose a method and a size. With `k: auto`, score further sizes to find the least that will do."""
    cross_validation = compare_outcomes(config, table.dataset, folds, outcomes, race=race)
    while plan := plan_further_size(config, cross_validation.comparison, table.names):
        size, methods = plan
        step = f"Trying {name_size(size)} with {', '.join(methods)}."
        announce_next(config, cross_validation.comparison, step)
        scored = score_size(config, table, cross_validation, size, methods, run_jobs)
        for method, failure in find_failures(scored).items():
            progress.warn(
                f"No further size was compared, since {method} failed at {name_size(size)}: {failure.reason}"
            )
            return cross_validation
        outcomes = outcomes | scored
        cross_validation = compare_outcomes(config, table.dataset, folds, outcomes, race=race)
    return cross_validation


def score_size(
    config: RunConfig,
    table: StoredTable,
    cross_validation: CrossValidation,
    size: Size,
    methods: list[str],
    run_jobs: RunJobs,
) -> FoldOutcomes:
    """The methods' outcomes with one more size."""
    requests = [Request(Recipe.of(config, method, table.names), [size]) for method in methods]
    known = _known_results(cross_validation.race, cross_validation.results)
    folds = dict(enumerate(cross_validation.folds))
    return score_sizes(table, folds, requests, known, run_jobs, config.time_limit)


def select_features(
    config: RunConfig,
    table: StoredTable,
    cross_validation: CrossValidation,
    run_jobs: RunJobs,
    champion_features: Sequence[str] = (),
) -> Selection:
    """The chosen method's selection on all rows, which is empty if there is no signal.

    The champion's features add to the config's `prefer`. No fold may do that: they were chosen on its rows.
    There is no time limit: by now the method has shown that it finishes.
    """
    chosen = cross_validation.comparison.chosen
    if not cross_validation.comparison.has_features:
        return Selection(np.zeros(len(table.names)), {chosen.size: np.array([], int)}, {chosen.size: 0.0}, [])
    prefer = [*config.prefer, *(name for name in champion_features if name in table.names)]
    config = config.model_copy(update={"prefer": list(dict.fromkeys(prefer))})
    half_life = table.dataset.half_life

    def select(size: Size) -> Selection:
        recipe = Recipe.of(config, chosen.method, table.names).at(size)
        job = SelectionJob(table.snapshot, recipe, "on all rows", half_life, count_cores(config.n_jobs))
        (selection,) = _release_and_run([job], table, run_jobs)
        if isinstance(selection, Failure):
            raise RunError(f"{chosen.method} failed on all rows: {selection.reason}")
        return selection

    selection = select(chosen.size)
    if tighter := budget_as_spent(cross_validation, selection.subsets[chosen.size]):
        again = select(tighter)
        return replace(again, subsets={chosen.size: again.subsets[tighter]})
    return selection


def measure_columns(
    config: RunConfig,
    table: StoredTable,
    cross_validation: CrossValidation,
    selection: Selection,
    findings: list[Finding],
    run_jobs: RunJobs,
) -> Measurements:
    """Measure each column's q-value and each feature's drop loss, and recheck a score that may not hold.

    A failure leaves a note, and no figure.
    """
    comparison = cross_validation.comparison
    announce_next(config, comparison, "Explaining the columns.", is_search_over=True)
    plan = plan_explanation(table.dataset, cross_validation, selection)
    recipe = Recipe.of(config, comparison.chosen.method, table.names).at(comparison.chosen.size)
    if plan.is_slow:
        fold = plan.refits[-1].fold
        fixed = recipe.with_columns(plan.features)
        job = ShuffleJob(table.snapshot, fixed, "with each feature shuffled", fold, plan.measured)
        (shuffled,) = _release_and_run([job], table, run_jobs)
        if not isinstance(shuffled, Failure):  # Otherwise every feature gets its refits.
            plan = without_minor_features(table.dataset, comparison, plan, fold, shuffled)
    refit_jobs = {
        refit.fold_index: RefitJob(
            table.snapshot,
            recipe.with_columns(refit.columns),
            f"without each feature, fold {refit.fold_index + 1}",
            refit.fold,
            list(refit.removals.values()),
        )
        for refit in plan.refits
        if refit.removals
    }
    # No method runs here: the recipe gives the job its label and its seed.
    q_value_job = AssociationJob(table.snapshot, Recipe("q-values", ks=[], seed=config.seed), "on all rows")
    associations, *refits = _release_and_run([q_value_job, *refit_jobs.values()], table, run_jobs)

    q_values = {}
    drop_losses = {}
    failures = []
    if isinstance(associations, Failure):
        failures.append(f"The columns have no q-values, since their test failed: {associations.reason}")
    else:
        q_values = dict(zip(table.names, associations.q_values.tolist(), strict=True))
    if failure := first_failure(refits):
        failures.append(f"The features have no drop losses, since a refit failed: {failure.reason}")
    else:
        drop_losses = score_refits(
            table.dataset, comparison, plan, dict(zip(refit_jobs, refits, strict=True))
        )
    caveats = [associations.caveat] if q_values and associations.caveat else []

    mean_losses = {name: loss.mean for name, loss in drop_losses.items()}
    leaks = leaking_columns(findings)
    rechecked = []
    for recheck in plan_rechecks(config, table.dataset, cross_validation, plan.features, leaks, mean_losses):
        outcome = _run_recheck(recheck, recipe, table, cross_validation, run_jobs)
        if isinstance(outcome, Failure):
            suspects = format_names(recheck.suspects)
            failures.append(f"The score could not be checked for {suspects}: {outcome.reason}")
        elif outcome is not None:
            rechecked.append(outcome)
    bundles: list[BundleValue] = []
    if_free: list[str] = []
    if comparison.costs is not None and comparison.beats_chance:
        bundles, problems = value_bundles(recipe, table, cross_validation, plan.features, run_jobs)
        if_free, more_problems = select_if_free(recipe, table, plan.features, run_jobs)
        failures += [*problems, *more_problems]
    for sentence in failures:
        progress.warn(sentence)
    half_sample = check_half_sample(recipe, table, cross_validation, run_jobs)
    notes = [*failures, *caveats]
    return Measurements(plan, q_values, drop_losses, notes, rechecked, bundles, if_free, half_sample)


def run_stages(
    config: RunConfig, table: StoredTable, findings: list[Finding], run_jobs: RunJobs
) -> tuple[CrossValidation, Explanation, list[Finding]]:
    """Every stage after validation, with nothing logged. It adds the rechecks' findings to those given.

    `train_challenger` in `flows/run.py` calls the same stages, and logs between them.
    """
    folds = split(config, table)
    race = run_heats(config, table, folds, run_jobs)
    outcomes = cross_validate(config, table, folds, run_jobs, race=race)
    cross_validation = compare_methods(config, table, folds, outcomes, run_jobs, race)
    selection = select_features(config, table, cross_validation, run_jobs)
    measurements = measure_columns(config, table, cross_validation, selection, findings, run_jobs)
    predictor = train_final_model(config, table, cross_validation, selection)
    comparison = cross_validation.comparison
    explanation = explain_selection(config, table.dataset, comparison, selection, predictor, measurements)
    return cross_validation, explanation, [*findings, *measurements.findings]


def _run_recheck(
    recheck: Recheck, recipe: Recipe, table: StoredTable, cross_validation: CrossValidation, run_jobs: RunJobs
) -> RecheckOutcome | Failure | None:
    """None if no column is left to select from."""
    comparison = cross_validation.comparison
    adapted = recipe.without(recheck.without, table.names)
    if adapted is None:
        return None
    how = "forward in time" if recheck.time_column else "without the suspects"
    jobs: list[Job] = [
        FoldJob(table.snapshot, adapted, f"{how}, fold {number}", fold, recheck.without)
        for number, fold in enumerate(recheck.folds, 1)
    ]
    results = _release_and_run(jobs, table, run_jobs)
    if failure := first_failure(results):
        return failure
    predictions = [next(iter(result.predictions.values())) for result in results]
    return describe_recheck(recheck, table.dataset, predictions, comparison.deciding_metric)


def _release_and_run(jobs: list[Job], table: StoredTable, run_jobs: RunJobs) -> list[Any]:
    table.release()
    return run_jobs(jobs)


def _still_to_score(recipes: list[Recipe], race: Race, outcomes: FoldOutcomes) -> list[Request]:
    results = finished_results(outcomes)
    requests = []
    for recipe in recipes:
        method = recipe.method
        scored = results[method][0].predictions if method in results else {}
        sizes = [size for size in race.going_on(method, recipe.sizes) if size not in scored]
        if method not in (*race.failures, *race.skipped) and (sizes or not (recipe.sizes or scored)):
            requests.append(Request(recipe, sizes))
    return requests


def _known_results(race: Race, results: dict[str, list[FoldResult]]) -> KnownResults:
    return race.selections() | {method: dict(enumerate(by_fold)) for method, by_fold in results.items()}
