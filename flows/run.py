"""The pipeline: validate, select and score in each fold, compare, select on all rows, explain, register."""

from functools import partial
from typing import NamedTuple

from prefect.runtime import flow_run

from ..config.run import RunConfig
from ..evaluation.cross_validation import CrossValidation
from ..explanation.explanation import Explanation
from ..pipeline import stages
from ..pipeline.retraining import choose_features
from ..pipeline.table import Snapshot, StoredTable
from ..promotion.champion import Champion
from ..promotion.contest import Contest
from ..results import RunResult
from ..services.mlflow.lineage import training_run
from ..services.mlflow.runs import Run
from ..services.workspace.snapshots import open_table
from ..tasks.compare import log_comparison, log_failures
from ..tasks.jobs import run_as_tasks
from ..tasks.register import explain_columns, register_challenger, train_final_model
from ..tasks.report import write_report
from ..tasks.validate import validate_table
from ..validation.findings import Finding
from .base import lafs_flow


class TrainedVersion(NamedTuple):
    cross_validation: CrossValidation
    explanation: Explanation
    findings: list[Finding]  # about the table, the features and the registered model
    version: int | None  # None if nothing beats chance
    contest: Contest | None  # None without a champion


@lafs_flow("lafs-run")
def run_flow(config: RunConfig, snapshot: Snapshot) -> RunResult:
    table = open_table(snapshot)
    with training_run(config, table, flow_run.id) as run:
        findings = validate_table(config, table, run, drift=[])
        cross_validation, explanation, findings, version, _ = train_challenger(config, table, run, findings)
        return write_report(config, table, run, cross_validation, explanation, findings, version)


def train_challenger(
    config: RunConfig,
    table: StoredTable,
    run: Run,
    findings: list[Finding],
    champion: Champion | None = None,
    skipped: dict[str, int] | None = None,
) -> TrainedVersion:
    """The steps that a run and a retraining share. Each job of a stage is a task of its own."""
    run_jobs = partial(run_as_tasks, config, config.n_jobs)
    folds = stages.split(config, table)
    race = stages.run_heats(config, table, folds, run_jobs, skipped)
    outcomes = stages.cross_validate(config, table, folds, run_jobs, race=race)
    log_failures(run, outcomes)
    cross_validation = stages.compare_methods(config, table, folds, outcomes, run_jobs, race)
    preferred = champion.record.features if champion else []
    selection = stages.select_features(config, table, cross_validation, run_jobs, preferred)
    cross_validation, selection, contest = choose_features(
        config, table, cross_validation, selection, champion, run_jobs
    )
    log_comparison(table, run, cross_validation)
    measurements = stages.measure_columns(config, table, cross_validation, selection, findings, run_jobs)
    predictor, row_findings = train_final_model(config, table, cross_validation, selection)
    findings = [*findings, *measurements.findings, *row_findings]
    explanation = explain_columns(config, table, run, cross_validation, selection, predictor, measurements)
    if predictor is None:
        return TrainedVersion(cross_validation, explanation, findings, None, contest)
    version, model_findings = register_challenger(config, table, run, cross_validation, selection, predictor)
    return TrainedVersion(cross_validation, explanation, [*findings, *model_findings], version, contest)
