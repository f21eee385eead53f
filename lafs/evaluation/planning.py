"""Check a config against its table, so that a mistake shows before any work starts."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from joblib import cpu_count

from ..config.loading import read_suite
from ..config.run import RunConfig
from ..data.costs import is_within
from ..data.dataset import Dataset
from ..data.target import Task
from ..errors import InputError, suggest
from ..io.names import resolve_column
from ..models.spec import ModelSpec, check_model, notes_on_model
from ..selectors.registry import DEFAULT_METHODS, DEFAULT_METHODS_WITH_COSTS
from .discovery import plan_discovery
from .metrics import ABSOLUTE_MARGIN, DEFAULT_METRICS
from .pricing import cost_of, format_cost, resolve_costs
from .recipe import Recipe
from .results import BASELINES
from .scoring import positive_label, resolve_scoring
from .sizes import default_sizes


def count_cores(n_jobs: int) -> int:
    """The number of cores that `n_jobs` asks for, where -1 is all."""
    return cpu_count() if n_jobs == -1 else n_jobs


def resolve_selection(config: RunConfig, names: list[str], dataset: Dataset) -> RunConfig:
    """The config with each column named as in the table, and its sizes, fees and class weights checked."""
    target = dataset.target
    keep = list(dict.fromkeys(resolve_column(name, names, "keep") for name in config.keep))
    prefer = list(dict.fromkeys(resolve_column(name, names, "prefer") for name in config.prefer))
    groups = [
        [resolve_column(name, names, "column_groups") for name in group] for group in config.column_groups
    ]
    pinned_sizes = [config.choose_k] if config.choose_k else []
    ks = sorted({*config.sizes, *pinned_sizes})
    if ks and ks[-1] > len(names):
        raise InputError(f"k is {ks[-1]}, but the table has {len(names):,} feature columns. Lower k.")
    if ks and ks[0] < len(keep):
        raise InputError(f"k is {ks[0]}, but {len(keep)} columns must be kept. Raise k, or keep fewer.")
    if config.class_weight is not None and target.classes is None:
        raise InputError(f"class_weight is for classification, and this is {target.task}. Remove it.")
    if isinstance(config.class_weight, dict) and target.classes is not None:
        labels = [str(label) for label in target.classes]
        for label in config.class_weight:
            if label not in labels:
                raise InputError(f"class_weight names the unknown label {label!r}. {suggest(label, labels)}")
    is_auto = config.choose_k is None and (not config.k or "auto" in config.k)
    k = [*ks, "auto"] if ks and is_auto else ks or config.k
    config = config.model_copy(update={"k": k, "keep": keep, "prefer": prefer, "column_groups": groups})
    roles = [dataset.target_name, config.event, *dataset.left_out, *config.drop]
    return config.model_copy(update={"costs": resolve_costs(config, names, filter(None, roles))})


def plan_run(config: RunConfig, dataset: Dataset) -> tuple[RunConfig, list[str]]:
    """The config with its name, sizes and methods filled in, and notes on what was left out."""
    config = resolve_selection(config, dataset.names, dataset)
    task = dataset.target.task
    scoring = resolve_scoring(config, dataset)
    model = ModelSpec(config.model, config.model_params)
    check_model(model, dataset, has_weights=dataset.weights is not None or config.class_weight is not None)
    if config.suite:
        read_suite(Path(config.suite))
    if config.dask and find_spec("prefect_dask") is None:
        raise InputError("The key 'dask' needs prefect-dask. Install LAFS with its [dask] extra.")

    methods, notes = _usable_methods(config, task)
    positive = positive_label(config.positive, dataset.target)
    update: dict[str, Any] = {
        "name": config.model_name,
        "methods": methods,
        "feature_sets": _resolve_feature_sets(config, dataset.names),
        "positive": None if positive is None else str(positive),
    }
    if config.margin is None and not scoring.metrics[scoring.deciding or DEFAULT_METRICS[task]].has_own_scale:
        update["margin"] = ABSOLUTE_MARGIN
    if config.fdr is not None:
        update["k"], discovery_notes = plan_discovery(config, dataset, count_cores(config.n_jobs))
        notes += discovery_notes
    elif config.searches_budgets and cost_of(config.costs, dataset.names):
        update["k"] = ["auto"]
    elif not config.sizes:
        update["k"] = [*default_sizes(len(dataset.names), len(config.keep)), "auto"]
    return config.model_copy(update=update), [*notes, *scoring.notes, *notes_on_model(model)]


def _usable_methods(config: RunConfig, task: Task) -> tuple[list[str], list[str]]:
    """The methods to compare, and a note for each that cannot do the task."""
    pins_feature_set = config.choose_method in config.feature_sets
    pinned = [config.choose_method] if config.choose_method and not pins_feature_set else []
    leaderboard = DEFAULT_METHODS if config.costs is None else DEFAULT_METHODS_WITH_COSTS
    default_methods = leaderboard if config.fdr is None else ["lafs"]
    wanted = list(dict.fromkeys([*(config.methods or default_methods), *pinned]))
    methods = [method for method in wanted if task in Recipe.of(config, method).selector(1, task).tasks]
    notes = [f"{method} cannot do {task}, so it is left out." for method in wanted if method not in methods]
    if config.fdr is not None and (others := [method for method in methods if method != "lafs"]):
        notes.append(f"Only the method lafs takes fdr, so these are left out: {', '.join(others)}.")
        methods = [method for method in methods if method == "lafs"]
    if config.prefer and "lafs" not in methods:
        notes.append("prefer has no effect, since only the method lafs takes it.")
    eligible = set(methods) - set(BASELINES)
    if pinned:
        eligible &= set(pinned)
    if not eligible and not pins_feature_set:
        raise InputError(" ".join([*notes, "No method is left that could be chosen. Add one, such as lafs."]))
    return methods, notes


def _resolve_feature_sets(config: RunConfig, names: list[str]) -> dict[str, list[str]]:
    """The user's lists, with each column once and named as in the table."""
    feature_sets = {}
    for name, columns in config.feature_sets.items():
        resolved = [resolve_column(column, names, f"feature_sets.{name}") for column in columns]
        feature_sets[name] = list(dict.fromkeys(resolved))
    pinned = feature_sets.get(config.choose_method or "")
    if pinned and config.choose_k not in (None, len(pinned)):
        raise InputError(f"The set {config.choose_method!r} has {len(pinned)} columns. Remove choose_k.")
    if pinned and config.budget is not None:
        cost = cost_of(config.costs, pinned) or 0
        if not is_within(cost, config.budget):
            raise InputError(
                f"The set {config.choose_method!r} costs {format_cost(cost)}, and the budget is "
                f"{format_cost(config.budget)}. Raise the budget, or remove choose_method."
            )
    return feature_sets
