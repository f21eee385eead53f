"""The stage that trains the model to register: on the stored rows or, if those are a sample, on all."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.time_order import latest_time
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.planning import count_cores
from ..evaluation.recency import recency_weights, with_recency
from ..evaluation.recipe import Recipe, Selection, prepare_training, train_model
from ..io.memory import free_memory, return_unused_memory
from ..io.tall.whole import WholeTable
from ..models.categories import MAX_INDICATORS
from ..models.predictor import Predictor
from ..models.spec import ModelSpec, takes_weights
from ..models.streamed import GrowBooster, can_stream, fit_streamed
from ..progress import progress
from ..validation.findings import Finding
from .table import StoredTable

# At the peak of a fit of the default model.
BYTES_PER_ROW = 80
BYTES_PER_OUTPUT = 70
BYTES_PER_CELL = 10
MEMORY_SHARE = 0.7  # of what is free
OTHER_MODELS_FACTOR = 2  # They work on copies in float64.


class Cluster(NamedTuple):
    free_memory: float
    grow: GrowBooster


OpenCluster = Callable[[], AbstractContextManager[Cluster]]


def train_final_model(
    config: RunConfig, table: StoredTable, cross_validation: CrossValidation, selection: Selection
) -> Predictor | None:
    """The model on the stored rows, trained in this process with all its cores. None without features."""
    chosen = cross_validation.comparison.chosen
    if not cross_validation.comparison.has_features:
        return None
    recipe = Recipe.of(config, chosen.method)
    columns = selection.subsets[chosen.size]
    threads = count_cores(config.n_jobs)
    dataset = with_recency(table.dataset, table.dataset.half_life)
    return train_model(dataset, recipe, columns, threads=threads, threshold=config.threshold)


def train_on_whole_table(
    config: RunConfig, table: StoredTable, method: str, features: list[str], open_cluster: OpenCluster | None
) -> tuple[Predictor, list[Finding]]:
    """The model on all rows that fit, here or else on the cluster, and a warning if some do not."""
    whole, recipe = table.whole, Recipe.of(config, method)
    assert whole is not None
    sample = table.read(names=features)
    table.release()
    spec = ModelSpec(config.model, config.model_params)
    row_bytes = _bytes_per_row(spec, sample)
    n_rows, n_fitting = sample.table_rows, _rows_that_fit(free_memory(), row_bytes)
    may_stream = can_stream(spec, sample)

    def warnings(n_used: float, remedy: str) -> list[Finding]:
        message = (
            f"The final model was trained on a sample of about {n_used:,.0f} of the {n_rows:,} rows, since "
            f"all would need about {n_rows * row_bytes / MEMORY_SHARE / 1e9:,.1f} GB of free memory. {remedy}"
        )
        return [Finding("final_rows", "warning", message)] if n_used < n_rows else []

    if n_fitting < n_rows and open_cluster and may_stream:
        with open_cluster() as cluster:
            n_on_cluster = _rows_that_fit(cluster.free_memory, row_bytes)
            if n_on_cluster > max(n_fitting, len(sample)):
                progress.say(
                    f"Training the final model on {min(n_on_cluster, n_rows):,.0f} rows, on the cluster."
                )
                predictor = _train_streamed(config, recipe, whole, sample, n_on_cluster, cluster.grow)
                return predictor, warnings(n_on_cluster, "Add workers to use them all.")

    rows = sample
    if n_fitting > len(sample):
        progress.say(f"Training the final model on {min(n_fitting, n_rows):,.0f} rows.")
        rows = whole.read(features, n_fitting if n_fitting < n_rows else None, takes_weights(spec, sample))
    findings = []
    if n_fitting >= n_rows and len(rows) != n_rows:
        message = f"The table changed during the run: the final model got {len(rows):,} rows, not {n_rows:,}."
        findings.append(Finding("final_rows", "warning", message))
    fit = prepare_training(
        with_recency(rows, sample.half_life),
        recipe,
        np.arange(len(features)),
        threads=count_cores(config.n_jobs),
        threshold=config.threshold,
    )
    del rows
    return_unused_memory()
    remedy = "Use a larger machine" + (", or `dask` with enough workers." if may_stream else ".")
    return fit(), findings or warnings(max(n_fitting, len(sample)), remedy)


def _bytes_per_row(spec: ModelSpec, sample: Dataset) -> float:
    outputs = sample.target.n_classes if sample.target.n_classes > 2 else 1
    is_category = sample.features.dtypes == "category"
    n_cells = (~is_category).sum() + 2 * max(MAX_INDICATORS, outputs) * is_category.sum()  # in two copies
    n_bytes = BYTES_PER_ROW + BYTES_PER_OUTPUT * outputs + BYTES_PER_CELL * n_cells
    return float(n_bytes * (1 if spec.model == "xgboost" else OTHER_MODELS_FACTOR))


def _rows_that_fit(free: float, row_bytes: float) -> float:
    """Rounded down to one digit, so that a little more free memory gives the same model."""
    n_rows = max(MEMORY_SHARE * free / row_bytes, 1)
    unit = 10 ** np.floor(np.log10(n_rows))
    return float(n_rows // unit * unit) if np.isfinite(n_rows) else np.inf


def _train_streamed(
    config: RunConfig, recipe: Recipe, whole: WholeTable, sample: Dataset, max_rows: float, grow: GrowBooster
) -> Predictor:
    """Each part gets the class and recency weights of the table, which its own rows would not give."""
    recent = with_recency(sample, sample.half_life)
    own = np.ones(len(sample)) if recent.weights is None else recent.weights
    weighted = recipe.row_weights(sample.target, own)
    assert weighted is not None

    def parts() -> Iterator[Dataset]:
        for part in whole.parts(sample.names, max_rows):
            weights = np.ones(len(part)) if part.weights is None else part.weights
            if sample.half_life is not None and sample.order is not None and part.order is not None:
                weights = weights * recency_weights(part.order, sample.half_life, latest_time(sample.order))
            if sample.target.n_classes:
                totals = [
                    np.bincount(sample.target.values, w, sample.target.n_classes) for w in (weighted, own)
                ]
                weights = weights * (totals[0] / np.where(totals[1] > 0, totals[1], 1))[part.target.values]
            yield replace(part, weights=weights)

    return fit_streamed(
        ModelSpec(config.model, config.model_params),
        replace(sample, weights=weighted),
        parts(),
        grow,
        seed=config.seed,
        positive=config.positive,
        threshold=config.threshold,
    )
