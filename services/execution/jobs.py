"""The pieces of work that workers do. This module stays free of Prefect, which workers never load."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...config.run import RunConfig
from ...data.dataset import Dataset
from ...errors import RunError
from ...evaluation.cross_validation import Failure, FoldOutcomes, find_failures
from ...evaluation.fold import evaluate_fold
from ...evaluation.planning import count_cores
from ...evaluation.recipe import Recipe, Selection, select_subsets
from ...evaluation.results import FoldResult
from ...selectors.registry import METHODS, make_selector
from ..progress import progress
from ..workspace.cache import cache_key
from ..workspace.snapshots import Snapshot, load_folds, load_snapshot


@dataclass(frozen=True)
class Job:
    """A recipe on one of a snapshot's folds or, with no folds, its selection on all rows."""

    snapshot: Snapshot
    recipe: Recipe
    folds: str | None = None  # a file from `store_folds`
    index: int = 0
    threads: int = 1
    description: str | None = None  # follows the method in the label, in place of the fold

    @property
    def key(self) -> str:
        return cache_key(
            self.recipe.method, self.snapshot.digest, asdict(self.recipe), self.folds, self.index
        )

    @property
    def files(self) -> list[str]:
        return [self.snapshot.file, *([self.folds] if self.folds else [])]

    @property
    def result_type(self) -> type:
        return FoldResult if self.folds else Selection

    @property
    def label(self) -> str:
        """The job's name in the progress lines and in Prefect."""
        rows = f"fold {self.index + 1}" if self.folds else "on all rows"
        return f"{self.recipe.method} {self.description or rows}"

    def prepare(self, folder: Path) -> None:
        """Do what should count towards neither a method's time nor its limit."""
        _load_once(self.snapshot, folder)
        _load_libraries(self.recipe.method)

    def run(self, folder: Path) -> FoldResult | Selection:
        dataset = _load_once(self.snapshot, folder)
        if self.folds is None:
            return select_subsets(dataset, self.recipe, self.threads)
        return evaluate_fold(dataset, load_folds(self.folds, folder)[self.index], self.recipe)


# Runs jobs, and returns each one's result or a `Failure`.
RunJobs = Callable[[list[Job]], list[Any]]


def run_fold_jobs(
    snapshot: Snapshot, recipes: list[Recipe], folds_file: str, n_folds: int, run_jobs: RunJobs
) -> FoldOutcomes:
    """Run each recipe on each fold, and warn of each method that fails."""
    jobs = [Job(snapshot, recipe, folds_file, index) for recipe in recipes for index in range(n_folds)]
    progress.say(f"Cross-validating {', '.join(recipe.method for recipe in recipes)}.")
    outcomes: FoldOutcomes = {recipe.method: [] for recipe in recipes}
    for job, outcome in zip(jobs, run_jobs(jobs), strict=True):
        outcomes[job.recipe.method].append(outcome)
    for method, failure in find_failures(outcomes).items():
        progress.warn(f"{method} failed: {failure.reason}")
    return outcomes


def run_final_selection(snapshot: Snapshot, config: RunConfig, method: str, run_jobs: RunJobs) -> Selection:
    """The chosen method's selection on all rows, with all the cores that the config allows."""
    job = Job(snapshot, Recipe.of(config, method), threads=count_cores(config.n_jobs))
    (selection,) = run_jobs([job])
    if isinstance(selection, Failure):
        raise RunError(f"{method} failed on all rows: {selection.reason}")
    return selection


@lru_cache(maxsize=1)
def _load_once(snapshot: Snapshot, folder: Path) -> Dataset:
    """A worker's jobs share the table, and must not change it."""
    return load_snapshot(snapshot, folder)


@cache
def _load_libraries(method: str) -> None:
    """A fit on a toy table, since methods import their libraries on first use."""
    if method in METHODS:
        X = np.random.default_rng(0).normal(size=(20, 2))
        make_selector(method, k=1, random_state=0, n_jobs=1).fit(X, np.arange(20) % 2)
