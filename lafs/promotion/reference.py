"""The two versions before the gate, and the choice of what the challenger is compared with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..config.promotion import PromotionSettings
from ..data.dataset import Dataset
from ..data.values import as_text
from ..evaluation.metrics import has_prediction
from ..evaluation.results import Fold
from ..models.predictor import ModelInputError, Predictor
from ..validation.findings import Finding, leaking_columns
from .bootstrap import BootstrapResult, CandidatePredictions, Sample
from .known_rows import KnownRows
from .rows import TrainingRows
from .table_summary import TableSummary
from .version import VersionRecord, row_roles

_MIN_UNITS = 20  # A bootstrap over fewer groups means little.
_MIN_OUTCOMES = 10  # events, or rows outside the largest class
_MIN_SHARED_CLASSES = 2
_MAX_SMALLER_SHARE = 0.9  # of the champion's number of features
_MAX_KNOWN_UNSEEN_SHARE = 0.5

# The out-of-fold predictions of a version's recipe on the given folds, or else on the challenger's.
# None if the recipe fails.
Refit = Callable[[VersionRecord, list[Fold] | None], np.ndarray | None]


@dataclass(frozen=True)
class Challenger:
    """The version that was just trained."""

    version: int
    record: VersionRecord
    candidates: CandidatePredictions
    findings: list[Finding]  # about its table and its features

    @property
    def leaks(self) -> set[str]:
        """The columns with a leak warning."""
        return leaking_columns(self.findings)


@dataclass(frozen=True)
class EarlierChampion:
    """A version from which only the gate's own promotions have led to the champion."""

    version: int
    record: VersionRecord
    summary: TableSummary


@dataclass(frozen=True)
class Champion:
    """The version in production."""

    version: int
    record: VersionRecord
    predictor: Predictor
    rows: TrainingRows
    summary: TableSummary
    earlier: EarlierChampion | None = None


@dataclass(frozen=True)
class Reference:
    """What the challenger is compared with, and on which rows."""

    kind: Literal["unseen rows", "recipe", "features", "chance"]  # stored as `Decision.comparison`
    rows: np.ndarray  # (n,) mask
    predictions: np.ndarray | None = None  # None if only chance is left to compare with
    must_be_better: bool = False  # whether the champion stays unless the challenger is clearly better


@dataclass(frozen=True)
class PairedComparison:
    """The two versions on the new table."""

    dataset: Dataset  # the table that the challenger was trained on
    sample: Sample
    challenger: Challenger
    champion: Champion | None
    champion_predictions: np.ndarray | None  # None if its model cannot score this table
    unseen: np.ndarray  # (n,) True for the rows that the champion was not trained on
    known_rows: KnownRows | None
    scorable: np.ndarray  # (n,) False for the rows of rare classes
    reference: Reference
    bootstrap: BootstrapResult  # the challenger against the reference

    @property
    def tested(self) -> np.ndarray:
        """(n,) True for the rows on which the challenger can be scored."""
        return self.challenger.candidates.tested & self.scorable


def predict_with_champion(dataset: Dataset, champion: Champion | None) -> np.ndarray | None:
    """The champion's predictions, with the table's classes. None if its model does not fit the table."""
    if champion is None or not has_same_target(champion.predictor, dataset):
        return None
    try:
        values = champion.predictor.scores(dataset.features)
    except ModelInputError:
        return None
    return values @ _class_matches(champion.predictor, dataset) if champion.predictor.classes else values


def find_unseen_rows(
    dataset: Dataset, challenger: Challenger, champion: Champion, known_rows: KnownRows | None
) -> np.ndarray:
    """(n,) True for the rows that the champion never saw. None are, if its own rows pass for new."""
    unseen = champion.rows.unseen(dataset, row_roles(challenger.record.config))
    if known_rows is not None and unseen[known_rows.current].mean() > _MAX_KNOWN_UNSEEN_SHARE:
        return np.zeros_like(unseen)
    return unseen


def needs_clear_gain(challenger: VersionRecord, champion: VersionRecord, settings: PromotionSettings) -> bool:
    """Whether the champion's features stay unless the challenger's are clearly better."""
    features = set(champion.features)
    if features == set(challenger.features):
        return False
    if settings.prefer_champion:
        return True
    if len(challenger.features) <= _MAX_SMALLER_SHARE * len(features):
        return False
    # Today's config may rule the champion's features out.
    config = challenger.config
    kept = {name.casefold() for name in config.get("keep", [])}
    return (
        kept <= {name.casefold() for name in features}
        and len(features) <= (settings.max_k or len(features))
        and config.get("choose_k") in (None, champion.k)
        and config.get("choose_method") in (None, champion.method)
        and challenger.method not in config.get("feature_sets", {})
    )


def choose_reference(
    sample: Sample,
    challenger: Challenger,
    champion: Champion,
    predictions: np.ndarray | None,
    tested: np.ndarray,
    unseen: np.ndarray,
    settings: PromotionSettings,
    refit: Refit,
) -> Reference:
    """The champion on rows that it never saw or, if those are few, its refitted recipe, or else chance."""
    must_be_better = False
    if predictions is not None:
        must_be_better = needs_clear_gain(challenger.record, champion.record, settings)
        new_rows = tested & unseen
        if can_bootstrap(sample, new_rows) and new_rows.sum() >= settings.min_unseen_rows:
            return Reference("unseen rows", new_rows, predictions, must_be_better)

    refitted = refit(champion.record, None)
    reference = Reference("chance", tested)
    if refitted is not None:
        reference = Reference("recipe", tested & has_prediction(refitted), refitted, must_be_better)
    # The recipe may select better columns today than the champion has. Its own were chosen on these rows,
    # which flatters them, so their score counts only where it is the lower of the two.
    if must_be_better and (forced := refit(champion.record.with_features_forced(), None)) is not None:
        rows = reference.rows & has_prediction(forced)
        metric = challenger.candidates.metric
        scorers = [sample.scorer(metric, each, rows) for each in (forced, refitted) if each is not None]
        if np.argmin(metric.sign * sample.score(scorers)) == 0:
            return Reference("features", rows, forced, must_be_better)
    return reference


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
