"""The pipeline: validate, select and score in each fold, compare, select on all rows, explain, register."""

from typing import NamedTuple

from ..config.run import RunConfig
from ..evaluation.cross_validation import CrossValidation, recipes_to_compare
from ..explanation.explanation import Explanation
from ..results import RunResult
from ..services.run_context import RunContext, open_run_context
from ..services.workspace.snapshots import Snapshot
from ..tasks.compare import compare_methods, log_comparison
from ..tasks.cross_validate import cross_validate, select_on_all_rows, try_larger_sizes
from ..tasks.explain import explain_columns, measure_columns
from ..tasks.register import register_challenger, train_final_model
from ..tasks.report import write_report
from ..tasks.validate import validate_table
from ..validation.findings import Finding
from .base import lafs_flow


class TrainedVersion(NamedTuple):
    cross_validation: CrossValidation
    explanation: Explanation
    version: int | None  # None if nothing beats chance
    findings: list[Finding]  # about the table, the features and the registered model


@lafs_flow("lafs-run")
def run_flow(config: RunConfig, snapshot: Snapshot, folds_file: str) -> RunResult:
    with open_run_context(config, snapshot, folds_file) as context:
        findings = validate_table(context, drift=[])
        cross_validation, explanation, version, findings = train_challenger(context, findings, favoured=[])
        return write_report(context, cross_validation, explanation, findings, version)


def train_challenger(context: RunContext, findings: list[Finding], favoured: list[str]) -> TrainedVersion:
    """The steps that a run and a retraining share. The selection on all rows prefers `favoured` columns."""
    outcomes = cross_validate(context, recipes_to_compare(context.config, len(context.dataset.names)))
    cross_validation = compare_methods(context, outcomes)
    cross_validation = try_larger_sizes(context, cross_validation)
    log_comparison(context, cross_validation)
    selection = select_on_all_rows(context, cross_validation, favoured)
    measurements = measure_columns(context, cross_validation, selection, findings)
    predictor = train_final_model(context, cross_validation, selection)
    explanation = explain_columns(context, cross_validation, selection, predictor, measurements)
    findings = [*findings, *measurements.findings]
    if predictor is None:
        return TrainedVersion(cross_validation, explanation, None, findings)
    version, model_findings = register_challenger(context, cross_validation, selection, predictor)
    return TrainedVersion(cross_validation, explanation, version, [*findings, *model_findings])
