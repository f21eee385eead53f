"""Cross-validation folds: stratified, grouped, or forward in time."""

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.duplicates import duplicate_groups
from ..data.spans import format_span
from ..data.target import Target
from ..data.time_order import forward_split
from ..errors import InputError
from .results import Fold

_MAX_GREEDY_UNITS = 2000  # So many of the largest are placed one by one, and the rest in bulk.
_MAX_SIZE_JITTER = 1.9  # Below 2, so that a unit of several rows stays ahead of every single row.
_MIN_PANEL_UNITS = 20
_MAX_RESPONSE_BANDS = 10
_MIN_BAND_ROWS_PER_FOLD = 4


def make_folds(dataset: Dataset, folds: int, repeats: int, seed: int) -> list[Fold]:
    """`folds` splits for each repeat. Time has one order, so a time-ordered table is split only once."""
    if folds < 2 or repeats < 1:
        raise InputError(f"Use at least 2 folds and 1 repeat, not {folds} and {repeats}.")
    if len(dataset) < 2 * folds:
        raise InputError(f"{len(dataset)} rows are too few for {folds} folds. Add rows or use fewer folds.")
    if dataset.order is None:
        splits = _shuffled_folds(dataset, folds, repeats, seed)
    else:
        splits = _forward_folds(dataset, folds)
    for number, split in enumerate(splits, start=1):
        problem = _target_problem(dataset.target.take(split.train))
        if problem:
            raise InputError(
                f"The training rows of fold {number} have {problem}. "
                "Add rows with other outcomes, or change the folds, groups or time order."
            )
    return splits


def split_units(dataset: Dataset, folds: int) -> np.ndarray:
    """(n,) codes 0, 1, ... shared by rows that are not independent: a group, or else copies of a row."""
    if dataset.groups is not None:
        codes = pd.factorize(dataset.groups, use_na_sentinel=False)[0]
        # A few long series cannot be resampled whole.
        return np.arange(len(codes)) if dataset.is_panel and codes.max() + 1 < _MIN_PANEL_UNITS else codes
    return duplicate_groups(dataset.features, max_size=len(dataset) // folds)


def _shuffled_folds(dataset: Dataset, folds: int, repeats: int, seed: int) -> list[Fold]:
    units = split_units(dataset, folds)
    n_units = units.max() + 1
    if n_units < folds:
        raise InputError(
            f"{folds} folds need {folds} groups, and there are {n_units}. Use fewer folds, or --group none."
        )
    strata = _strata(dataset.target, folds)
    rng = np.random.default_rng(seed)
    splits = []
    for repeat in range(repeats):
        fold_of_row = _assign_units(units, strata, folds, rng)[units]
        for fold in range(folds):
            is_test = fold_of_row == fold
            splits.append(Fold(repeat, np.flatnonzero(~is_test), np.flatnonzero(is_test)))
    return splits


def _strata(target: Target, folds: int) -> np.ndarray:
    """(n,) codes to spread evenly: the class, the event flag, or a band of the response."""
    labels = target.values if target.event is None else target.event
    if target.task == "regression":
        bands = int(np.clip(len(target) // (_MIN_BAND_ROWS_PER_FOLD * folds), 1, _MAX_RESPONSE_BANDS))
        return quantile_bins(labels, bands)
    return np.unique(labels, return_inverse=True)[1]


def quantile_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    """(n,) codes from 0 of bins of about equal size. Equal values share a bin, so there may be fewer."""
    edges = np.quantile(values, np.arange(1, n_bins) / n_bins)
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


def _assign_units(units: np.ndarray, strata: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each unit's fold. scikit-learn's StratifiedGroupKFold has the same aim, but loops over every unit."""
    sizes = np.bincount(units)
    stratum_sizes = np.bincount(strata)
    starts = np.cumsum(sizes) - sizes
    strata_by_unit = strata[np.argsort(units, kind="stable")]
    # Large units go first. The jitter makes repeats differ even when no two sizes are equal.
    queue = np.argsort(-sizes * rng.uniform(1, _MAX_SIZE_JITTER, len(sizes)), kind="stable")
    n_large = min(int((sizes > 1).sum()), _MAX_GREEDY_UNITS)
    fold_of_unit = np.empty(len(sizes), dtype=int)
    load = np.zeros((folds, len(stratum_sizes)))  # the rows of each stratum in each fold
    for unit in queue[:n_large]:
        unit_strata = strata_by_unit[starts[unit] : starts[unit] + sizes[unit]]
        counts = np.bincount(unit_strata, minlength=len(stratum_sizes))
        # Take the fold with the least of this unit's strata, and among equals the smallest.
        imbalance = load @ (counts / stratum_sizes**2)
        fold_of_unit[unit] = np.lexsort((load.sum(axis=1), imbalance))[0]
        load[fold_of_unit[unit]] += counts
    small = queue[n_large:]
    small_strata = strata_by_unit[starts[small]]
    for stratum in np.unique(small_strata):
        members = small[small_strata == stratum]
        emptiest = np.argsort(load.sum(axis=1), kind="stable")
        # A fold offers one place at each level above its load, and the lowest places are taken.
        levels = load[emptiest, stratum, None] + np.arange(len(members)) * sizes[members].mean()
        places = np.argsort(levels, axis=None, kind="stable")[: len(members)]
        fold_of_unit[members] = emptiest[places // len(members)]
        np.add.at(load[:, stratum], fold_of_unit[members], sizes[members])
    return fold_of_unit


def _forward_folds(dataset: Dataset, folds: int) -> list[Fold]:
    """Cut time into folds + 1 periods. Each but the first is tested after training on those before it.

    The first period is longer by the gap, which it loses to the second.
    """
    order, gap = dataset.order, dataset.gap
    assert order is not None
    times, counts = np.unique(order, return_counts=True)
    rows_before = np.cumsum(counts) - counts
    training_rows = rows_before[times.searchsorted(times - gap)]  # for a period that starts at each time
    earliest_cut = int(np.count_nonzero(training_rows == 0))
    if len(times) - earliest_cut < folds:
        if len(times) > folds:
            raise InputError(
                f"The table covers {format_span(np.ptp(order), dataset.order_is_duration)}, which is too "
                f"short for {folds} folds after a gap of {format_span(gap, dataset.order_is_duration)}. "
                "Add earlier rows, or lower --folds, --gap or --label-delay."
            )
        raise InputError(
            f"{folds} time-ordered folds need {folds + 1} different times, and there are {len(times)}. "
            "Use fewer folds or a finer time column."
        )
    cuts: list[int] = []  # the position in `times` at which each tested period starts
    for folds_left in range(folds, 0, -1):
        previous_size = rows_before - rows_before[cuts[-1]] if cuts else training_rows
        nearest_cut = np.abs(previous_size * folds_left - (len(order) - rows_before)).argmin()
        # Each later period needs a time of its own.
        cuts.append(
            int(np.clip(nearest_cut, cuts[-1] + 1 if cuts else earliest_cut, len(times) - folds_left))
        )
    period = np.searchsorted(times[cuts], order, side="right")
    splits = [
        Fold(0, *forward_split(order, period == fold + 1, gap, dataset.groups_to_separate(), fold))
        for fold in range(folds)
    ]
    if not all(len(split.train) for split in splits):
        raise InputError(
            "A period's earlier rows all belong to its tested groups, which leaves none to train on. "
            "Split by group or by time, not by both."
        )
    return splits


def _target_problem(target: Target) -> str | None:
    """Why no model can be trained on this target, or None if one can."""
    if target.event is not None:
        return None if target.event.any() else "no event"
    if np.all(target.values == target.values[0]):
        return "only one class" if target.task == "classification" else "only one value of the target"
    return None
