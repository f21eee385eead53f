"""The default model on more rows than this machine holds.

A sample gives the encoding, and a cluster grows the trees. With so many rows they need
neither a linear start nor calibration.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from .boosting import MAX_ROUNDS, PATIENCE, ROUNDS_PER_CHECK
from .categories import encode_categories
from .encoding import Encoding
from .fitting import oriented_params, positive_label
from .inner_folds import InnerFolds
from .libraries import XGBoostGrower
from .losses import Loss
from .objectives import make_objective
from .predictor import Predictor
from .scorers import BoostedScorer
from .spec import ModelSpec
from .tree_params import TreeParams
from .tree_settings import TreeSettings

BINS = 256
VALIDATION_PARTS = 8  # One of so many is held out.


class Block(NamedTuple):
    """Encoded rows."""

    matrix: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    margins: np.ndarray  # (n, outputs) that the trees start from
    is_train: np.ndarray  # while the number of trees is found
    is_validation: np.ndarray


@dataclass(frozen=True)
class Growth:
    """How to grow an XGBoost booster on blocks."""

    params: dict[str, Any]
    max_rounds: int
    patience: int | None  # in rounds. None for exactly `max_rounds`, on all rows.
    refits: bool  # whether to grow it again on all rows, once the number of trees is known


GrowBooster = Callable[[Iterable[Block], Growth], Any]


def can_stream(spec: ModelSpec, sample: Dataset) -> bool:
    """Whether it is XGBoost with the task's usual loss. Cox's needs all rows in one place."""
    if spec.model != "xgboost" or sample.target.task == "survival":
        return False
    params = TreeParams.parse(spec.model, spec.params)
    objective, _ = make_objective(spec.model, params.native, Loss(sample.target, np.ones(len(sample))))
    return objective.row_losses is None and not objective.native and objective.link.inverse == "identity"


def fit_streamed(
    spec: ModelSpec,
    sample: Dataset,
    parts: Iterable[Dataset],
    grow: GrowBooster,
    *,
    seed: int,
    positive: Any,
    threshold: float | None,
) -> Predictor:
    """Fit on all `parts`, which have the sample's columns. The `weights` of each are those to train with."""
    target = sample.target
    classes = [] if target.classes is None else target.classes.tolist()
    positive = positive_label(classes, positive, threshold)
    encoding = Encoding.learn(sample.features)
    params, class_factors = oriented_params(spec, encoding, target, positive)

    def weights_of(rows: Dataset) -> np.ndarray:
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        return weights if class_factors is None else weights * class_factors[rows.target.values]

    mean_weight = weights_of(sample).mean()
    objective, native = make_objective(
        spec.model, params.native, Loss(target, weights_of(sample) / mean_weight)
    )
    loss, link = objective.loss, objective.link
    matrix, folds = encoding.encode(sample.features), InnerFolds.of(sample, seed)
    categories, encoded = encode_categories(matrix, encoding.category_counts, loss, folds)
    # A category's mean must not hold the label of a row that it encodes, so each half uses the other's.
    halves = [np.flatnonzero(sample.lots % 2 != half) for half in (0, 1)]
    by_half = [
        encode_categories(matrix[rows], encoding.category_counts, loss.take(rows), folds.take(rows))[0]
        for rows in halves
    ]
    cut = _start_of_validation(sample)

    def blocks() -> Iterator[Block]:
        for part in parts:
            values, lots = encoding.encode(part.features), part.lots
            first, second = (tables.transform(values) for tables in by_half)
            labels = part.target.values if classes else (part.target.values - link.intercept) / link.slope
            if cut is None or part.order is None:
                is_validation = lots // 2 % VALIDATION_PARTS == 0
                is_train = ~is_validation
            else:
                is_train, is_validation = part.order < cut - sample.gap, part.order >= cut
            yield Block(
                np.where(lots[:, None] % 2, second, first).astype(np.float32),
                labels.astype(np.float32),
                (weights_of(part) / mean_weight).astype(np.float32),
                np.tile(loss.constant.astype(np.float32), (len(part), 1)),
                is_train,
                is_validation,
            )

    native = XGBoostGrower.defaults(TreeSettings.of(loss, encoded.shape[1]), loss, seed, 0) | native
    native |= {"max_bin": params.bins or BINS}
    if (signs := params.monotone_signs(encoding, encoded.shape[1])).any():
        native["monotone_constraints"] = tuple(signs.tolist())
    patience = None if params.trees else PATIENCE * ROUNDS_PER_CHECK
    booster = grow(blocks(), Growth(native, params.trees or MAX_ROUNDS, patience, refits=cut is not None))
    link = replace(link, intercept=link.slope * loss.constant + link.intercept)
    scorer = BoostedScorer("xgboost", [booster], categories, None, np.zeros((0, loss.outputs)), link)
    return Predictor(spec.name, scorer, encoding, target.task, classes, positive, threshold)


def _start_of_validation(sample: Dataset) -> float | None:
    """None if the rows have no order, or cover too little time to be split by it."""
    if sample.order is None:
        return None
    cut = float(np.quantile(sample.order, 1 - 1 / VALIDATION_PARTS, method="higher"))
    return cut if (sample.order < cut - sample.gap).any() else None
