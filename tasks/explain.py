"""Explaining every column: why each feature is in, and why each other column is out."""

from ..evaluation.cross_validation import CrossValidation
from ..evaluation.planning import count_cores
from ..evaluation.recipe import Selection
from ..explanation.explanation import Explanation, explain_selection
from ..explanation.measurements import Measurements
from ..models.predictor import Predictor
from ..promotion.formats import to_json
from ..services.run_context import RunContext
from ..services.workers import explainer
from ..validation.findings import Finding, leaking_columns
from .base import lafs_task
from .cross_validate import job_runner


def measure_columns(
    context: RunContext, cross_validation: CrossValidation, selection: Selection, findings: list[Finding]
) -> Measurements:
    """One task for each fold's refits, and one for the q-values. The time limit is for selections only."""
    config = context.config
    settings = config.model_copy(update={"time_limit": None})
    return explainer.measure_columns(
        config,
        lambda: context.dataset,
        context.snapshot,
        context.folds_file,
        cross_validation,
        selection,
        leaking_columns(findings),
        job_runner(context, settings, count_cores(config.n_jobs)),
    )


@lafs_task
def explain_columns(
    context: RunContext,
    cross_validation: CrossValidation,
    selection: Selection,
    predictor: Predictor | None,
    measurements: Measurements,
) -> Explanation:
    """Explain every column, and store the table where the version will look for it."""
    comparison = cross_validation.comparison
    explanation = explain_selection(
        context.config, context.dataset, comparison, selection, predictor, measurements
    )
    context.run.log_text("version/explanation.json", to_json(explanation.table.to_json()))
    return explanation
