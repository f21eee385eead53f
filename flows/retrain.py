"""Retraining: the pipeline, with a check for drift before it and the promotion gate after it."""

import os
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from ..config.run import RunConfig
from ..pipeline.table import Snapshot
from ..progress import progress
from ..results import RetrainResult
from ..services.environment import process_state_restored
from ..services.mlflow.client import mlflow_client
from ..services.mlflow.lineage import training_run
from ..services.mlflow.registry.lock import locked
from ..services.mlflow.registry.versions import CHAMPION, Registry
from ..services.webhook import failure_reason
from ..services.workspace.snapshots import open_table
from ..tasks.promote import (
    apply_decision,
    judge_challenger,
    log_feature_changes,
    plan_skipping,
    read_champion,
    read_timeline,
    record_if_unchanged,
)
from ..tasks.report import log_decision, write_report
from ..tasks.validate import find_drift, validate_table
from .base import lafs_flow
from .launch import launch
from .run import train_challenger


@lafs_flow("lafs-retrain")
def retrain_flow(config: RunConfig, snapshot: Snapshot) -> RetrainResult:
    registry = Registry(mlflow_client(), config.model_name)
    with locked(registry, "retraining"):
        earlier_result = record_if_unchanged(registry, config, snapshot)
        if earlier_result is not None:
            return earlier_result
        table = open_table(snapshot)
        with training_run(config, table, flow_run.id) as run:
            champion_version = registry.alias(CHAMPION)
            drift = find_drift(config, table, registry, champion_version)
            findings = validate_table(config, table, run, drift)
            champion = read_champion(registry, champion_version)
            skipped = plan_skipping(config, table, registry) if champion else {}
            cross_validation, explanation, findings, version, contest = train_challenger(
                config, table, run, findings, champion, skipped
            )
            judgement = judge_challenger(
                config, table, registry, cross_validation, findings, version, contest, champion
            )
            decision = apply_decision(registry, judgement)
            log_feature_changes(run, decision)
            findings = [*judgement.warnings, *findings]
            timeline = read_timeline(registry)
            run_result = write_report(
                config, table, run, cross_validation, explanation, findings, version, decision, timeline
            )
            return log_decision(run, run_result, decision)


@flow(name="lafs-scheduled-retrain")
def scheduled_retrain(config: str) -> str:
    """Retrain from a config file, which is read anew every time. A deployment runs this flow.

    Parameters
    ----------
    config : str
        The absolute path of a YAML config. Unless `LAFS_HOME` is set, the workspace is `.lafs` beside it,
        since a worker starts each run in a temporary folder.

    Returns
    -------
    str
        The decision: "promoted", "rejected", "held" or "unchanged".
    """
    home = os.environ.get("LAFS_HOME") or str(Path(config).parent / ".lafs")
    try:
        with process_state_restored():
            os.environ["LAFS_HOME"] = home
            with launch(config, {}, notify=True, owns_caller=True) as inputs:
                result = retrain_flow(*inputs)
    except Exception as error:  # Prefect keeps the traceback, and `lafs schedule` shows this line.
        progress.warn(f"Retraining failed: {failure_reason(error)}")
        raise
    subject = result.name if result.version is None else f"{result.name} version {result.version}"
    progress.say(f"{subject}: {result.decision}. {result.reason}")
    return result.decision
