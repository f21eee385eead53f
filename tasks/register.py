"""Training the final model, and registering it with its features."""

from ..evaluation.cross_validation import CrossValidation
from ..evaluation.recipe import Selection
from ..models.predictor import Predictor
from ..services.expectations.validation import report_findings
from ..services.mlflow.registry.csv_losses import find_csv_losses
from ..services.mlflow.registry.registration import register_version
from ..services.run_context import RunContext
from ..services.workers.evaluator import train_final
from ..validation.findings import Finding
from .base import lafs_task


@lafs_task
def train_final_model(
    context: RunContext, cross_validation: CrossValidation, selection: Selection
) -> Predictor | None:
    """Train on all rows, with the chosen features if there are any."""
    return train_final(context.config, context.dataset, cross_validation.comparison, selection)


@lafs_task
def register_challenger(
    context: RunContext, cross_validation: CrossValidation, selection: Selection, predictor: Predictor
) -> tuple[int, list[Finding]]:
    """Register the model as `@challenger`, and return its version and warnings."""
    config = context.config
    dataset = context.dataset
    chosen = cross_validation.comparison.chosen
    columns = selection.subsets[chosen.k]
    feature_set = {
        "name": config.model_name,
        "task": dataset.target.task,
        "method": chosen.method,
        "k": len(columns),
        "features": predictor.features,
        "importances": selection.importances[columns].tolist(),
        "data_digest": context.snapshot.digest,
    }
    context.run.log_json("feature_set.json", feature_set)
    version = register_version(
        context.run.client,
        name=config.model_name,
        run_id=context.run.id,
        dataset=dataset,
        data_digest=context.snapshot.digest,
        config=config.redacted(),
        comparison=cross_validation.comparison,
        predictor=predictor,
    )
    findings = find_csv_losses(dataset, predictor)
    report_findings(findings)
    return version, findings
