"""The jobs of an explanation. The caller says how jobs are run."""

from ...config.run import RunConfig
from ...evaluation.cross_validation import CrossValidation, Failure
from ...evaluation.recipe import Recipe, Selection
from ...explanation.measurements import Measurements, plan_explanation, score_refits
from ..progress import progress
from ..workspace.snapshots import Snapshot
from .evaluator import LoadDataset, RunJobs
from .explanation_jobs import RefitJob, RelatednessJob
from .jobs import Job


def measure_columns(
    config: RunConfig,
    load_dataset: LoadDataset,
    snapshot: Snapshot,
    folds_file: str,
    cross_validation: CrossValidation,
    selection: Selection,
    run_jobs: RunJobs,
) -> Measurements:
    """Measure each column's q-value and each feature's drop loss. A failure leaves a note, and no figure."""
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
    for sentence in failures:
        progress.warn(sentence)
    caveats = [relatedness.caveat] if q_values and relatedness.caveat else []
    return Measurements(plan, q_values, drop_losses, notes=[*failures, *caveats])
