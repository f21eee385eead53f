"""How to get from a table to features and a model: the same steps on a fold and on all rows."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.target import Target
from ..data.weights import apply_class_weight
from ..models.fitting import fit_model
from ..models.predictor import Predictor
from ..models.spec import PAPER_MODEL, ModelSpec
from ..selectors.registry import make_selector
from .results import ALL_COLUMNS


@dataclass(frozen=True)
class Recipe:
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
        training: dict[str, Any] = {"class_weight": config.class_weight, "model_params": config.model_params}
        if method == ALL_COLUMNS:  # It selects nothing, so its cached folds outlast a change of k.
            return cls(method, [], config.seed, **training)
        params = config.method_params.get(method, {})
        return cls(method, config.sizes, config.seed, params, config.keep, config.column_groups, **training)

    def selector(self, k: int | str, task: str, threads: int = 1) -> Any:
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
    """The dicts are keyed by k."""

    importances: np.ndarray  # (d,)
    subsets: dict[int, np.ndarray]  # column positions, best first
    seconds: dict[int, float]  # CPU time, which a busy machine does not inflate
    interactions: list[tuple[list[str], float]]  # column names, and the z-score of their product


def select_subsets(dataset: Dataset, recipe: Recipe, threads: int = 1) -> Selection:
    """One fit serves every k, unless the method's subsets are not nested."""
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

    largest, seconds = fit(max(recipe.ks))
    fits = {k: (largest, seconds) if largest.nested or k == max(recipe.ks) else fit(k) for k in recipe.ks}
    return Selection(
        largest.feature_importances_,
        {k: selector.subset(k) for k, (selector, _) in fits.items()},
        {k: seconds for k, (_, seconds) in fits.items()},
        [
            ([names[j] for j in found.columns], float(found.z))
            for found in getattr(largest, "interactions_", [])
        ],
    )


def train_model(dataset: Dataset, recipe: Recipe, columns: np.ndarray, threads: int = 1) -> Predictor:
    return fit_model(
        ModelSpec(PAPER_MODEL, recipe.model_params),
        replace(dataset, features=dataset.features.iloc[:, columns]),
        weights=recipe.row_weights(dataset.target, dataset.weights),
        seed=recipe.seed,
        threads=threads,
    )
