"""Training the final model, explaining its features, and registering it."""

from functools import partial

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
from ..services.workers.pool import current_pool
from ..validation.findings import Finding
from .base import lafs_task


@lafs_task
def train_final_model(
    config: RunConfig, table: StoredTable, cross_validation: CrossValidation, selection: Selection
) -> tuple[Predictor | None, list[Finding]]:
    """The model to register, if there are features, and a warning if it could not use all rows."""
    comparison = cross_validation.comparison
    if table.whole is None or not comparison.has_features:
        return final_model.train_final_model(config, table, cross_validation, selection), []
    open_cluster = None
    if config.dask not in (None, "local"):  # A local cluster has no memory of its own.
        from ..services import cluster

        open_cluster = partial(cluster.open_cluster, config.dask)
    current_pool().end_idle_workers()
    features = [table.names[j] for j in selection.subsets[comparison.chosen.size]]
    predictor, findings = final_model.train_on_whole_table(
        config, table, comparison.chosen.method, features, open_cluster
    )
    report_findings(findings)
    return predictor, findings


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
