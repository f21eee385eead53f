"""The pieces of work that workers do. This module stays free of Prefect, which workers never load."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from ...data.dataset import Dataset
from ...evaluation.fold import evaluate_fold
from ...evaluation.recipe import Recipe, Selection, select_subsets
from ...evaluation.results import FoldResult
from ...selectors.registry import METHODS, make_selector
from ..workspace.cache import cache_key
from ..workspace.snapshots import Snapshot, load_folds, load_snapshot


@dataclass(frozen=True)
class Job:
    """A recipe on one of a snapshot's folds or, with no folds, its selection on all rows."""

    snapshot: Snapshot
    recipe: Recipe
    folds_file: str | None = None  # a file from `store_folds`
    fold_index: int = 0
    threads: int = 1
    description: str | None = None  # follows the method in the label, in place of the fold

    @property
    def key(self) -> str:
        return cache_key(self.recipe, self.snapshot.digest, self.folds_file, self.fold_index)

    @property
    def files(self) -> list[str]:
        return [self.snapshot.file, *([self.folds_file] if self.folds_file else [])]

    @property
    def result_type(self) -> type:
        return FoldResult if self.folds_file else Selection

    @property
    def label(self) -> str:
        """The job's name in the progress lines and in Prefect."""
        rows = f"fold {self.fold_index + 1}" if self.folds_file else "on all rows"
        return f"{self.recipe.method} {self.description or rows}"

    def prepare(self, folder: Path) -> None:
        """Do what should count towards neither a method's time nor its limit."""
        _load_once(self.snapshot, folder)
        if self.recipe.ks:
            _load_libraries(self.recipe.method)

    def run(self, folder: Path) -> FoldResult | Selection:
        dataset = _load_once(self.snapshot, folder)
        if self.folds_file is None:
            return select_subsets(dataset, self.recipe, self.threads)
        return evaluate_fold(dataset, load_folds(self.folds_file, folder)[self.fold_index], self.recipe)


@lru_cache(maxsize=1)
def _load_once(snapshot: Snapshot, folder: Path) -> Dataset:
    """A worker's jobs share the table, and must not change it."""
    return load_snapshot(snapshot, folder)


@cache
def _load_libraries(method: str) -> None:
    """A fit on a toy table, since methods import their libraries and load compiled code on first use."""
    if method in METHODS:
        X = np.random.default_rng(0).normal(size=(20, 2))
        make_selector(method, k=1, random_state=0, n_jobs=1).fit(X, np.arange(20) % 2)
