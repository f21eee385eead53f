"""Training the final model, and registering it with its features."""

from ..evaluation.cross_validation import CrossValidation
from ..evaluation.planning import count_cores
from ..evaluation.recipe import Recipe, Selection, train_model
from ..services.expectations.validation import report_findings
from ..services.registry.csv_losses import find_csv_losses
from ..services.registry.registration import register_version
from ..services.run_context import RunContext
from ..validation.findings import Finding
from .base import lafs_task


@lafs_task
def register_challenger(
    context: RunContext, cross_validation: CrossValidation, selection: Selection
) -> tuple[int, list[Finding]]:
    """Train on all rows, register the model as `@challenger`, and return its version and warnings."""
    config = context.config
    dataset = context.dataset
    chosen = cross_validation.comparison.chosen
    columns = selection.subsets[chosen.k]
    recipe = Recipe.of(config, chosen.method)
    predictor = train_model(dataset, recipe, columns, count_cores(config.n_jobs), config.threshold)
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
