"""The steps of a run, as Prefect tasks. The flows only wire them together."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd
from prefect import task
from prefect.cache_policies import NO_CACHE

from ..config.run import ExecutionSettings
from ..errors import InputError, RunError
from ..evaluation.comparison import compare
from ..evaluation.planning import count_cores
from ..evaluation.recipe import Recipe, Selection, train_model
from ..evaluation.results import ALL_COLUMNS, BASELINES
from ..evaluation.splits import make_folds
from ..io.atomic import atomic_write
from ..report.page import render_report
from ..services.execution.jobs import Job
from ..services.execution.runner import Failure, run_jobs
from ..services.expectations.validation import validate_dataset
from ..services.progress import progress
from ..services.registry.registration import register_version
from ..services.tracking.runs import log_candidate, log_failure
from ..services.workspace.paths import Workspace
from ..services.workspace.snapshots import load_folds, store_folds
from ..validation.findings import Finding, messages
from .study import Evidence, Study

step = task(cache_policy=NO_CACHE)


@dataclass(frozen=True)
class RunSummary:
    """What `--json` prints."""

    name: str
    run_id: str
    version: int
    task: str
    rows: int
    metric: str
    method: str
    k: int
    features: list[str]
    leaderboard: list[dict[str, Any]]
    failures: dict[str, str]
    verdict: list[str]
    warnings: list[str]
    report: str


@step
def validate_table(study: Study, earlier: list[Finding] | None = None) -> list[Finding]:
    """Log the validation, with any `earlier` findings. Errors stop the run; warnings are returned."""
    validation = validate_dataset(study.dataset, study.config)
    findings = [*(earlier or []), *validation.findings]
    errors = messages(findings, "error")
    result = {"success": not errors, "checked": validation.checked, "findings": [asdict(f) for f in findings]}
    study.run.log_json("validation.json", {**result, "notes": study.dataset.notes})
    study.run.log_csv("profile.csv", validation.profile)
    study.run.log(
        metrics={"validation_errors": len(errors), "validation_warnings": len(findings) - len(errors)}
    )
    for warning in messages(findings, "warning"):
        progress.warn(warning)
    if errors:
        raise InputError("\n  ".join(["The table failed validation:", *errors]))
    return findings


@step
def split_rows(study: Study) -> str:
    config = study.config
    return store_folds(make_folds(study.dataset, config.folds, config.repeats, config.seed))


def cross_validate(
    study: Study, folds_file: str, recipes: list[Recipe] | None = None
) -> dict[str, list[Any]]:
    """One cached task per method and fold. By default the config's methods, and all columns."""
    config = study.config
    recipes = recipes or [Recipe.of(config, method) for method in (*config.methods, ALL_COLUMNS)]
    jobs = [job for recipe in recipes for job in study.fold_jobs(recipe, folds_file)]
    progress.say(f"Cross-validating {', '.join(recipe.method for recipe in recipes)}.")
    outcomes: dict[str, list[Any]] = {recipe.method: [] for recipe in recipes}
    for job, outcome in zip(jobs, run_jobs(jobs, config, config.n_jobs), strict=True):
        outcomes[job.recipe.method].append(outcome)
    return outcomes


@step
def compare_methods(study: Study, folds_file: str, outcomes: dict[str, list[Any]]) -> Evidence:
    config = study.config
    failures = {m: o.reason for m, folds in outcomes.items() for o in folds if isinstance(o, Failure)}
    results = {method: folds for method, folds in outcomes.items() if method not in failures}
    for method, reason in failures.items():
        progress.warn(f"{method} failed: {reason}")
        log_failure(study.run, method, reason)
    if config.choose_method in failures or not set(results) - set(BASELINES):
        is_users_mistake = all(reason.startswith(InputError.__name__) for reason in failures.values())
        raise (InputError if is_users_mistake else RunError)("No method that could be chosen has finished.")
    comparison = compare(
        study.dataset,
        load_folds(folds_file),
        results,
        failures=failures,
        metric=config.metric,
        method=config.choose_method,
        k=config.choose_k,
        seed=config.seed,
    )
    return Evidence(folds_file, results, comparison)


@step
def log_comparison(study: Study, evidence: Evidence) -> None:
    comparison, names = evidence.comparison, study.dataset.names
    chosen = comparison.chosen
    for candidate in reversed(comparison.candidates):  # MLflow lists the latest first.
        log_candidate(study.run, candidate, evidence.results[candidate.method], names, candidate is chosen)
    study.run.log(
        params={"method": chosen.method, "k": chosen.k, "metric": comparison.metric},
        metrics={
            **chosen.means,
            "stability": chosen.stability,
            "corrected_score": comparison.corrected_score,
        },
    )
    failed = [{"method": method, "failure": reason} for method, reason in comparison.failures.items()]
    study.run.log_csv("leaderboard.csv", pd.DataFrame([*comparison.leaderboard(), *failed], dtype=object))


def select_on_all_rows(study: Study, evidence: Evidence) -> Selection:
    config, method = study.config, evidence.comparison.chosen.method
    job = Job(study.snapshot, Recipe.of(config, method), threads=count_cores(config.n_jobs))
    # The time limit is for folds: by now the method has shown that it finishes.
    (selection,) = run_jobs([job], ExecutionSettings(), n_jobs=1)
    if isinstance(selection, Failure):
        raise RunError(f"{method} failed on all rows: {selection.reason}")
    return selection


@step
def register_challenger(study: Study, evidence: Evidence, selection: Selection) -> int:
    config, dataset, chosen = study.config, study.dataset, evidence.comparison.chosen
    columns = selection.subsets[chosen.k]
    predictor = train_model(dataset, Recipe.of(config, chosen.method), columns, count_cores(config.n_jobs))
    feature_set = {
        "name": config.model_name,
        "task": dataset.target.task,
        "method": chosen.method,
        "k": len(columns),
        "features": _names(study, evidence, selection),
        "importances": selection.importances[columns].tolist(),
        "data_digest": study.snapshot.digest,
    }
    study.run.log_json("feature_set.json", feature_set)
    return register_version(
        study.run.client,
        name=config.model_name,
        run_id=study.run.id,
        dataset=dataset,
        data_digest=study.snapshot.digest,
        config=config.redacted(),
        comparison=evidence.comparison,
        predictor=predictor,
    )


@step
def write_report(
    study: Study,
    evidence: Evidence,
    selection: Selection,
    findings: list[Finding],
    version: int,
    decision: dict[str, Any] | None = None,
) -> RunSummary:
    name, dataset, comparison = study.config.model_name, study.dataset, evidence.comparison
    features, warnings = _names(study, evidence, selection), messages(findings, "warning")
    page = render_report(
        name=name,
        dataset=dataset,
        comparison=comparison,
        results=evidence.results,
        features=features,
        interactions=selection.interactions,
        warnings=warnings,
        notes=dataset.notes,
        decision=decision,
    )
    study.run.client.log_text(study.run.id, page, "report.html")
    path = Workspace.current().reports / f"{name}-v{version}.html"
    with atomic_write(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return RunSummary(
        name=name,
        run_id=study.run.id,
        version=version,
        task=dataset.target.task,
        rows=len(dataset),
        metric=comparison.metric,
        method=comparison.chosen.method,
        k=len(features),
        features=features,
        leaderboard=comparison.leaderboard(),
        failures=comparison.failures,
        verdict=comparison.verdict(),
        warnings=warnings,
        report=str(path),
    )


def _names(study: Study, evidence: Evidence, selection: Selection) -> list[str]:
    return study.dataset.features.columns[selection.subsets[evidence.comparison.chosen.k]].tolist()
