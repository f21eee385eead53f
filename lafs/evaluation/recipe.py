"""How to get from a table to features and a model: the same steps on a fold and on all rows."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.target import Target
from ..data.time_order import in_time_order
from ..data.weights import apply_class_weight
from ..engine.discovery.dependence import DiscoveryWarning
from ..errors import InputError, format_names
from ..models.fitting import prepare_fit
from ..models.predictor import Predictor
from ..models.routing import give_inner_folds
from ..models.spec import ModelSpec
from ..selectors.registry import make_selector
from .results import ALL_COLUMNS
from .sizes import spare_sizes


@dataclass(frozen=True)
class Recipe:
    """A selection method with its sizes, and the settings of the model that is trained on its subsets."""

    method: str
    ks: list[int]
    seed: int = 0
    params: dict[str, Any] = field(default_factory=dict)
    keep: list[str] = field(default_factory=list)
    column_groups: list[list[str]] = field(default_factory=list)
    class_weight: str | dict[str, float] | None = None
    model_params: dict[str, Any] = field(default_factory=dict)
    model: Any = "xgboost"  # a name, an import path or an estimator
    positive: str | None = None
    prefer: list[str] = field(default_factory=list)  # Only the method `lafs` takes it.
    spare_ks: list[int] = field(default_factory=list)  # cut from the same ranking, and scored only if needed
    columns: list[str] = field(default_factory=list)  # a fixed subset, in place of a selection
    fit_k: int | None = None  # the size that a nested method is fitted at, if not the largest of `ks`

    @classmethod
    def of(cls, config: RunConfig, method: str, n_columns: int = 0) -> "Recipe":
        """The recipe that a run's config gives to one of its methods or feature sets.

        With `k: auto`, its spare sizes go up to `n_columns`.
        """
        recipe = cls(
            method,
            ks=[],
            seed=config.seed,
            class_weight=config.class_weight,
            model_params=config.model_params,
            model=config.model,
            positive=config.positive,
        )
        # These select nothing, so their cached folds outlast a change of k.
        if method == ALL_COLUMNS:
            return recipe
        if method in config.feature_sets:
            return replace(recipe, columns=config.feature_sets[method])
        spare_ks = []
        if n_columns and config.sizes and "auto" in config.k and config.fdr is None:
            most = min(n_columns, config.max_k or n_columns)
            spare_ks = spare_sizes(config.sizes, max(1, len(config.keep)), most)
        return replace(
            recipe,
            ks=config.sizes,
            params=config.method_params.get(method, {}),
            keep=config.keep,
            column_groups=config.column_groups,
            prefer=config.prefer if method == "lafs" else [],
            spare_ks=spare_ks,
        ).with_fdr(config.fdr, is_capped="auto" not in config.k)

    def with_fdr(self, fdr: float | None, is_capped: bool) -> "Recipe":
        """The same recipe, which keeps only related columns if its method is `lafs` and `fdr` is set.

        Its sizes are caps. If it is not capped, its one size only names the result, and limits no selection.
        """
        if fdr is None or self.method != "lafs":
            return self
        no_cap = {} if is_capped else {"k": "auto"}
        return replace(self, params={**self.params, "fdr": fdr, **no_cap})

    @property
    def fdr(self) -> float | None:
        return self.params.get("fdr") if self.method == "lafs" else None

    def at(self, k: int) -> "Recipe":
        """The recipe for one size, which selects what this one does at that size."""
        if not self.ks:
            return self
        return replace(self, ks=[k], spare_ks=[], fit_k=self.fit_k or max(self.ks))

    def with_columns(self, columns: list[str]) -> "Recipe":
        """The same model on a fixed subset."""
        return replace(
            self, ks=[], params={}, keep=[], column_groups=[], prefer=[], spare_ks=[], columns=columns
        )

    def selector(self, k: int | str, task: str, threads: int = 1) -> Any:
        """An unfitted selector of this method."""
        preferred = {"prefer": self.prefer} if self.prefer else {}
        return make_selector(
            self.method,
            task=task,
            keep=self.keep or None,
            column_groups=self.column_groups or None,
            random_state=self.seed,
            n_jobs=threads,
            **preferred,
            **({"k": k} | self.params),
        )

    def fit_selector(self, X: Any, dataset: Dataset, k: int | str, threads: int = 1) -> Any:
        """A selector that is fitted on the table X, with the target, weights and groups of the dataset."""
        selector = self.selector(k, dataset.target.task, threads)
        give_inner_folds(selector, dataset, self.seed)
        if self.fdr is not None and dataset.order is not None:
            rows = in_time_order(dataset.order)
            X, dataset = X.iloc[rows], dataset.take(rows)
            selector.set_params(cv=TimeSeriesSplit())
        weights = self.row_weights(dataset.target, dataset.weights)
        # The commands and the verdict say what these warnings would, once for all fits.
        with warnings.catch_warnings(action="ignore", category=DiscoveryWarning):
            groups = None if self.fdr is None else dataset.groups
            return selector.fit(X, dataset.target.as_y(), sample_weight=weights, groups=groups)

    def row_weights(self, target: Target, weights: np.ndarray | None) -> np.ndarray | None:
        """The user's row weights times the class weights."""
        if self.class_weight is None or target.classes is None:
            return weights
        class_weight: Any = self.class_weight
        if isinstance(class_weight, dict):  # A config names the labels as text.
            class_weight = {label: class_weight.get(str(label), 1.0) for label in target.classes.tolist()}
        return apply_class_weight(np.ones(len(target)) if weights is None else weights, class_weight, target)


@dataclass(frozen=True)
class Selection:
    """What a method selected on one set of rows. The dicts are keyed by k."""

    importances: np.ndarray  # (d,)
    subsets: dict[int, np.ndarray]  # column positions, best first
    seconds: dict[int, float]  # CPU time, which a busy machine does not inflate
    interactions: list[tuple[list[str], float]]  # column names, and the z-score of their product


def select_subsets(dataset: Dataset, recipe: Recipe, threads: int = 1) -> Selection:
    """Select a subset of each size. One fit serves every k, unless the subsets are not nested.

    With `fdr`, a subset may have any size, and may be empty.
    """
    names = dataset.names
    if recipe.columns or recipe.method == ALL_COLUMNS:
        columns = dataset.features.columns.get_indexer(recipe.columns or names)
        if (columns < 0).any():
            raise InputError(f"The table lacks {format_names(np.array(recipe.columns)[columns < 0])}.")
        importances = np.bincount(columns, minlength=len(names)) / len(columns)
        return Selection(importances, {len(columns): columns}, {len(columns): 0.0}, [])

    def fit(k: int) -> tuple[Any, float]:
        start = time.process_time()
        selector = recipe.fit_selector(dataset.features, dataset, k, threads)
        return selector, time.process_time() - start

    fit_k = max(recipe.ks)
    is_nested = recipe.fdr is None and recipe.selector(fit_k, dataset.target.task).nested
    if is_nested and recipe.fit_k:
        fit_k = recipe.fit_k
    largest, largest_seconds = fit(fit_k)
    subsets = {}
    seconds = {}
    for k in [*recipe.ks, *(recipe.spare_ks if is_nested else [])]:
        selector, seconds[k] = (largest, largest_seconds) if is_nested or k == fit_k else fit(k)
        subsets[k] = selector.subset(k) if recipe.fdr is None else selector.ranking_.argsort()[: selector.k_]
    interactions = [
        ([names[j] for j in interaction.columns], float(interaction.z))
        for interaction in getattr(largest, "interactions_", [])
    ]
    return Selection(largest.feature_importances_, subsets, seconds, interactions)


def train_model(dataset: Dataset, recipe: Recipe, columns: np.ndarray, **options: Any) -> Predictor:
    """Fit the recipe's model on the columns at these positions. The options are `prepare_training`'s."""
    return prepare_training(dataset, recipe, columns, **options)()


def prepare_training(
    dataset: Dataset,
    recipe: Recipe,
    columns: np.ndarray,
    *,
    threads: int = 1,
    threshold: float | None = None,
    quick: bool = False,
) -> Callable[[], Predictor]:
    """`prepare_fit` for the recipe's model, on the columns at these positions."""
    if not np.array_equal(columns, np.arange(dataset.features.shape[1])):
        dataset = replace(dataset, features=dataset.features.iloc[:, columns])
    return prepare_fit(
        ModelSpec(recipe.model, recipe.model_params),
        dataset,
        weights=recipe.row_weights(dataset.target, dataset.weights),
        seed=recipe.seed,
        threads=threads,
        positive=recipe.positive,
        threshold=threshold,
        quick=quick,
    )
