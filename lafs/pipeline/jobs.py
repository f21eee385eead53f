"""The pieces of work that a stage hands out. Each runs in a worker process, and its result can be cached."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ..evaluation.association import Associations, measure_associations
from ..evaluation.fold import evaluate_split
from ..evaluation.recency import with_recency
from ..evaluation.recipe import Recipe, Selection, select_subsets
from ..evaluation.results import Fold, FoldResult
from ..explanation.drop_loss import Refits, predict_shuffled, refit_without
from ..selectors.registry import METHODS, make_selector
from .table import Snapshot, StoredTable


@dataclass(frozen=True, eq=False)
class Job:
    """A recipe, applied to a stored table."""

    snapshot: Snapshot
    recipe: Recipe
    description: str  # follows the method in the label
    time_limit: float | None = field(default=None, kw_only=True)

    result_type: ClassVar[type]
    may_use_cluster: ClassVar[bool] = True

    @property
    def label(self) -> str:
        """The job's name in the progress lines and in Prefect."""
        return f"{self.recipe.method} {self.description}"

    @property
    def other_inputs(self) -> list[Any]:
        """What the result depends on, beside the table and the recipe."""
        return []

    def prepare(self) -> None:
        """Do what should count towards neither a method's time nor its limit."""
        if self.recipe.sizes:
            _load_libraries(self.recipe.method)

    def run(self, table: StoredTable) -> Any:
        """The result, of the type `result_type`."""
        raise NotImplementedError


# Runs jobs, and returns each one's result or a `Failure`.
RunJobs = Callable[[list[Job]], list[Any]]


@dataclass(frozen=True, eq=False)
class FoldJob(Job):
    """Select and train on a fold's training rows, and predict its test rows."""

    fold: Fold
    without: list[str] = field(default_factory=list)  # columns that the method does not see

    result_type = FoldResult

    @property
    def other_inputs(self) -> list[Any]:
        return [self.fold.digest, self.without]

    def run(self, table: StoredTable) -> FoldResult:
        without = set(self.without)
        names = [name for name in table.names if name not in without]
        return evaluate_split(
            # Not kept in a variable, so that it can be freed.
            with_recency(table.read(self.fold.train, names), self.fold.half_life),
            lambda columns: table.read_features(self.fold.test, [names[column] for column in columns]),
            self.recipe,
        )


@dataclass(frozen=True, eq=False)
class SelectionJob(Job):
    """Select on all rows, with this machine's cores."""

    half_life: float | None
    threads: int = 1

    result_type = Selection
    may_use_cluster = False

    @property
    def other_inputs(self) -> list[Any]:
        return [self.half_life]

    def run(self, table: StoredTable) -> Selection:
        return select_subsets(with_recency(table.read(), self.half_life), self.recipe, self.threads)


@dataclass(frozen=True, eq=False)
class RefitJob(Job):
    """Train a fold's model on the recipe's columns, and again without each list in `removals`."""

    fold: Fold
    removals: list[list[str]]

    result_type = Refits

    @property
    def other_inputs(self) -> list[Any]:
        return [self.fold.digest, self.removals]

    def run(self, table: StoredTable) -> Refits:
        return refit_without(table.read(names=self.recipe.columns), self.fold, self.recipe, self.removals)


@dataclass(frozen=True, eq=False)
class ShuffleJob(Job):
    """Train a fold's model on the recipe's columns, and predict with each of `features` shuffled."""

    fold: Fold
    features: list[str]

    result_type = Refits

    @property
    def other_inputs(self) -> list[Any]:
        return [self.fold.digest, self.features]

    def run(self, table: StoredTable) -> Refits:
        return predict_shuffled(table.read(names=self.recipe.columns), self.fold, self.recipe, self.features)


@dataclass(frozen=True, eq=False)
class AssociationJob(Job):
    """Find every column's q-value, on all rows. Of the recipe, only the seed counts."""

    result_type = Associations

    def run(self, table: StoredTable) -> Associations:
        return measure_associations(table.read(), self.recipe.seed)


@cache
def _load_libraries(method: str) -> None:
    """A fit on a toy table, since methods import their libraries and load compiled code on first use."""
    if method in METHODS:
        X = np.random.default_rng(0).normal(size=(20, 2))
        make_selector(method, k=1, random_state=0, n_jobs=1).fit(X, np.arange(20) % 2)
