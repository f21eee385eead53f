"""The steps that `retrain` adds to a run, as Prefect tasks."""

import hashlib
import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..config.data import ReadSettings
from ..config.run import ExecutionSettings, RunConfig
from ..errors import RunError
from ..evaluation.comparison import out_of_fold
from ..evaluation.recipe import Recipe
from ..evaluation.splits import split_units
from ..io.atomic import atomic_write
from ..promotion.bootstrap import Candidates, Sample
from ..promotion.decision import Decision, is_paused
from ..promotion.formats import to_json
from ..promotion.gate import Challenger, Champion, judge
from ..promotion.version import VersionRecord, row_roles
from ..services.execution.runner import Failure
from ..services.expectations.drift import check_drift
from ..services.progress import progress
from ..services.registry.lock import locked
from ..services.registry.versions import CHAMPION, Registry
from ..services.workspace.paths import Workspace
from ..services.workspace.snapshots import Snapshot
from ..validation.findings import Finding, leaking_columns
from .announce import announce
from .steps import RunSummary, cross_validate, step
from .study import Evidence, Study

# Where the table came from and where the work runs change nothing: the data's digest covers the rest.
_NOT_IN_FINGERPRINT = {*ReadSettings.model_fields, *ExecutionSettings.model_fields, "labels", "n_jobs"}
_RECIPE_KEYS = {"seed", "keep", "column_groups", "class_weight", "model_params"}


@step
def repeat_if_unchanged(registry: Registry, config: RunConfig, snapshot: Snapshot) -> dict[str, Any] | None:
    """The last retraining's summary, if it had this data and config and ran to its end."""
    last = next((entry for entry in reversed(registry.history()) if not entry.manual), None)
    if last is None or last.fingerprint != _fingerprint(config, snapshot):
        return None
    report = Workspace.current().reports / f"{registry.name}-v{last.version}.html"
    try:
        summary = registry.stored_json(last.version, "summary")
        if not report.exists():  # It was written in another workspace, or has been cleaned away.
            with registry.downloaded(last.version, "report.html") as page, atomic_write(report) as scratch:
                scratch.write_bytes(page.read_bytes())
    except RunError:
        return None
    reason = f"The data and config are those of version {last.version}, which the gate {summary['decision']}."
    with locked(registry, "deciding"):
        champion = registry.alias(CHAMPION)
        decision = Decision("unchanged", reason, last.version, champion, fingerprint=last.fingerprint)
        registry.commit(decision)
    announce(registry.name, decision)
    return summary | _decision_fields(decision) | {"report": str(report)}


@step
def find_drift(registry: Registry, study: Study, champion: int | None) -> list[Finding]:
    """Check the rows that are new to the champion or, if they are few, the whole table."""
    if champion is None:
        return []
    config, dataset = study.config, study.dataset
    unseen = registry.training_rows(champion).unseen(dataset, row_roles(config.redacted()))
    dropped = {name.casefold() for name in config.drop}  # Dropping a feature by name is no accident.
    return check_drift(
        registry.stored_json(champion, "suite")["suite"],
        registry.stored_json(champion, "profile"),
        dataset.features[unseen] if unseen.sum() >= config.min_unseen_rows else dataset.features,
        needed=[name for name in registry.record(champion).features if name.casefold() not in dropped],
        strict=not config.allow_schema_change,
    )


@step
def judge_challenger(
    registry: Registry,
    study: Study,
    evidence: Evidence,
    findings: list[Finding],
    version: int,
    champion: int | None,
) -> Decision:
    config, dataset = study.config, study.dataset
    candidates = Candidates.of(evidence.comparison, evidence.folds, evidence.results, len(dataset))
    challenger = Challenger(version, registry.record(version), candidates, leaking_columns(findings))
    holder = None
    if champion is not None:
        stored = registry.record(champion), registry.predictor(champion), registry.training_rows(champion)
        holder = Champion(champion, *stored)
    sample = Sample(dataset.target, split_units(dataset, config.folds), dataset.weights, config.seed)
    decision = judge(dataset, sample, challenger, holder, config, lambda old: _refit(old, study, evidence))
    return replace(decision, fingerprint=_fingerprint(config, study.snapshot))


@step
def apply_decision(registry: Registry, decision: Decision) -> Decision:
    """People may have acted while the gate worked, and their word comes first."""
    with locked(registry, "deciding"):
        obstacle, champion = None, registry.alias(CHAMPION)
        if is_paused(registry.history()):
            obstacle = "a rollback holds automatic promotion until `lafs promote`"
        elif champion != decision.previous:
            obstacle = "the champion was changed meanwhile; use `lafs promote` if it should still win"
        if obstacle and decision.decision == "promoted":
            reason = f"It passed the gate, but {obstacle}. {decision.reason}"
            decision = replace(decision, decision="held", reason=reason)
        if decision.moves_champion:
            registry.predictor(decision.version)  # A version that does not load must not become the champion.
        registry.commit(decision := replace(decision, previous=champion))
    announce(registry.name, decision)
    return decision


@step
def log_decision(study: Study, summary: RunSummary, decision: Decision) -> dict[str, Any]:
    """Return what `--json` prints. It is logged last, as the mark of a retraining that ran to its end."""
    run, fields = study.run, asdict(summary) | _decision_fields(decision)
    figures = {f"gate_{name}": value for name, value in decision.figures.items()}
    run.log(params={"decision": decision.decision}, metrics={**figures, "churn": decision.churn})
    run.log_json("decision.json", asdict(decision))
    run.client.log_text(run.id, to_json(fields), "version/summary.json")
    return fields


def _decision_fields(decision: Decision) -> dict[str, Any]:
    keys = (
        "decision",
        "reason",
        "previous",
        "champion",
        "comparison",
        "figures",
        "added",
        "removed",
        "churn",
    )
    return {key: getattr(decision, key) for key in keys}


def _fingerprint(config: RunConfig, snapshot: Snapshot) -> str:
    """Defaults are left out, so that a new config key does not make every model look changed."""
    settings = config.model_dump(mode="json", exclude=_NOT_IN_FINGERPRINT, exclude_defaults=True)
    return hashlib.sha256(json.dumps([snapshot.digest, settings], sort_keys=True).encode()).hexdigest()[:32]


def _refit(champion: VersionRecord, study: Study, evidence: Evidence) -> np.ndarray | None:
    """The champion's recipe on the challenger's folds. If it is one of today's, its folds are cached."""
    config, method, width = champion.config, champion.method, len(study.dataset.names)
    ks, params = sorted({min(k, width) for k in config["k"]}), config["method_params"].get(method, {})
    recipe = Recipe(method, ks, params=params, **{key: config[key] for key in _RECIPE_KEYS})
    results = cross_validate(study, evidence.folds_file, [recipe])[method]
    if failure := next((result for result in results if isinstance(result, Failure)), None):
        progress.warn(f"The champion's recipe failed: {failure.reason}")
        return None
    return out_of_fold(evidence.folds, results, min(champion.k, width), len(study.dataset))
