"""One method on one fold. Only predictions are made on the test rows."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from .recency import with_recency
from .recipe import Recipe, prepare_training, select_subsets
from .results import ALL_COLUMNS, Fold, FoldResult, Size
from .row_sample import MAX_QUICK_ROWS, sample_rows, sample_size


def evaluate_fold(dataset: Dataset, fold: Fold, recipe: Recipe) -> FoldResult:
    """Select and train on the fold's training rows, and predict its test rows at each size."""
    training = with_recency(dataset.take(fold.train), fold.half_life)
    return evaluate_split(training, lambda columns: dataset.features.iloc[fold.test, columns], recipe)


def evaluate_split(
    training: Dataset, read_test_rows: Callable[[np.ndarray], pd.DataFrame], recipe: Recipe
) -> FoldResult:
    """Like `evaluate_fold`, for a caller that need not hold the whole table.

    `read_test_rows` takes column positions. One thread is used, so that methods are timed alike and results
    do not depend on the machine.
    """
    n_rows = sample_size(len(training)) if recipe.samples_rows else len(training)
    selection = select_subsets(sample_rows(training, n_rows, recipe.seed), recipe)
    if recipe.quick:
        training = sample_rows(training, MAX_QUICK_ROWS, recipe.seed)
    predictions: dict[Size, np.ndarray] = {}
    train_seconds: dict[Size, float] = {}
    for size, columns in selection.subsets.items():
        if recipe.sizes and size not in recipe.sizes:
            continue
        if not len(columns):  # `fdr` found nothing in this fold.
            predictions[size] = predict_without_columns(training, recipe, len(read_test_rows(columns)))
            train_seconds[size] = 0.0
            continue
        twin = next((other for other in predictions if {*selection.subsets[other]} == {*columns}), None)
        if twin is not None:  # Several budgets can buy the same set.
            predictions[size], train_seconds[size] = predictions[twin], train_seconds[twin]
            continue
        start = time.process_time()
        fit = prepare_training(training, recipe, columns, quick=recipe.quick)
        if recipe.method == ALL_COLUMNS:  # Its one model has encoded the rows, so a large frame can go.
            training = replace(training, features=pd.DataFrame())
        model = fit()  # see `prepare_fit` in models/fitting.py
        del fit  # It holds the encoded rows.
        train_seconds[size] = time.process_time() - start
        predictions[size] = model.scores(read_test_rows(columns))
    return FoldResult(selection.importances, selection.subsets, predictions, selection.seconds, train_seconds)


def predict_without_columns(training: Dataset, recipe: Recipe, n_rows: int) -> np.ndarray:
    """The same prediction for every row: the shares of the classes, the mean response, or a risk of 0."""
    target = training.target
    weights = recipe.row_weights(target, training.weights)
    if target.task == "classification":
        totals = np.bincount(target.values, weights, target.n_classes)
        return np.tile(totals / totals.sum(), (n_rows, 1))
    if target.task == "regression":
        return np.full(n_rows, np.average(target.values, weights=weights))
    return np.zeros(n_rows)
