"""How to get from a table to features and a model: the same steps on a fold and on all rows."""

import time
import warnings
from collections.abc import Callable, Collection, Sequence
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
from ..selectors.registry import SLOW_METHODS, make_selector
from .pricing import buys_enough, costs_of, find_constraints
from .results import ALL_COLUMNS, BASELINES, Budget, Size, limit_of
from .sizes import plan_sizes

MIN_CONTESTANTS = 3  # Whoever names two methods wants the test of one against the other.


def contestants(config: RunConfig) -> list[str]:
    """The methods that a run races, if it has a race. The others are always scored in full."""
    methods = [method for method in config.methods if method not in (config.choose_method, *BASELINES)]
    return methods if config.race and len(methods) >= MIN_CONTESTANTS else []


@dataclass(frozen=True)
class Recipe:
    """A selection method with its sizes, and the settings of the model that is trained on its subsets.

    Its sizes are the `ks`, under at most one budget. If there are no `ks`, they are the `budgets`.
    """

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
    spare_sizes: list[float] = field(
        default_factory=list
    )  # cut from the same ranking, and scored only if needed
    columns: list[str] = field(default_factory=list)  # a fixed subset, in place of a selection
    fit_size: float | None = None  # at which a nested method ranks, if that is not its largest size
    costs: dict[str, Any] | None = None
    budgets: list[float] = field(default_factory=list)
    cap: int | None = None  # the `k` of each `Budget`
    samples_rows: bool = False  # whether a fold selects on a sample, if it has many training rows
    quick: bool = False  # whether a fold's models are quick ones, as in `prepare_fit`

    @classmethod
    def of(cls, config: RunConfig, method: str, names: Sequence[str] = ()) -> "Recipe":
        """The recipe that a run's config gives to one of its methods or feature sets.

        The sizes that a run searches depend on the table, so it has those only if `names` are given.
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
        assert not isinstance(config.costs, str), "The config is not planned."
        sizes, spare_sizes = plan_sizes(config, names) if names else ([], [])
        budgets = [] if config.budget is None else [config.budget]
        params = config.method_params.get(method, {})
        if config.searches_budgets and names:
            budgets = sizes
        if config.searches_budgets and config.max_k and config.max_k < len(names):
            params = params | {"k": max(config.max_k, len(config.keep))}
        return replace(
            recipe,
            ks=config.sizes,
            params=params,
            keep=config.keep,
            column_groups=config.column_groups,
            prefer=config.prefer if method == "lafs" else [],
            spare_sizes=spare_sizes,
            costs=config.costs,
            budgets=budgets,
            samples_rows=method in SLOW_METHODS and method in contestants(config),
        ).with_fdr(config.fdr, is_capped="auto" not in config.k)

    @property
    def sizes(self) -> list[Size]:
        """The keys of its subsets. There are none for a fixed subset."""
        return [*self.ks] or [Budget(amount, self.cap) for amount in self.budgets]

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

    def at(self, size: Size) -> "Recipe":
        """The recipe for one size, which selects what this one does at that size."""
        if self.columns or self.method == ALL_COLUMNS:
            return self
        fit_size = self.fit_size or max(self.ks or self.budgets, default=None)
        if isinstance(size, Budget):
            return replace(self, budgets=[size.amount], cap=size.k, spare_sizes=[], fit_size=fit_size)
        assert self.ks or self.costs is None, "Its sizes are budgets."
        return replace(self, ks=[size], spare_sizes=[], fit_size=fit_size)

    def only(self, sizes: Sequence[Size]) -> "Recipe":
        """The recipe that scores only these of its sizes, or one other. It selects what this one does."""
        if set(sizes) == set(self.sizes):
            return self
        if not set(sizes) <= set(self.sizes):
            (size,) = sizes
            return self.at(size)
        unscored = [limit_of(size) for size in self.sizes if size not in sizes]
        scored: dict[str, Any] = {"ks" if self.ks else "budgets": [limit_of(size) for size in sizes]}
        fit_size = self.fit_size or max(self.ks or self.budgets)
        return replace(self, spare_sizes=[*self.spare_sizes, *unscored], fit_size=fit_size, **scored)

    def capped(self, subset: np.ndarray, names: list[str]) -> np.ndarray:
        """The first `cap` of these positions, with all of `keep`, and the rest of their column groups."""
        if self.cap is None:
            return subset
        kept, groups = find_constraints(names, self.keep, self.column_groups)
        return subset[np.isin(groups[subset], groups[np.r_[kept, subset[: self.cap]]])]

    def with_columns(self, columns: list[str]) -> "Recipe":
        """The same model on a fixed subset."""
        keys = ("class_weight", "model_params", "model", "positive", "quick")
        model = {key: getattr(self, key) for key in keys}
        return Recipe(self.method, [], self.seed, columns=columns, **model)

    def without(self, left_out: Collection[str], names: list[str]) -> "Recipe | None":
        """The recipe for a table of these names, less those left out. None if it could select nothing."""

        def remaining(columns: list[str]) -> list[str]:
            return [name for name in columns if name not in left_out]

        names = remaining(self.columns or names)
        if not names:
            return None
        if self.columns:
            return self.with_columns(names)
        keep = remaining(self.keep)
        groups = [remaining(group) for group in self.column_groups if remaining(group)]
        costs = costs_of(self.costs, names)
        if costs and self.budgets and not buys_enough(costs, min(self.budgets), keep, groups):
            return None
        cap = self.params.get("k")
        return replace(
            self,
            ks=[min(k, len(names)) for k in self.ks],
            fit_size=min(self.fit_size, len(names)) if self.ks and self.fit_size else self.fit_size,
            params=self.params | ({"k": min(cap, len(names))} if isinstance(cap, int) else {}),
            keep=keep,
            prefer=remaining(self.prefer),
            column_groups=groups,
            costs=costs.as_spec() if costs else None,
        )

    def selector(self, k: int | str | None, task: str, threads: int = 1) -> Any:
        """An unfitted selector of this method, under its largest budget."""
        optional = {
            "prefer": self.prefer or None,
            "costs": self.costs,
            "budget": max(self.budgets, default=None),
        }
        return make_selector(
            self.method,
            task=task,
            keep=self.keep or None,
            column_groups=self.column_groups or None,
            random_state=self.seed,
            n_jobs=threads,
            **{key: value for key, value in optional.items() if value is not None},
            **({"k": k} | self.params),
        )

    def fit_selector(self, X: Any, dataset: Dataset, k: int | str | None, threads: int = 1) -> Any:
        """A selector that is fitted on the table X, with the target, weights and groups of the dataset."""
        (selector,) = self.fit_selectors(X, dataset, k, self.budgets[-1:], threads)
        return selector

    def fit_selectors(
        self, X: Any, dataset: Dataset, k: int | str | None, budgets: list[float], threads: int
    ) -> list[Any]:
        """As `fit_selector`, for each of these budgets, or for none."""
        selector = self.selector(k, dataset.target.task, threads)
        give_inner_folds(selector, dataset, self.seed)
        # For a rate or a budget, `lafs` makes tests of its own, which must allow for groups and time.
        tests_rows = self.fdr is not None or (self.method == "lafs" and bool(budgets))
        if tests_rows and dataset.order is not None:
            rows = in_time_order(dataset.order)
            X, dataset = X.iloc[rows], dataset.take(rows)
            selector.set_params(cv=TimeSeriesSplit())
        y = dataset.target.as_y()
        weights = self.row_weights(dataset.target, dataset.weights)
        by_row = {"sample_weight": weights, "groups": dataset.groups if tests_rows else None}
        # The commands and the verdict say what these warnings would, once for all fits.
        with warnings.catch_warnings(action="ignore", category=DiscoveryWarning):
            return (
                selector.fit_budgets(X, y, budgets, **by_row) if budgets else [selector.fit(X, y, **by_row)]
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
    """What a method selected on one set of rows. The dicts are keyed by size."""

    importances: np.ndarray  # (d,)
    subsets: dict[Size, np.ndarray]  # column positions, best first
    seconds: dict[Size, float]  # CPU time, which a busy machine does not inflate
    interactions: list[tuple[list[str], float]]  # column names, and the z-score of their product


def select_subsets(dataset: Dataset, recipe: Recipe, threads: int = 1) -> Selection:
    """Select a subset of each size. One fit serves every size, unless the subsets are not nested.

    With `fdr`, a subset may have any size, and may be empty.
    """
    names = dataset.names
    if recipe.columns or recipe.method == ALL_COLUMNS:
        columns = dataset.features.columns.get_indexer(recipe.columns or names)
        if (columns < 0).any():
            raise InputError(f"The table lacks {format_names(np.array(recipe.columns)[columns < 0])}.")
        importances = np.bincount(columns, minlength=len(names)) / len(columns)
        return Selection(importances, {len(columns): columns}, {len(columns): 0.0}, [])

    is_nested = recipe.fdr is None and recipe.selector(1, dataset.target.task).nested
    top = recipe.fit_size if is_nested and recipe.fit_size else max(recipe.ks or recipe.budgets)
    subsets: dict[Size, np.ndarray] = {}
    seconds: dict[Size, float] = {}

    def fit(k: int | None, budgets: list[float], sizes: Sequence[Size]) -> list[Any]:
        start = time.process_time()
        selectors = recipe.fit_selectors(dataset.features, dataset, k, budgets, threads)
        seconds.update(dict.fromkeys(sizes, time.process_time() - start))
        return selectors

    if not recipe.ks:
        budgets = recipe.budgets
        if is_nested:  # A larger spare budget would change the ranking.
            budgets = sorted({*budgets, top, *(budget for budget in recipe.spare_sizes if budget < top)})
        sizes = [Budget(amount, recipe.cap) for amount in budgets]
        for size, largest in zip(sizes, fit(None, budgets, sizes), strict=True):
            subsets[size] = recipe.capped(kept_columns(largest), names)
    elif is_nested:
        ks = [*recipe.ks, *map(int, recipe.spare_sizes)]
        (largest,) = fit(int(top), recipe.budgets, ks)
        subsets = {k: largest.subset(k) for k in ks}
    else:
        for k in sorted(recipe.ks):
            (largest,) = fit(k, recipe.budgets, [k])
            subsets[k] = kept_columns(largest)
    interactions = [
        ([names[j] for j in interaction.columns], float(interaction.z))
        for interaction in getattr(largest, "interactions_", [])
    ]
    return Selection(largest.feature_importances_, subsets, seconds, interactions)


def kept_columns(selector: Any) -> np.ndarray:
    """The positions of the columns that a fitted selector keeps, best first."""
    return np.asarray(selector.ranking_.argsort()[: selector.k_])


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
