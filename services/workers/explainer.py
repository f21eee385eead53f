"""The jobs of an explanation. The caller says how jobs are run."""

from pathlib import Path

from ...config.run import RunConfig
from ...errors import format_names
from ...evaluation.cross_validation import CrossValidation, Failure
from ...evaluation.rechecks import Recheck, describe_recheck, plan_rechecks
from ...evaluation.recipe import Recipe, Selection
from ...explanation.measurements import Measurements, plan_explanation, score_refits
from ...progress import progress
from ..workspace.snapshots import Snapshot, store_folds
from .evaluator import LoadDataset, RunJobs
from .explanation_jobs import RecheckJob, RefitJob, RelatednessJob
from .jobs import Job


def measure_columns(
    config: RunConfig,
    load_dataset: LoadDataset,
    snapshot: Snapshot,
    folds_file: str,
    cross_validation: CrossValidation,
    selection: Selection,
    leaks: set[str],
    run_jobs: RunJobs,
    folder: Path | None = None,
) -> Measurements:
    """Measure each column's q-value and each feature's drop loss, and recheck a score that may not hold.

    A failure leaves a note, and no figure. `folder` holds the snapshot, if the workspace does not.
    """
    comparison = cross_validation.comparison
    plan = plan_explanation(load_dataset(), cross_validation, selection)
    recipe = Recipe.of(config, comparison.chosen.method)
    refit_jobs = [
        RefitJob(
            snapshot,
            recipe.with_columns(refit.columns),
            folds_file,
            refit.fold_index,
            description=f"without each feature, fold {refit.fold_index + 1}",
            removals=list(refit.removals.values()),
        )
        for refit in plan.refits
        if refit.removals
    ]
    jobs: list[Job] = [RelatednessJob(snapshot, Recipe("q-values", ks=[], seed=config.seed)), *refit_jobs]
    progress.say("Explaining the columns.")
    relatedness, *refits = run_jobs(jobs)

    dataset = load_dataset()
    q_values = {}
    drop_losses = {}
    failures = []
    if isinstance(relatedness, Failure):
        failures.append(f"The columns have no q-values, since their test failed: {relatedness.reason}")
    else:
        q_values = dict(zip(dataset.names, relatedness.q_values.tolist(), strict=True))
    if failure := next((each for each in refits if isinstance(each, Failure)), None):
        failures.append(f"The features have no drop losses, since a refit failed: {failure.reason}")
    else:
        by_fold = {job.fold_index: each for job, each in zip(refit_jobs, refits, strict=True)}
        drop_losses = score_refits(dataset, comparison, plan, by_fold)
    caveats = [relatedness.caveat] if q_values and relatedness.caveat else []

    mean_losses = {name: loss.mean for name, loss in drop_losses.items()}
    rechecks = plan_rechecks(config, dataset, cross_validation, plan.features, leaks, mean_losses)
    names = dataset.names
    del dataset
    outcomes = []
    for recheck in rechecks:
        adapted = recheck.adapt(recipe, comparison.chosen.k, names)
        results = run_jobs(_recheck_jobs(snapshot, folder, recheck, adapted)) if adapted else []
        if failure := next((each for each in results if isinstance(each, Failure)), None):
            failures.append(
                f"The score could not be checked for {format_names(recheck.suspects)}: {failure.reason}"
            )
        elif results:
            predictions = [next(iter(result.predictions.values())) for result in results]
            outcomes.append(
                describe_recheck(recheck, load_dataset(), predictions, comparison.deciding_metric)
            )
    for sentence in failures:
        progress.warn(sentence)
    return Measurements(plan, q_values, drop_losses, [*failures, *caveats], outcomes)


def _recheck_jobs(snapshot: Snapshot, folder: Path | None, recheck: Recheck, recipe: Recipe) -> list[Job]:
    folds_file = store_folds(recheck.folds, folder)
    how = "forward in time" if recheck.time_column else "without the suspects"
    return [
        RecheckJob(
            snapshot, recipe, folds_file, at, description=f"{how}, fold {at + 1}", without=recheck.without
        )
        for at in range(len(recheck.folds))
    ]
