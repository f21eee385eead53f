"""The probe: a small boosted model with fixed settings, for quick questions about a table's rows."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset
from ..data.responses import Cox
from ..data.target import Target
from ..models.encoding import Encoding

N_FOLDS = 3
_MAX_ROWS = 5000
_MAX_TREES = 300  # A round has a tree for each class, so many classes get fewer rounds.
_MIN_ROUNDS = 20
_MAX_ROUNDS = 60
_MIN_PROBABILITY = 0.001  # so that no single row decides a mean loss
_MIN_EXPOSURE = 0.001
_PARAMS = {
    "num_leaves": 8,
    "min_data_in_leaf": 20,
    "lambda_l2": 5,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class ProbeRows:
    """n rows as the probe takes them. A survival time is its exposure: the baseline hazard up to it."""

    matrix: np.ndarray  # (n, d), which `of` sorts by name
    categorical: list[int]  # the columns that hold codes
    target: Target
    weights: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset, names: list[str]) -> "ProbeRows":
        encoding = Encoding.learn(dataset.features[names])
        weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        target = with_exposures(dataset.target, dataset.target)
        return cls(encoding.encode(dataset.features), list(encoding.category_counts), target, weights)

    def take(self, rows: np.ndarray) -> "ProbeRows":
        return ProbeRows(self.matrix[rows], self.categorical, self.target.take(rows), self.weights[rows])

    def columns(self, positions: list[int]) -> "ProbeRows":
        categorical = [at for at, position in enumerate(positions) if position in self.categorical]
        return replace(self, matrix=self.matrix[:, positions], categorical=categorical)


def probe_sample(dataset: Dataset, positions: np.ndarray | None = None) -> Dataset:
    """As many of the rows at these positions as a probe needs, in their order."""
    shuffled = np.random.default_rng(0).permutation(
        np.arange(len(dataset)) if positions is None else positions
    )
    return dataset.take(np.sort(shuffled[:_MAX_ROWS]))


def with_exposures(target: Target, baseline: Target) -> Target:
    """The target with each survival time replaced by the cumulative hazard of the `baseline` rows."""
    if target.event is None:
        return target
    by_time = np.argsort(baseline.values)
    hazards = Cox(baseline, np.ones(len(baseline))).expected_events(np.zeros(len(baseline)))
    exposures = np.interp(target.values, baseline.values[by_time], hazards[by_time])
    return replace(target, values=np.maximum(exposures, _MIN_EXPOSURE))


def fit_and_predict(training: ProbeRows, matrix: np.ndarray) -> np.ndarray:
    """(m, C) probabilities, or (m,) responses or relative hazards, for the rows of `matrix`."""
    import lightgbm

    target, weights = training.target, training.weights
    constant = predict_constant(training, len(matrix))
    if np.count_nonzero(weights) < 2 * _PARAMS["min_data_in_leaf"] or not constant.any():
        return constant
    labels, offset, scale, n_outputs = target.values, 0.0, 1.0, 1
    if target.event is not None:  # Events per exposure, weighted by it, have the likelihood of a hazard.
        objective, labels, weights = "poisson", target.event / target.values, weights * target.values
    elif target.classes is None:
        objective, offset, scale = "l2", constant[0], np.std(labels) or 1
    elif target.n_classes == 2:
        objective = "binary"
    else:
        objective, n_outputs = "multiclass", target.n_classes
    rounds = int(np.clip(_MAX_TREES // n_outputs, _MIN_ROUNDS, _MAX_ROUNDS))
    params = _PARAMS | {"objective": objective, "num_class": n_outputs, "learning_rate": 6 / rounds}
    rows = lightgbm.Dataset(
        training.matrix,
        (labels - offset) / scale,
        weight=weights / weights.mean(),
        categorical_feature=training.categorical,
    )
    predicted = offset + scale * np.asarray(
        lightgbm.train(params, rows, rounds).predict(matrix, num_threads=1)
    )
    return np.column_stack([1 - predicted, predicted]) if objective == "binary" else predicted


def predict_constant(training: ProbeRows, n_rows: int) -> np.ndarray:
    """What a model with no columns predicts."""
    target, weights = training.target, training.weights
    total = weights.sum() or 1
    if target.classes is not None:
        return np.tile(np.bincount(target.values, weights, target.n_classes) / total, (n_rows, 1))
    if target.event is not None:
        return np.full(n_rows, weights @ target.event / (weights @ target.values or 1))
    return np.full(n_rows, weights @ target.values / total)


def random_folds(dataset: Dataset) -> np.ndarray:
    """(n,) each row's fold. A group stays in one."""
    groups = dataset.groups_to_separate()
    units = np.arange(len(dataset)) if groups is None else groups
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % N_FOLDS


def cross_predict(
    training: ProbeRows, training_folds: np.ndarray, matrix: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Predict each row of `matrix` by a probe that was trained without the rows of its fold."""
    predictions = predict_constant(training, len(matrix))
    for fold in np.unique(folds):
        others = training.take(np.flatnonzero(training_folds != fold))
        predictions[folds == fold] = fit_and_predict(others, matrix[folds == fold])
    return predictions


def row_losses(target: Target, predictions: np.ndarray) -> np.ndarray:
    """(n,) log losses, squared errors or, for exposures, Poisson deviances."""
    if target.classes is not None:
        return -np.log(np.maximum(predictions[np.arange(len(target)), target.values], _MIN_PROBABILITY))
    if target.event is None:
        return (target.values - predictions) ** 2
    expected = np.maximum(predictions * target.values, _MIN_PROBABILITY)
    return expected - target.event * (1 + np.log(expected))
