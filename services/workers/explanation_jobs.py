"""The work that workers do for an explanation. Like `jobs`, it stays free of Prefect."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...evaluation.fold import evaluate_fold
from ...evaluation.relatedness import Relatedness, measure_relatedness
from ...evaluation.results import FoldResult
from ...explanation.drop_loss import Refits, refit_without
from ..workspace.cache import cache_key
from ..workspace.snapshots import load_folds, load_snapshot
from .jobs import Job


@dataclass(frozen=True)
class RefitJob(Job):
    """One fold's model on the recipe's columns, and again without each list in `removals`."""

    removals: list[list[str]] = field(default_factory=list)

    @property
    def key(self) -> str:
        return cache_key(self.recipe, self.snapshot.digest, self.folds_file, self.fold_index, self.removals)

    @property
    def result_type(self) -> type:
        return Refits

    def prepare(self, folder: Path) -> None:
        """Nothing here is timed."""

    def run(self, folder: Path) -> Refits:
        assert self.folds_file is not None
        dataset = load_snapshot(self.snapshot, folder, names=self.recipe.columns)
        fold = load_folds(self.folds_file, folder)[self.fold_index]
        return refit_without(dataset, fold, self.recipe, self.removals)


@dataclass(frozen=True)
class RecheckJob(Job):
    """The recipe on one fold of the table without some columns."""

    without: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return cache_key(self.recipe, self.snapshot.digest, self.folds_file, self.fold_index, self.without)

    def run(self, folder: Path) -> FoldResult:
        assert self.folds_file is not None
        dataset = load_snapshot(self.snapshot, folder)
        dataset = replace(dataset, features=dataset.features.drop(columns=self.without))
        return evaluate_fold(dataset, load_folds(self.folds_file, folder)[self.fold_index], self.recipe)


@dataclass(frozen=True)
class RelatednessJob(Job):
    """Every column's q-value, on all rows. Of the recipe, only the seed counts."""

    @property
    def result_type(self) -> type:
        return Relatedness

    def prepare(self, folder: Path) -> None:
        """Nothing here is timed."""

    def run(self, folder: Path) -> Relatedness:
        return measure_relatedness(load_snapshot(self.snapshot, folder), self.recipe.seed)
