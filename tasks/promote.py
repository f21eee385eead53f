"""The gate: deciding about the challenger, and acting on the decision."""

from contextlib import suppress
from dataclasses import replace

from ..config.run import RunConfig
from ..errors import InputError, RunError
from ..evaluation.cross_validation import CrossValidation
from ..pipeline.table import Snapshot, StoredTable
from ..promotion import policy
from ..promotion.champion import Champion
from ..promotion.contest import Contest
from ..promotion.decision import Decision
from ..promotion.gate import Challenger, Judgement, describe_staleness, judge
from ..promotion.history import Timeline
from ..promotion.skipping import methods_to_skip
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
def read_champion(registry: Registry, version: int | None) -> Champion | None:
    """The version in production, with what the gate needs of its past."""
    return None if version is None else load_champion(registry, version)


@lafs_task
def plan_skipping(config: RunConfig, table: StoredTable, registry: Registry) -> dict[str, int]:
    """The methods that need not run tonight, each with the version in which it lost."""

    def load_record(version: int) -> VersionRecord | None:
        with suppress(InputError, RunError):  # It may have been deleted.
            return registry.record(version)
        return None

    return methods_to_skip(config, len(table.names), registry.history(), load_record)


@lafs_task
def judge_challenger(
    config: RunConfig,
    table: StoredTable,
    registry: Registry,
    cross_validation: CrossValidation,
    findings: list[Finding],
    version: int | None,
    contest: Contest | None,
    champion: Champion | None,
) -> Judgement:
    """The gate's decision about the challenger. Nothing is stored yet."""
    if version is None:
        staleness = describe_staleness(champion, None, cross_validation.comparison.deciding_metric)
        return Judgement(policy.decide_without_signal(champion.version if champion else None), staleness, [])
    challenger = Challenger(version, registry.record(version), cross_validation, findings, contest)
    judgement = judge(config, table.dataset, challenger, champion)
    fingerprint = policy.fingerprint(config, table.snapshot.digest)
    return replace(judgement, decision=replace(judgement.decision, fingerprint=fingerprint))


@lafs_task
def apply_decision(registry: Registry, judgement: Judgement) -> Decision:
    """Apply the decision, unless a manual promotion or rollback happened in the meantime."""
    with locked(registry, "deciding"):
        history, champion = registry.history(), registry.alias(CHAMPION)
        decision = policy.settle(judgement.decision, judgement.staleness, history, champion)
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
