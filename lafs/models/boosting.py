"""The default model: regularised boosted trees, counted and calibrated on inner folds."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.target import Target
from ..errors import InputError
from .calibration import calibrate
from .categories import encode_categories
from .encoding import Encoding
from .inner_folds import InnerFolds, Split
from .libraries import GROWERS, Grower, Rows, bin_edges
from .linear_start import MAX_RIDGE_SIZE, Start, fit_linear_start
from .losses import Loss
from .objectives import Objective, make_objective
from .scorers import BoostedScorer
from .tree_params import TreeParams
from .tree_settings import TreeSettings

ROUNDS_PER_CHECK = 5
MIN_ROUNDS = 10
MAX_ROUNDS = 2000
PATIENCE = 3  # checks without progress
MIN_PROGRESS = 0.001  # as a share of the loss
TRIAL_ROWS = 60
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
    objective, own_params = make_objective(params.library, params.native, Loss(target, weights))
    loss = objective.loss
    has_usual_loss = objective.row_losses is None
    category_counts = encoding.category_counts
    categories, all_rows = encode_categories(matrix, category_counts, loss, folds)
    settings = TreeSettings.of(loss, all_rows.shape[1], objective.min_leaf_rows)
    splits = folds.splits(settings.folds, single_split or settings.single_split)
    encoded = [_encode_for_split(matrix, category_counts, loss, folds, split) for split in splits]
    edges = bin_edges(all_rows, params.bins or settings.bins)
    signs = params.monotone_signs(encoding, all_rows.shape[1])
    grower_type = GROWERS[params.library]
    native: dict[str, Any] = grower_type.defaults(settings, loss, folds.seed, threads) | own_params
    if signs.any():
        native["monotone_constraints"] = tuple(signs.tolist())

    is_plain = not has_usual_loss or params.trees is not None
    if is_plain or min(all_rows.shape) > MAX_RIDGE_SIZE:
        level = np.zeros(loss.outputs) if params.is_forest else objective.start
        starts = [replace(Start.constant(loss), intercept=level)] * len(splits)
    else:
        starts = fit_linear_start(all_rows, encoded, splits, loss, folds.units, is_free=signs == 0)

    def rows(matrix: np.ndarray, start: Start, positions: Any) -> Rows:
        part = matrix[positions]
        return Rows(part, loss.take(positions), start.margins(part), objective.derivatives)

    growers = [
        grower_type(native, edges, rows(values, start, split.train), rows(values, start, split.validation))
        for values, start, split in zip(encoded, starts, splits, strict=True)
    ]
    validation = np.concatenate([split.validation for split in splits])
    held_out = loss.take(validation)
    stopped = _grow(growers, objective, held_out, params.trees)
    start = replace(starts[0], coefficients=np.mean([start.coefficients for start in starts], axis=0))
    if is_plain or folds.order is not None:
        growers = [grower_type(native, edges, rows(all_rows, start, slice(None)), None)]
        growers[0].grow(stopped.rounds)

    share = 1 / stopped.rounds if params.is_forest else 1.0  # A forest's margins are summed over its trees.
    if has_usual_loss:
        slope, shift = calibrate(share * stopped.margins, held_out, folds.units[validation], MAX_SLOPE)
    else:
        slope, shift = 1.0, objective.shift(held_out, share * stopped.margins)
    link = objective.link
    intercept = link.slope * (slope * start.intercept + shift) + link.intercept
    link = replace(link, slope=link.slope * slope * share, intercept=intercept)
    boosters = [grower.booster(stopped.rounds) for grower in growers]
    return BoostedScorer(params.library, boosters, categories, start.scaler, start.coefficients, link)


def try_params(params: TreeParams, target: Target) -> None:
    """Raise InputError unless the parameters suit the target, and one tree can be fitted with them."""
    make_objective(params.library, params.native, Loss(target, np.ones(len(target))))
    # Spread over the target's range, so that these rows vary if the table does.
    rows = np.argsort(target.values)[np.linspace(0, len(target) - 1, TRIAL_ROWS).astype(int)]
    trial = Dataset(pd.DataFrame({"x": np.arange(TRIAL_ROWS)}), target.take(rows), "y")
    encoding = Encoding.learn(trial.features)
    arguments = (encoding.encode(trial.features), encoding, trial.target, np.ones(TRIAL_ROWS))
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fit_boosted(*arguments, InnerFolds.of(trial, 0), replace(params, trees=1, monotone={}), 1, True)
    except Exception as error:  # The libraries raise their own errors, and Python's for a wrong type.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{params.library} refuses model_params: {cause}") from None
    for warning in caught:
        if "are not used" in str(warning.message):
            unused = str(warning.message).partition("Parameters:")[2].strip()
            raise InputError(f"xgboost ignores some of model_params: {unused} Leave them out.")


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


def _grow(growers: list[Grower], objective: Objective, held_out: Loss, trees: int | None) -> _Stopped:
    """Grow the boosters in step, to the given number of trees or else to the lowest pooled loss."""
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
        margins = np.concatenate([grower.validation_margins() for grower in growers])
        value = objective.value(held_out, margins)
        if value < best_loss or not best.rounds:
            best = _Stopped(rounds, margins)
            best_loss = value
        stale_checks += 1
        if value + MIN_PROGRESS * abs(value) < progress_loss:
            progress_loss = value
            stale_checks = 0
    return best
