"""Drop-column importance, which the results call the drop loss: the score that is lost without a feature.

All rows took part in choosing the final features, so no row may judge that set. Each fold's own subset is
refitted without a feature instead, and scored on the fold's test rows. A fold that did not select the feature
loses nothing. Where the refits would be slow, one model first shows which features matter enough to get them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from ..data.dataset import Dataset
from ..data.target import Target
from ..evaluation.fold import predict_without_columns
from ..evaluation.metrics import Metric, scorer
from ..evaluation.recency import with_recency
from ..evaluation.recipe import Recipe, train_model
from ..evaluation.results import Fold

MAX_FULL_REFIT_CELLS = 60_000  # training rows times columns; with more, trees are grown on one inner split
MAX_REFIT_CELLS = 1_500_000  # training rows times columns times refits, within the next two limits on rows
MIN_TRAINING_ROWS = 10_000
MAX_TRAINING_ROWS = 50_000
MIN_ROWS_OF_RAREST_OUTCOME = 1000  # A sample of the training rows is large enough to hold so many.
JACKKNIFE_BLOCKS = 20
VARIANCE_FACTOR = 1.5  # The folds share training rows, so their errors are not independent.


@dataclass(frozen=True)
class Refits:
    """One fold's predictions for its test rows."""

    full: np.ndarray  # of the fold's whole subset
    reduced: np.ndarray  # with one more axis in front, for the columns that were removed


@dataclass(frozen=True)
class DropLoss:
    """A loss in the metric's own unit, with its 95% interval. It is positive if the feature helps."""

    mean: float
    low: float
    high: float


def refit_without(dataset: Dataset, fold: Fold, recipe: Recipe, removals: list[list[str]]) -> Refits:
    """Train on the recipe's columns, and again without each list of columns in `removals`."""
    dataset = replace(dataset, features=dataset.features[recipe.columns])
    cells_per_row = len(dataset.names) * (1 + len(removals))
    training = dataset.take(_sample_rows(dataset.target, fold.train, cells_per_row, recipe.seed))
    training = with_recency(training, fold.half_life)
    tested = dataset.features.iloc[fold.test]
    quick = len(training) * len(dataset.names) > MAX_FULL_REFIT_CELLS

    def predict(removed: list[str]) -> np.ndarray:
        columns = np.flatnonzero(~tested.columns.isin(removed))
        if not len(columns):
            return predict_without_columns(training, recipe, len(tested))
        return train_model(training, recipe, columns, quick=quick).scores(tested)

    return Refits(predict([]), np.array([predict(removed) for removed in removals]))


def predict_shuffled(dataset: Dataset, fold: Fold, recipe: Recipe, features: list[str]) -> Refits:
    """Train one quick model on the recipe's columns, and predict with each of `features` shuffled in turn."""
    dataset = replace(dataset, features=dataset.features[recipe.columns])
    training = dataset.take(_sample_rows(dataset.target, fold.train, len(dataset.names), recipe.seed))
    training = with_recency(training, fold.half_life)
    model = train_model(training, recipe, np.arange(len(dataset.names)), quick=True)
    tested = dataset.features.iloc[fold.test]
    order = np.random.default_rng(recipe.seed).permutation(len(tested))

    def predict(name: str) -> np.ndarray:
        shuffled = tested.copy(deep=False)
        shuffled[name] = tested[name].array.take(order)
        return model.scores(shuffled)

    return Refits(model.scores(tested), np.array([predict(name) for name in features]))


def estimate_drop_losses(
    dataset: Dataset,
    metric: Metric,
    features: list[str],
    folds: list[Fold],
    refits: list[Refits | None],
    removed: list[list[str]],
) -> dict[str, DropLoss]:
    """Each feature's loss. In each fold, `removed` names the feature behind each of the reduced predictions.

    A fold without refits selected none of the features. The result is empty if fewer than two folds have a
    score.
    """
    position = {name: index for index, name in enumerate(features)}
    losses = np.zeros((len(folds), len(features)))
    variances = np.zeros_like(losses)
    for index, (fold, predictions, names) in enumerate(zip(folds, refits, removed, strict=True)):
        if predictions is not None:
            fold_losses, fold_variances = _score_fold(dataset, metric, fold, predictions)
            columns = [position[name] for name in names]
            losses[index, columns] = fold_losses
            variances[index, columns] = fold_variances

    estimates = {}
    for name, by_fold, variance_by_fold in zip(features, losses.T, variances.T, strict=True):
        is_scored = np.isfinite(by_fold)
        if is_scored.sum() >= 2:
            estimates[name] = _interval(by_fold[is_scored], variance_by_fold[is_scored])
    return estimates


def _interval(losses: np.ndarray, variances: np.ndarray) -> DropLoss:
    """The test rows give the steadier variance, and the spread between folds includes that of training."""
    variance = max(variances.mean(), losses.var(ddof=1)) / len(losses)
    half_width = float(stats.norm.ppf(0.975) * np.sqrt(VARIANCE_FACTOR * variance))
    mean = float(losses.mean())
    return DropLoss(mean, mean - half_width, mean + half_width)


def _score_fold(
    dataset: Dataset, metric: Metric, fold: Fold, refits: Refits
) -> tuple[np.ndarray, np.ndarray]:
    """The loss of each reduced model, and its variance by the delete-a-block jackknife."""
    target = dataset.target.take(fold.test)
    units = np.arange(len(fold.test))
    if dataset.groups is not None:
        units = np.unique(dataset.groups[fold.test], return_inverse=True)[1]
    n_blocks = min(JACKKNIFE_BLOCKS, units.max() + 1)
    weights = np.ones((1 + n_blocks, len(units)))  # all rows, then all but each block
    weights[1 + units % n_blocks, np.arange(len(units))] = 0
    if dataset.weights is not None:
        weights *= dataset.weights[fold.test]

    full = scorer(metric, target, refits.full)(weights)
    reduced = np.array([scorer(metric, target, predictions)(weights) for predictions in refits.reduced])
    losses = metric.sign * (full - reduced)
    without_block = np.ma.masked_invalid(losses[:, 1:])
    return losses[:, 0], (n_blocks - 1) * np.ma.filled(without_block.var(axis=1), 0)


def _sample_rows(target: Target, rows: np.ndarray, cells_per_row: int, seed: int) -> np.ndarray:
    """Of many training rows, a sample. The work for each row grows with the square of the features."""
    n_rarest = len(rows)
    if target.event is not None:
        n_rarest = int(target.event[rows].sum())
    elif target.classes is not None:
        n_rarest = np.unique(target.values[rows], return_counts=True)[1].min()
    affordable = int(np.clip(MAX_REFIT_CELLS // cells_per_row, MIN_TRAINING_ROWS, MAX_TRAINING_ROWS))
    size = max(affordable, len(rows) * MIN_ROWS_OF_RAREST_OUTCOME // max(n_rarest, 1))
    if size >= len(rows):
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
