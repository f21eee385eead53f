"""The pieces of work that workers do. This module stays free of Prefect, which workers never load."""

from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...evaluation.fold import evaluate_fold, evaluate_split
from ...evaluation.recipe import Recipe, Selection, select_subsets
from ...evaluation.results import FoldResult
from ...selectors.registry import METHODS, make_selector
from ..workspace.cache import cache_key
from ..workspace.snapshots import Snapshot, count_cells, load_features, load_folds, load_snapshot

# Of a larger table, each job reads just its own rows, and no process keeps a copy.
MAX_KEPT_CELLS = 10_000_000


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

    def is_large(self, folder: Path) -> bool:
        return _is_large(self.snapshot, folder)

    def prepare(self, folder: Path) -> None:
        """Do what should count towards neither a method's time nor its limit."""
        _load_if_small(self.snapshot, folder)
        if self.recipe.ks:
            _load_libraries(self.recipe.method)

    def run(self, folder: Path) -> Any:
        """The result, of the type `result_type`."""
        dataset = _load_if_small(self.snapshot, folder)
        if self.folds_file is None:
            dataset = load_snapshot(self.snapshot, folder) if dataset is None else dataset
            return select_subsets(dataset, self.recipe, self.threads)
        fold = load_folds(self.folds_file, folder)[self.fold_index]
        if dataset is not None:
            return evaluate_fold(dataset, fold, self.recipe)
        training = load_snapshot(self.snapshot, folder, fold.train)
        read_test_rows = partial(load_features, self.snapshot, folder, fold.test)
        return evaluate_split(training, read_test_rows, self.recipe, may_empty_training=True)


@lru_cache
def _is_large(snapshot: Snapshot, folder: Path) -> bool:
    return count_cells(snapshot, folder) > MAX_KEPT_CELLS


@lru_cache(maxsize=1)
def _load_if_small(snapshot: Snapshot, folder: Path) -> Dataset | None:
    """A worker's jobs share a small table, and must not change it."""
    return None if _is_large(snapshot, folder) else load_snapshot(snapshot, folder)


@cache
def _load_libraries(method: str) -> None:
    """A fit on a toy table, since methods import their libraries and load compiled code on first use."""
    if method in METHODS:
        X = np.random.default_rng(0).normal(size=(20, 2))
        make_selector(method, k=1, random_state=0, n_jobs=1).fit(X, np.arange(20) % 2)
