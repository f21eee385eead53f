"""Retraining: the pipeline, with a check for drift before it and the promotion gate after it."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from prefect import flow

from ..config.run import RunConfig
from ..services.environment import environment
from ..services.progress import progress
from ..services.registry.lock import locked
from ..services.registry.versions import CHAMPION, Registry
from ..services.tracking.client import mlflow_client
from ..services.webhook import failure_reason
from ..services.workspace.snapshots import Snapshot
from ..tasks import gate, steps
from ..tasks.study import open_study
from .launch_retrain import retrain_pipeline


@flow(name="lafs-retrain", validate_parameters=False)
def retrain_flow(config: RunConfig, snapshot: Snapshot) -> dict[str, Any]:
    registry = Registry(mlflow_client(), config.model_name)
    with locked(registry, "retraining"):
        if earlier := gate.repeat_if_unchanged(registry, config, snapshot):
            return earlier
        with open_study(config, snapshot) as study:
            champion = registry.alias(CHAMPION)
            findings = steps.validate_table(study, gate.find_drift(registry, study, champion))
            folds = steps.split_rows(study)
            evidence = steps.compare_methods(study, folds, steps.cross_validate(study, folds))
            steps.log_comparison(study, evidence)
            selection = steps.select_on_all_rows(study, evidence)
            version = steps.register_challenger(study, evidence, selection)
            decision = gate.judge_challenger(registry, study, evidence, findings, version, champion)
            decision = gate.apply_decision(registry, decision)
            summary = steps.write_report(study, evidence, selection, findings, version, asdict(decision))
            return gate.log_decision(study, summary, decision)


@flow(name="lafs-scheduled-retrain")
def scheduled_retrain(config: str) -> str:
    """What a deployment runs. Given the config file's absolute path, it reads the file anew every time."""
    # A worker starts each run in a temporary folder, which is no place for a workspace.
    with environment(LAFS_HOME=os.environ.get("LAFS_HOME") or str(Path(config).parent / ".lafs")):
        try:
            summary = retrain_pipeline(config)
        except Exception as error:  # Prefect keeps the traceback, and `lafs schedule` shows this line.
            progress.warn(f"Retraining failed: {failure_reason(error)}")
            raise
    progress.say(
        f"{summary['name']} version {summary['version']}: {summary['decision']}. {summary['reason']}"
    )
    return summary["decision"]
