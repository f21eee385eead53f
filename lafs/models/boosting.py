"""The default model: regularised boosted trees, counted and calibrated on inner folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.target import Target
from .bins import bin_edges
from .calibration import calibrate
from .categories import encode_categories
from .encoding import Encoding
from .inner_folds import InnerFolds, Split
from .libraries import GROWERS, Grower, Rows
from .linear_start import MAX_RIDGE_SIZE, Start, fit_linear_start
from .losses import Loss, standardised
from .paper import rescaled_response
from .scorers import BoostedScorer
from .transforms import Link
from .tree_params import TreeParams
from .tree_settings import TreeSettings

ROUNDS_PER_CHECK = 5
MIN_ROUNDS = 10
MAX_ROUNDS = 2000
PATIENCE = 3  # checks without progress
MIN_PROGRESS = 0.001  # as a share of the loss
MAX_SLOPE = 1.2  # The columns were chosen on these rows, so the inner folds are optimistic.


@dataclass(frozen=True)
class _Stopped:
    rounds: int
    margins: np.ndarray  # of the validation rows of all splits


def fit_boosted(
    matrix: np.ndarray,
    encoding: Encoding,
    target: Target,
    weights: np.ndarray,
    folds: InnerFolds,
    params: TreeParams,
    threads: int,
    single_split: bool = False,
) -> BoostedScorer:
    """Grow a booster on each inner split until their pooled loss stops falling, and average them.

    With a time order, a given number of trees or the user's own regression objective, the splits only make
    the choices, and one booster is then grown on all rows.
    """
    own_objective = target.task == "regression" and "objective" in params.native
    target, offset, scale = _rescaled(target) if own_objective else standardised(target)
    loss = Loss(target, weights)
    category_counts = encoding.category_counts
    categories, all_rows = encode_categories(matrix, category_counts, loss, folds)
    settings = TreeSettings.of(loss, all_rows.shape[1])
    splits = folds.splits(settings.folds, single_split or settings.single_split)
    encoded = [_encode_for_split(matrix, category_counts, loss, folds, split) for split in splits]
    edges = bin_edges(all_rows, params.bins or settings.bins)
    signs = params.monotone_signs(encoding, all_rows.shape[1])
    grower_type = GROWERS[params.library]
    native: dict[str, Any] = grower_type.defaults(settings, loss, folds.seed, threads) | params.native
    if signs.any():
        native["monotone_constraints"] = tuple(signs.tolist())

    is_plain = own_objective or params.trees is not None
    if is_plain or min(all_rows.shape) > MAX_RIDGE_SIZE:
        starts = [Start.constant(loss)] * len(splits)
    else:
        starts = fit_linear_start(all_rows, encoded, splits, loss, folds.units, is_free=signs == 0)

    def rows(matrix: np.ndarray, start: Start, positions: Any) -> Rows:
        part = matrix[positions]
        return Rows(part, loss.take(positions), None if own_objective else start.margins(part))

    growers = [
        grower_type(native, edges, rows(values, start, split.train), rows(values, start, split.validation))
        for values, start, split in zip(encoded, starts, splits, strict=True)
    ]
    validation = np.concatenate([split.validation for split in splits])
    held_out = None if own_objective else loss.take(validation)
    stopped = _grow(growers, held_out, params.trees)
    start = replace(starts[0], coefficients=np.mean([start.coefficients for start in starts], axis=0))
    if is_plain or folds.order is not None:
        growers = [grower_type(native, edges, rows(all_rows, start, slice(None)), None)]
        growers[0].grow(stopped.rounds)

    if held_out is None:
        link = Link(target.task, scale, np.array([offset]))
    else:
        slope, shift = calibrate(stopped.margins, held_out, folds.units[validation], MAX_SLOPE)
        link = Link(target.task, scale * slope, scale * (slope * start.intercept + shift) + offset)
    boosters = [grower.booster(stopped.rounds) for grower in growers]
    return BoostedScorer(
        params.library, boosters, categories, start.scaler, start.coefficients, link, own_objective
    )


def _rescaled(target: Target) -> tuple[Target, float, float]:
    """Like `standardised`, but only where float32 needs it, so that counts stay counts."""
    values, (offset, exponent) = rescaled_response(target.values)
    return replace(target, values=values), offset, float(np.ldexp(1.0, exponent))


def _encode_for_split(
    matrix: np.ndarray, category_counts: dict[int, int], loss: Loss, folds: InnerFolds, split: Split
) -> np.ndarray:
    """Return all rows, encoded with the labels of the split's training rows alone."""
    if not category_counts:
        return matrix
    rows = split.train
    tables, training = encode_categories(matrix[rows], category_counts, loss.take(rows), folds.take(rows))
    encoded = tables.transform(matrix)
    encoded[rows] = training
    return encoded


def _grow(growers: list[Grower], held_out: Loss | None, trees: int | None) -> _Stopped:
    """Grow the boosters in step, to the given number of trees or else to the lowest pooled loss.

    Without `held_out` the loss is the library's own metric.
    """
    best = _Stopped(0, np.empty(0))
    best_loss = np.inf
    progress_loss = np.inf
    stale_checks = 0
    rounds = 0
    while stale_checks < PATIENCE and rounds < (trees or MAX_ROUNDS):
        step = trees or (ROUNDS_PER_CHECK if rounds else MIN_ROUNDS)
        rounds += step
        for grower in growers:
            grower.grow(step)
        if held_out is None:
            margins = np.empty(0)
            value = sum(grower.validation_metric() for grower in growers)
        else:
            margins = np.concatenate([grower.validation_margins() for grower in growers])
            value = held_out.value(margins)
        if value < best_loss or not best.rounds:
            best = _Stopped(rounds, margins)
            best_loss = value
        stale_checks += 1
        if value + MIN_PROGRESS * abs(value) < progress_loss:
            progress_loss = value
            stale_checks = 0
    return best
