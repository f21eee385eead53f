"""The two versions before the gate, and the choice of what the challenger is compared with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..config.promotion import PromotionSettings
from ..data.dataset import Dataset
from ..data.values import as_text
from ..evaluation.metrics import has_prediction
from ..models.predictor import ModelInputError, Predictor
from .bootstrap import CandidatePredictions, Sample
from .rows import TrainingRows
from .version import VersionRecord, row_roles

_MIN_UNITS = 20  # A bootstrap over fewer groups means little.
_MIN_OUTCOMES = 10  # events, or rows outside the largest class
_MIN_SHARED_CLASSES = 2

# The out-of-fold predictions of a version's recipe on the challenger's folds, or None if the recipe fails.
Refit = Callable[[VersionRecord], np.ndarray | None]


@dataclass(frozen=True)
class Challenger:
    """The version that was just trained."""

    version: int
    record: VersionRecord
    candidates: CandidatePredictions
    leaks: set[str]  # the columns with a leak warning


@dataclass(frozen=True)
class Champion:
    """The version in production."""

    version: int
    record: VersionRecord
    predictor: Predictor
    rows: TrainingRows


@dataclass(frozen=True)
class ChampionPredictions:
    """The champion's own model on the new table."""

    values: np.ndarray  # one prediction for each row, with the classes in the table's order
    unseen: np.ndarray  # (n,) True for the rows that it was not trained on


@dataclass(frozen=True)
class Reference:
    """What the challenger is compared with, and on which rows."""

    kind: Literal["unseen rows", "recipe", "features", "chance"]  # stored as `Decision.comparison`
    rows: np.ndarray  # (n,) mask
    predictions: np.ndarray | None = None  # None if only chance is left to compare with
    is_preferred: bool = False  # whether the challenger must be clearly better


def predict_with_champion(
    dataset: Dataset, challenger: Challenger, champion: Champion | None
) -> ChampionPredictions | None:
    """The champion's predictions. None if there is no champion, or its model does not fit the table."""
    if champion is None or not has_same_target(champion.predictor, dataset):
        return None
    try:
        values = champion.predictor.scores(dataset.features)
    except ModelInputError:
        return None
    if champion.predictor.classes:
        values = values @ _class_matches(champion.predictor, dataset)
    return ChampionPredictions(values, champion.rows.unseen(dataset, row_roles(challenger.record.config)))


def choose_reference(
    dataset: Dataset,
    sample: Sample,
    challenger: Challenger,
    champion: Champion | None,
    predictions: ChampionPredictions | None,
    settings: PromotionSettings,
    refit: Refit,
) -> Reference:
    """The champion on rows that it never saw or, if those are few, its refitted recipe, or else chance."""
    tested = challenger.candidates.tested
    if champion is None or not has_same_target(champion.predictor, dataset):
        return Reference("chance", tested)

    is_preferred = False
    if predictions is not None:
        features_differ = set(champion.record.features) != set(challenger.record.features)
        is_preferred = settings.prefer_champion and features_differ
        new_rows = tested & predictions.unseen
        if can_bootstrap(sample, new_rows) and new_rows.sum() >= settings.min_unseen_rows:
            return Reference("unseen rows", new_rows, predictions.values, is_preferred)

    # The champion's recipe may well select the challenger's features, which says nothing about its own.
    refitted = refit(champion.record.with_features_forced() if is_preferred else champion.record)
    if refitted is None:
        return Reference("chance", tested)
    rows = tested & has_prediction(refitted)
    return Reference("features" if is_preferred else "recipe", rows, refitted, is_preferred)


def has_same_target(predictor: Predictor, dataset: Dataset) -> bool:
    """Whether the model has the table's task and, in classification, at least two of its classes."""
    if predictor.task != dataset.target.task:
        return False
    return not predictor.classes or _class_matches(predictor, dataset).sum() >= _MIN_SHARED_CLASSES


def can_bootstrap(sample: Sample, rows: np.ndarray) -> bool:
    """Whether the mask `rows` holds enough independent units, and enough variation in the target."""
    target = sample.target.take(rows)
    n_units = len(target) if sample.units is None else len(np.unique(sample.units[rows]))
    if n_units < _MIN_UNITS:
        return False
    if target.event is not None:
        return target.event.sum() >= _MIN_OUTCOMES
    largest_class = np.unique(target.values, return_counts=True)[1].max()
    return len(target) - largest_class >= _MIN_OUTCOMES


def _class_matches(predictor: Predictor, dataset: Dataset) -> np.ndarray:
    """(the model's classes, the table's classes), 1 where they are the same."""
    assert dataset.target.classes is not None
    model_labels = np.array([as_text(label) for label in predictor.classes])
    table_labels = np.array([as_text(label) for label in dataset.target.classes])
    return (model_labels[:, None] == table_labels).astype(float)
