"""Writing the report, and logging a retraining's decision."""

from dataclasses import asdict

from ..evaluation.cross_validation import CrossValidation
from ..explanation.explanation import Explanation
from ..promotion.decision import Decision
from ..promotion.formats import to_json
from ..promotion.history import Timeline
from ..results import RetrainResult, RunResult, report_page, summarise_comparison, with_decision
from ..services.run_context import RunContext
from ..services.workspace.paths import Workspace
from ..validation.findings import Finding, messages
from .base import lafs_task


@lafs_task
def write_report(
    context: RunContext,
    cross_validation: CrossValidation,
    explanation: Explanation,
    findings: list[Finding],
    version: int | None,
    decision: Decision | None = None,
    timeline: Timeline | None = None,
) -> RunResult:
    """Store the report in MLflow and in the workspace, and return the run's result."""
    name = context.config.model_name
    warnings = messages(findings, "warning")
    result = summarise_comparison(
        context.config, context.dataset, cross_validation, explanation, warnings, decision, timeline
    )
    context.run.log_text("report.html", report_page(result))
    path = Workspace.current().write_report(name, version, report_page(result))
    return RunResult(**vars(result), name=name, run_id=context.run.id, version=version, report=str(path))


@lafs_task
def log_decision(context: RunContext, run_result: RunResult, decision: Decision) -> RetrainResult:
    """Log the decision, and last of all the result, which marks a retraining that ran to its end."""
    result = with_decision(run_result, decision)
    figures = {f"gate_{name}": value for name, value in decision.figures.items()}
    context.run.log(params={"decision": decision.decision}, metrics={**figures, "churn": decision.churn})
    context.run.log_json("decision.json", asdict(decision))
    context.run.log_text("version/summary.json", to_json(result.to_dict()))
    return result
