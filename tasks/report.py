"""Writing the report, and logging a retraining's decision."""

from dataclasses import asdict

from ..config.run import RunConfig
from ..evaluation.cross_validation import CrossValidation
from ..explanation.explanation import Explanation
from ..pipeline.table import StoredTable
from ..promotion.decision import Decision
from ..promotion.formats import to_json
from ..promotion.history import Timeline
from ..report.provenance import Provenance
from ..results import RetrainResult, RunResult, report_page, summarise_comparison, with_decision
from ..services.code_version import library_versions, source_version
from ..services.mlflow.runs import Run
from ..services.workspace.paths import Workspace
from ..validation.findings import Finding
from .base import lafs_task


@lafs_task
def write_report(
    config: RunConfig,
    table: StoredTable,
    run: Run,
    cross_validation: CrossValidation,
    explanation: Explanation,
    findings: list[Finding],
    version: int | None,
    decision: Decision | None = None,
    timeline: Timeline | None = None,
) -> RunResult:
    """Store the report in MLflow and in the workspace, and return the run's result."""
    name = config.model_name
    provenance = Provenance(table.snapshot.digest, library_versions(), source_version(), run.id, version)
    result = summarise_comparison(
        config, table.dataset, cross_validation, explanation, findings, provenance, decision, timeline
    )
    run.log_text("report.html", report_page(result))
    path = Workspace.current().write_report(name, version, report_page(result))
    return RunResult(**vars(result), name=name, run_id=run.id, version=version, report=str(path))


@lafs_task
def log_decision(run: Run, run_result: RunResult, decision: Decision) -> RetrainResult:
    """Log the decision, and last of all the result, which marks a retraining that ran to its end."""
    result = with_decision(run_result, decision)
    figures = {f"gate_{name}": value for name, value in decision.figures.items()}
    run.log(params={"decision": decision.decision}, metrics={**figures, "churn": decision.churn})
    run.log_json("decision.json", asdict(decision))
    run.log_text("version/summary.json", to_json(result.to_dict()))
    return result
