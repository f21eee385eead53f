"""How to get from a table to features and a model: the same steps on a fold and on all rows."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.target import Target
from ..data.weights import apply_class_weight
from ..models.predictor import Predictor
from ..selectors.registry import make_selector
from .results import ALL_COLUMNS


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

    @classmethod
    def of(cls, config: RunConfig, method: str) -> "Recipe":
        """The recipe that a run's config gives to one of its methods."""
        training: dict[str, Any] = {"class_weight": config.class_weight, "model_params": config.model_params}
        if method == ALL_COLUMNS:  # It selects nothing, so its cached folds outlast a change of k.
            return cls(method, [], config.seed, **training)
        params = config.method_params.get(method, {})
        return cls(method, config.sizes, config.seed, params, config.keep, config.column_groups, **training)

    def selector(self, k: int | str, task: str, threads: int = 1) -> Any:
        """An unfitted selector of this method."""
        return make_selector(
            self.method,
            k=k,
            task=task,
            keep=self.keep or None,
            column_groups=self.column_groups or None,
            random_state=self.seed,
            n_jobs=threads,
            **self.params,
        )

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
    """Select a subset of each size. One fit serves every k, unless the subsets are not nested."""
    names = dataset.names
    if recipe.method == ALL_COLUMNS:
        d = len(names)
        return Selection(np.full(d, 1 / d), {d: np.arange(d)}, {d: 0.0}, [])

    weights = recipe.row_weights(dataset.target, dataset.weights)

    def fit(k: int) -> tuple[Any, float]:
        selector = recipe.selector(k, dataset.target.task, threads)
        start = time.process_time()
        selector.fit(dataset.features, dataset.target.as_y(), sample_weight=weights)
        return selector, time.process_time() - start

    max_k = max(recipe.ks)
    largest, largest_seconds = fit(max_k)
    subsets = {}
    seconds = {}
    for k in recipe.ks:
        if largest.nested or k == max_k:
            selector = largest
            seconds[k] = largest_seconds
        else:
            selector, seconds[k] = fit(k)
        subsets[k] = selector.subset(k)
    interactions = [
        ([names[j] for j in interaction.columns], float(interaction.z))
        for interaction in getattr(largest, "interactions_", [])
    ]
    return Selection(largest.feature_importances_, subsets, seconds, interactions)


def train_model(dataset: Dataset, recipe: Recipe, columns: np.ndarray, threads: int = 1) -> Predictor:
    """Fit the recipe's model on the columns at these positions."""
    return Predictor.fit(
        dataset.features.iloc[:, columns],
        dataset.target,
        weights=recipe.row_weights(dataset.target, dataset.weights),
        params=recipe.model_params,
        seed=recipe.seed,
        threads=threads,
    )
