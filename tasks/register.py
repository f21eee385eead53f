"""Training the final model, explaining its features, and registering it."""

import pandas as pd

from ..config.run import RunConfig
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.recipe import Selection
from ..explanation.explanation import Explanation, explain_selection
from ..explanation.measurements import Measurements
from ..models.predictor import Predictor
from ..pipeline import final_model
from ..pipeline.table import StoredTable
from ..promotion.formats import to_json
from ..services.expectations.validation import report_findings
from ..services.mlflow.registry.csv_losses import find_csv_losses
from ..services.mlflow.registry.registration import register_version
from ..services.mlflow.runs import Run
from ..validation.findings import Finding
from .base import lafs_task

train_final_model = lafs_task(final_model.train_final_model)


@lafs_task
def explain_columns(
    config: RunConfig,
    table: StoredTable,
    run: Run,
    cross_validation: CrossValidation,
    selection: Selection,
    predictor: Predictor | None,
    measurements: Measurements,
) -> Explanation:
    """Explain every column, and store the table where the version will look for it."""
    comparison = cross_validation.comparison
    explanation = explain_selection(config, table.dataset, comparison, selection, predictor, measurements)
    run.log_text("version/explanation.json", to_json(explanation.table.to_json()))
    if explanation.bundles:
        run.log_csv("bundles.csv", pd.DataFrame([bundle.as_row() for bundle in explanation.bundles]))
    return explanation


@lafs_task
def register_challenger(
    config: RunConfig,
    table: StoredTable,
    run: Run,
    cross_validation: CrossValidation,
    selection: Selection,
    predictor: Predictor,
) -> tuple[int, list[Finding]]:
    """Register the model as `@challenger`, and return its version and warnings."""
    dataset = table.dataset
    chosen = cross_validation.comparison.chosen
    columns = selection.subsets[chosen.size]
    feature_set = {
        "name": config.model_name,
        "task": dataset.target.task,
        "method": chosen.method,
        "k": len(columns),
        "cost": cross_validation.comparison.cost_of(predictor.features),
        "features": predictor.features,
        "importances": selection.importances[columns].tolist(),
        "data_digest": table.snapshot.digest,
    }
    run.log_json("feature_set.json", feature_set)
    run.log(metrics={"cost": feature_set["cost"]})
    version = register_version(
        run.client,
        name=config.model_name,
        run_id=run.id,
        dataset=dataset,
        data_digest=table.snapshot.digest,
        config=config.redacted(),
        comparison=cross_validation.comparison,
        predictor=predictor,
    )
    findings = find_csv_losses(dataset, predictor)
    report_findings(findings)
    return version, findings
