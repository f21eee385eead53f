"""The stage that trains the model to register."""

from ..config.run import RunConfig
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.planning import count_cores
from ..evaluation.recency import with_recency
from ..evaluation.recipe import Recipe, Selection, train_model
from ..models.predictor import Predictor
from .table import StoredTable


def train_final_model(
    config: RunConfig, table: StoredTable, cross_validation: CrossValidation, selection: Selection
) -> Predictor | None:
    """The model on all rows, trained in this process with all its cores. None if there are no features."""
    chosen = cross_validation.comparison.chosen
    if not cross_validation.comparison.has_features:
        return None
    recipe = Recipe.of(config, chosen.method)
    columns = selection.subsets[chosen.size]
    threads = count_cores(config.n_jobs)
    dataset = with_recency(table.dataset, table.dataset.half_life)
    return train_model(dataset, recipe, columns, threads=threads, threshold=config.threshold)
