"""One fit on all rows, with no comparison."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..config.run import RunConfig
from ..data.costs import Costs
from ..data.dataset import Dataset
from ..engine.discovery.dependence import dependent_rows
from ..engine.discovery.multiplicity import describe_no_discovery
from ..errors import InputError
from ..io.dataset import SelectionInput
from ..models.routing import give_inner_folds
from ..progress import progress
from ..validation.checks import column_warnings
from ..validation.findings import messages
from ..validation.late_labels import check_late_labels
from ..validation.profile import profile_columns
from .association import caveat_about, describe_undecided
from .chance import beats_chance
from .fold import evaluate_fold
from .metrics import DEFAULT_METRICS, METRICS
from .planning import count_cores, resolve_selection
from .pricing import cost_of, costs_of
from .recency import choose_half_life, describe_half_life, with_recency
from .rechecks import describe_recheck, plan_forward
from .recipe import Recipe, kept_columns, train_model
from .results import BASELINES
from .sizes import default_sizes
from .splits import make_folds, split_units


def warnings_about(table: SelectionInput, config: RunConfig) -> list[str]:
    """A run's warnings about columns and late labels. A sparse matrix is not profiled."""
    if not isinstance(table.X, pd.DataFrame):
        return []
    dataset = table.dataset
    findings = column_warnings(profile_columns(dataset), dataset.target_name)
    return messages([*findings, *check_late_labels(dataset, config.label_delay)], "warning")


@dataclass(frozen=True)
class SingleSelection:
    importances: dict[str, float]  # of the selected columns, best first
    beats_chance: bool | None  # None where it was not tested
    warnings: list[str] = field(default_factory=list)  # about the selection
    cost: float | None = None  # with `costs`
    # With `fdr`:
    q_values: list[float] = field(default_factory=list)  # of the selected columns
    n_related: int = 0  # before a cap
    no_discovery: str | None = None  # the message, if no column is related
    caveat: str | None = None  # why the rate may not hold


def select_once(table: SelectionInput, config: RunConfig, method: str) -> SingleSelection:
    """Select on all rows, and test the method against chance. Of several sizes the largest is used."""
    config = resolve_selection(config, table.names, table.dataset)
    selection = _select(table, config, method)
    return replace(selection, cost=cost_of(config.costs, list(selection.importances)))


def _select(table: SelectionInput, config: RunConfig, method: str) -> SingleSelection:
    names = table.names
    target = table.dataset.target
    # A sparse matrix has no column names, so the selector is given positions.
    position: dict[str, Any] = {name: index for index, name in enumerate(names)}
    for key in ("prefer", "fdr"):
        if getattr(config, key) and method != "lafs":
            raise InputError(f"Only the method lafs takes {key}. Remove it, or the method {method!r}.")
    recipe = replace(
        Recipe.of(config, method),
        prefer=[position[name] for name in config.prefer],
        keep=[position[name] for name in config.keep],
        column_groups=[[position[name] for name in group] for group in config.column_groups],
    )
    if (costs := costs_of(config.costs, names)) and not isinstance(table.X, pd.DataFrame):
        fees = [fee if fee.is_bundle else fee._replace(name=str(fee.columns[0])) for fee in costs.fees]
        recipe = replace(recipe, costs=Costs(map(str, range(len(names))), fees).as_spec())
    sizes = config.sizes or default_sizes(len(names), len(config.keep))
    k: int | str | None = "auto" if config.k == ["auto"] else max(sizes)
    if config.budget is not None and not config.sizes and (not config.k or method != "lafs"):
        k = None  # The budget alone limits the size.
    threads = count_cores(config.n_jobs)
    half_life = choose_half_life(config, table.dataset)
    for note in describe_half_life(config, table.dataset, half_life):
        progress.say(note)
    weighted = with_recency(table.dataset, half_life)
    if config.fdr is not None:
        return _select_related(
            replace(table, dataset=weighted), recipe, max(config.sizes, default="auto"), threads
        )
    selector = recipe.selector(k, target.task, threads)
    give_inner_folds(selector, table.dataset, config.seed)
    fit_params = {"sample_weight": recipe.row_weights(target, weighted.weights)}
    if (k == "auto" or config.budget is not None) and method == "lafs":
        if isinstance(table.X, pd.DataFrame):
            units = split_units(table.dataset, config.folds)
            fit_params["groups"] = dependent_rows(
                units if units.max() + 1 < len(units) else None, table.dataset.order
            )
        if table.dataset.order is not None and selector.cv is None:
            selector.set_params(cv=_forward_splits(table.dataset, config))
    selector.fit(table.X, target.as_y(), **fit_params)
    importances = _by_kept_name(selector, names, selector.feature_importances_)
    if method in BASELINES:
        return SingleSelection(importances, None)
    has_signal: bool | None = bool(importances)  # With "auto" it has made a test of its own.
    if k != "auto":
        has_signal = _test_against_chance(table, recipe, k, config.folds, threads)
    if has_signal is False:
        is_pinned = set(importances) <= set(config.keep)
        return SingleSelection(importances if is_pinned else {}, has_signal)
    return SingleSelection(
        importances, has_signal, _recheck_forward(table, config, method, list(importances))
    )


def _recheck_forward(table: SelectionInput, config: RunConfig, method: str, features: list[str]) -> list[str]:
    """The score forward in time, if a selected column follows time and the rows were not ordered."""
    dataset = table.dataset
    recheck = plan_forward(dataset, features, config.folds) if isinstance(table.X, pd.DataFrame) else None
    if recheck is None:
        return []
    k = len(features)
    recipe = replace(Recipe.of(config, method), ks=[k], samples_rows=False)
    predictions = [evaluate_fold(dataset, fold, recipe).predictions[k] for fold in recheck.folds]
    metric = METRICS[DEFAULT_METRICS[dataset.target.task]]
    return [describe_recheck(recheck, dataset, predictions, metric).sentence]


def _by_kept_name(selector: Any, names: list[str], values: np.ndarray) -> dict[str, float]:
    """The (d,) values of the columns that the selector keeps, best first."""
    return {names[j]: float(values[j]) for j in kept_columns(selector)}


def _select_related(table: SelectionInput, recipe: Recipe, k: int | str, threads: int) -> SingleSelection:
    """Select at the recipe's false discovery rate, which is a test against chance of its own."""
    assert recipe.fdr is not None
    selector = recipe.fit_selector(table.X, table.dataset, k, threads)
    n_related = int((selector.q_values_ <= recipe.fdr).sum())
    return SingleSelection(
        importances=_by_kept_name(selector, table.names, selector.feature_importances_),
        beats_chance=n_related > 0,
        warnings=describe_undecided(table.dataset, selector.q_values_ <= recipe.fdr),
        q_values=list(_by_kept_name(selector, table.names, selector.q_values_).values()),
        n_related=n_related,
        no_discovery=None if n_related else describe_no_discovery(selector.q_values_, recipe.fdr),
        caveat=caveat_about(table.dataset),
    )


def _forward_splits(dataset: Dataset, config: RunConfig) -> list[tuple[np.ndarray, np.ndarray]]:
    """A run's time-ordered folds, or fewer if there are few different times."""
    assert dataset.order is not None
    n_folds = int(np.clip(len(np.unique(dataset.order)) - 1, 2, config.folds))
    return [(fold.train, fold.test) for fold in make_folds(dataset, n_folds, repeats=1, seed=config.seed)]


def _test_against_chance(
    table: SelectionInput, recipe: Recipe, k: int | str | None, n_folds: int, threads: int
) -> bool | None:
    """Select and predict anew in one fold after another, and stop as soon as chance is clearly beaten.

    A strong signal therefore costs one more fit. None if the table is too small to split.
    """
    dataset = table.dataset
    try:
        folds = make_folds(dataset, n_folds, repeats=1, seed=recipe.seed)
    except InputError:
        return None
    units = split_units(dataset, n_folds)
    is_frame = isinstance(table.X, pd.DataFrame)
    predictions = []
    for count, fold in enumerate(folds, 1):
        training = dataset.take(fold.train)
        X = training.features if is_frame else table.X[fold.train]
        columns = kept_columns(recipe.fit_selector(X, training, k, threads))
        selected = (
            table.X.iloc[:, columns]
            if is_frame
            else pd.DataFrame(table.X[:, columns].toarray()).add_prefix("f")
        )
        training = replace(training, features=selected.iloc[fold.train].reset_index(drop=True))
        model = train_model(training, recipe, np.arange(len(columns)), threads=threads)
        predictions.append(model.scores(selected.iloc[fold.test]))
        if beats_chance(
            dataset.target, folds[:count], [predictions], units, dataset.order, count < len(folds)
        ):
            return True
    return False
