"""What the gate knows of the version in production, and of those that led to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from ..data.dataset import Dataset
from ..data.values import as_text
from ..models.predictor import ModelInputError, Predictor
from ..monitoring.profile import ColumnProfile
from .decision import Decision
from .known_rows import KnownRows, find_known_rows
from .rows import TrainingRows
from .table_summary import TableSummary
from .version import VersionRecord

_REFERENCE_AGES = (8, 64)  # in promotions; small steps add up against a reference that is that old
_MIN_SHARED_CLASSES = 2


@dataclass(frozen=True, eq=False)
class PastVersion:
    """A version, and what it stored of its training rows."""

    version: int
    record: VersionRecord
    rows: TrainingRows
    summary: TableSummary | None  # None for one of the first release, if its snapshot is gone
    nights: int = 1  # the retrainings from it to this one

    def find_rows(self, dataset: Dataset, roles: dict[str, str | None]) -> KnownRows:
        return find_known_rows(dataset, roles, self.rows, self.summary)


# Not a dataclass: Prefect would walk through every field of one that is passed to a task.
class Champion:
    """The version in production.

    `origin` is the version that chose its features. The `references` are itself and a few earlier champions.
    `n_missed` counts the retrainings that have not replaced it.
    """

    def __init__(
        self,
        references: Sequence[PastVersion],
        origin: PastVersion,
        predictor: Predictor,
        profiles: Mapping[str, ColumnProfile],
        trained_at: datetime,
        n_missed: int,
    ) -> None:
        self.references = references
        self.past = references[0]
        self.version = self.past.version
        self.record = self.past.record
        self.origin = origin
        self.predictor = predictor
        self.profiles = profiles
        self.trained_at = trained_at
        self.n_missed = n_missed

    def has_target_of(self, dataset: Dataset) -> bool:
        """Whether it has the table's task and, in classification, at least two of its classes."""
        if self.predictor.task != dataset.target.task:
            return False
        return not self.predictor.classes or self._class_matches(dataset).sum() >= _MIN_SHARED_CLASSES

    def predict(self, dataset: Dataset) -> np.ndarray | None:
        """Its predictions, with the table's classes. None if its model does not fit the table."""
        if not self.has_target_of(dataset):
            return None
        try:
            values = self.predictor.scores(dataset.features)
        except ModelInputError:
            return None
        return values @ self._class_matches(dataset) if self.predictor.classes else values

    def _class_matches(self, dataset: Dataset) -> np.ndarray:
        """(the model's classes, the table's classes), 1 where they are the same."""
        assert dataset.target.classes is not None
        model_labels = np.array([as_text(label) for label in self.predictor.classes])
        table_labels = np.array([as_text(label) for label in dataset.target.classes])
        return (model_labels[:, None] == table_labels).astype(float)


def find_references(history: Sequence[Decision], champion: int) -> dict[int, int]:
    """The champion and a few before it, each with the retrainings since.

    A version that a person made the champion is the new normal, so none is older than that.
    """
    line = [champion]
    for decision in _promotions_to(history, champion):
        if decision.manual or decision.previous is None:
            break
        line.append(decision.previous)
    ages = sorted({1, *(min(age, len(line)) for age in _REFERENCE_AGES)})
    return {line[age - 1]: age for age in ages}


def find_origins(history: Sequence[Decision], champion: int) -> list[int]:
    """The champions in an unbroken line with this one's features, oldest first."""
    line = [champion]
    for decision in _promotions_to(history, champion):
        if decision.churn or decision.previous is None:
            break
        line.append(decision.previous)
    return line[::-1]


def count_missed_nights(history: Sequence[Decision], champion: int) -> int:
    """The retrainings that were held or rejected since the champion was made."""
    failed = [each for each in history if each.decision in ("held", "rejected")]
    return sum(each.previous == champion for each in failed)


def _promotions_to(history: Sequence[Decision], champion: int) -> list[Decision]:
    """The decisions that led from one champion to the next and so to this one, latest first."""
    steps = []
    version: int | None = champion
    for decision in reversed(history):
        if decision.decision == "promoted" and decision.version == version:
            steps.append(decision)
            version = decision.previous
    return steps
