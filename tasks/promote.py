"""The gate: deciding about the challenger, and acting on the decision."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from ..config.run import RunConfig
from ..errors import RunError
from ..evaluation.comparison import out_of_fold
from ..evaluation.cross_validation import CrossValidation, find_failures
from ..evaluation.results import Fold, FoldResult
from ..evaluation.splits import split_units
from ..pipeline import stages
from ..pipeline.table import Snapshot, StoredTable
from ..promotion import policy
from ..promotion.bootstrap import CandidatePredictions, Sample
from ..promotion.decision import Decision
from ..promotion.gate import Judgement, judge
from ..promotion.history import Timeline
from ..promotion.reference import Challenger, Champion
from ..promotion.version import VersionRecord
from ..results import RetrainResult, load_run_result, with_decision
from ..services.mlflow.registry.champion import load_champion, needs_replacing
from ..services.mlflow.registry.history import load_timeline
from ..services.mlflow.registry.lock import locked
from ..services.mlflow.registry.production import put_into_effect
from ..services.mlflow.registry.versions import CHAMPION, Registry
from ..services.mlflow.runs import Run, name_params
from ..services.prefect.announcements import announce
from ..services.workspace.paths import Workspace
from ..validation.findings import Finding
from .base import lafs_task
from .jobs import run_as_tasks


@lafs_task
def record_if_unchanged(registry: Registry, config: RunConfig, snapshot: Snapshot) -> RetrainResult | None:
    """The last retraining's result, if it had this data and config and ran to its end."""
    fingerprint = policy.fingerprint(config, snapshot.digest)
    version = policy.find_unchanged_version(registry.history(), fingerprint)
    if version is None or needs_replacing(registry):
        return None
    try:
        stored = registry.stored_json(version, "summary")
        page = registry.report(version)
        record = registry.record(version)
    except RunError:
        return None
    if policy.may_finish_more_methods(stored["failures"], record, config):
        return None
    # The report may have been written in another workspace.
    path = Workspace.current().write_report(registry.name, version, page)
    with locked(registry, "deciding"):
        champion = registry.alias(CHAMPION)
        decision = policy.decide_unchanged(
            version, stored["decision"], stored["reason"], champion, fingerprint
        )
        put_into_effect(registry, decision)
    announce(registry.name, decision)
    return with_decision(load_run_result(stored | {"report": str(path)}, page), decision)


@lafs_task
def read_champion_features(registry: Registry, champion_version: int | None) -> list[str]:
    """The columns that the selection on all rows favours, so that no equal column replaces one."""
    return [] if champion_version is None else registry.record(champion_version).features


@lafs_task
def judge_challenger(
    config: RunConfig,
    table: StoredTable,
    registry: Registry,
    cross_validation: CrossValidation,
    findings: list[Finding],
    version: int | None,
    champion_version: int | None,
) -> Judgement:
    """The gate's decision about the challenger. Nothing is stored yet."""
    if version is None:
        return Judgement(policy.decide_without_signal(champion_version), [])
    dataset = table.dataset
    candidates = CandidatePredictions.of(
        cross_validation.comparison, cross_validation.folds, cross_validation.results, len(dataset)
    )
    challenger = Challenger(version, registry.record(version), candidates, findings)
    champion = None if champion_version is None else load_champion(registry, champion_version)
    sample = Sample(dataset.target, split_units(dataset, config.folds), dataset.weights, config.seed)
    refit = partial(_refit, config, table, cross_validation.folds, champion)
    judgement = judge(dataset, sample, challenger, champion, config, refit)
    fingerprint = policy.fingerprint(config, table.snapshot.digest)
    return replace(judgement, decision=replace(judgement.decision, fingerprint=fingerprint))


@lafs_task
def apply_decision(registry: Registry, decision: Decision) -> Decision:
    """Apply the decision, unless a manual promotion or rollback happened in the meantime."""
    with locked(registry, "deciding"):
        decision = policy.defer_to_manual_decisions(decision, registry.history(), registry.alias(CHAMPION))
        put_into_effect(registry, decision)
    announce(registry.name, decision)
    return decision


@lafs_task
def log_feature_changes(run: Run, decision: Decision) -> None:
    """Put on the run how its features differ from those of the champion before it."""
    if decision.previous is not None and decision.version is not None:
        added = name_params("features_added", decision.added)
        removed = name_params("features_removed", decision.removed)
        run.log(params=added | removed)


@lafs_task
def read_timeline(registry: Registry) -> Timeline:
    """Every version of the model with its decisions, for the report's trend."""
    return load_timeline(registry)


def _refit(
    config: RunConfig,
    table: StoredTable,
    run_folds: list[Fold],
    champion: Champion | None,
    record: VersionRecord,
    folds: list[Fold] | None,
) -> np.ndarray | None:
    """Out-of-fold predictions of a version's recipe on these folds or the run's, or None if it fails."""
    assert champion is not None
    folds = run_folds if folds is None else folds
    recipe = policy.recipe_of(record, table.names, config, champion.predictor)
    run_jobs = partial(run_as_tasks, config, config.n_jobs)
    outcomes = stages.cross_validate(config, table, folds, run_jobs, [recipe])
    if find_failures(outcomes):
        return None
    results = cast(list[FoldResult], outcomes[record.method])
    return out_of_fold(folds, results, min(record.k, len(table.names)), table.n_rows)
