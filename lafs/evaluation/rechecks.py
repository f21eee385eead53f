"""Second opinions on a chosen set: its score without a suspect column, and its score forward in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..config.run import RunConfig
from ..data.column_types import column_type_of
from ..data.dataset import Dataset
from ..data.time_columns import as_times, find_time_behind
from ..errors import InputError, format_names
from ..validation.findings import FOLLOWS_TIME, Finding
from .candidates import mean_score
from .chance import beats_chance
from .cross_validation import CrossValidation
from .metrics import Metric
from .recipe import contestants
from .results import Fold
from .splits import make_folds, split_units
from .verdict import format_score

MIN_SHARE_OF_LEAD = 0.25  # over chance, that is lost without a dominant feature
MIN_RATIO_TO_NEXT = 2  # of its drop loss, to that of any other feature
RACE_FORWARD_FOLDS = 3  # However many there are, they train on half of the rows on average.


@dataclass(frozen=True)
class Recheck:
    """The chosen method, to be cross-validated once more."""

    suspects: list[str]  # the features that give cause for it
    folds: list[Fold]
    without: list[str]  # the columns that it may not select
    time_column: str | None = None  # by which its folds run forward
    is_leak: bool = False


@dataclass(frozen=True)
class RecheckOutcome:
    sentence: str
    finding: Finding | None = None  # where the score does not hold


def plan_rechecks(
    config: RunConfig,
    dataset: Dataset,
    cross_validation: CrossValidation,
    features: list[str],
    leaks: set[str],
    drop_losses: dict[str, float],
) -> list[Recheck]:
    """The rechecks that the features call for. The user vouches for the columns in `keep`."""
    comparison = cross_validation.comparison
    if not comparison.beats_chance:
        return []
    folds = [fold for fold in cross_validation.folds if fold.repeat == cross_validation.folds[0].repeat]
    leaks = leaks - set(config.keep)
    forward = plan_forward(
        dataset, features, min(config.folds, RACE_FORWARD_FOLDS) if contestants(config) else config.folds
    )
    rechecks = [forward] if forward else []
    if selected_leaks := [name for name in features if name in leaks]:
        return [Recheck(selected_leaks, folds, sorted(leaks), is_leak=True), *rechecks]

    metric = comparison.deciding_metric
    lead = metric.sign * (comparison.chosen.means[metric.name] - comparison.chance)
    dominant = find_dominant(drop_losses, lead)
    if dominant is None or dominant in config.keep or (forward and dominant in forward.suspects):
        return rechecks
    return [Recheck([dominant], folds, [dominant]), *rechecks]


def find_dominant(drop_losses: dict[str, float], lead: float) -> str | None:
    """The feature without which much of the `lead` over chance is lost, and far more than without another.

    >>> find_dominant({"a": 0.15, "b": 0.02}, lead=0.4), find_dominant({"a": 0.15, "b": 0.1}, lead=0.4)
    ('a', None)
    """
    next_loss, top_loss = sorted([0, 0, *drop_losses.values()])[-2:]
    if top_loss <= max(MIN_SHARE_OF_LEAD * lead, MIN_RATIO_TO_NEXT * next_loss):
        return None
    return max(drop_losses, key=drop_losses.__getitem__)


def plan_forward(dataset: Dataset, features: list[str], n_folds: int) -> Recheck | None:
    """Run the folds forward in time, if they were shuffled although a feature follows time."""
    found = None if dataset.order is not None else find_time_behind(dataset, features)
    if found is None:
        return None
    time_column, followers = found
    known = np.flatnonzero(dataset.features[time_column].notna())
    order = as_times(dataset.features[time_column].iloc[known])
    timed = replace(replace(dataset, features=dataset.features[[]]).take(known), order=order)
    try:
        folds = make_folds(timed, min(n_folds, len(np.unique(order)) - 1), repeats=1, seed=0)
    except InputError:  # The file is sorted by its label, or has too few times.
        return None
    return Recheck(
        followers, [Fold(0, known[fold.train], known[fold.test]) for fold in folds], [], time_column
    )


def describe_recheck(
    recheck: Recheck, dataset: Dataset, predictions: Sequence[np.ndarray], metric: Metric
) -> RecheckOutcome:
    """What the verdict says, given the predictions for each of the recheck's folds."""
    mean = mean_score(dataset, recheck.folds, predictions, metric)
    scored = f"{metric.label} is {format_score(mean, metric.name)}"
    names = format_names(recheck.suspects)
    is_one = len(recheck.suspects) == 1
    if recheck.time_column is None:
        claim = (
            "may be a leak, known only after the outcome" if recheck.is_leak else "gives much of the score"
        )
        check = "" if recheck.is_leak else " Check that it is known at prediction time."
        return RecheckOutcome(
            f"{names} {claim}. Selected without {'it' if is_one else 'them'}, {scored}.{check}"
        )

    time = dataset.features[recheck.time_column]
    units = split_units(dataset, len(recheck.folds))
    holds = beats_chance(dataset.target, recheck.folds, [predictions], units, as_times(time))
    noun = "time" if column_type_of(time) == "date" else "the order of the rows"
    sentence = (
        f"{names} follow{'s' * is_one} {noun}, and the folds were shuffled. Forward in time, by "
        f"{recheck.time_column!r}, {scored}{'' if holds else ', which does not beat chance'}. If the model "
        f"is to predict later rows, set order_by to {recheck.time_column!r}."
    )
    if time.hasnans:
        sentence += f" That score leaves out the {time.isna().sum():,} rows with no {recheck.time_column!r}."
    finding = None if holds else Finding(FOLLOWS_TIME, "warning", sentence, tuple(recheck.suspects))
    return RecheckOutcome(sentence, finding)
