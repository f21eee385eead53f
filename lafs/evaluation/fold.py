"""One method on one fold. Only predictions are made on the test rows."""

import time

from ..data.dataset import Dataset
from .recipe import Recipe, select_subsets, train_model
from .results import Fold, FoldResult


def evaluate_fold(dataset: Dataset, fold: Fold, recipe: Recipe) -> FoldResult:
    """Select and train on the fold's training rows, and predict its test rows at each size.

    It uses one thread, so that methods are timed alike and results do not depend on the machine.
    """
    training = dataset.take(fold.train)
    selection = select_subsets(training, recipe)
    predictions = {}
    train_seconds = {}
    for k, columns in selection.subsets.items():
        if k in recipe.larger_ks:
            continue
        start = time.process_time()
        model = train_model(training, recipe, columns)
        train_seconds[k] = time.process_time() - start
        predictions[k] = model.scores(dataset.features.iloc[fold.test, columns])
    return FoldResult(selection.importances, selection.subsets, predictions, selection.seconds, train_seconds)
