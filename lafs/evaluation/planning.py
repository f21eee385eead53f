"""Fitting a config to its table, so that a mistake shows before any work starts."""

from importlib.util import find_spec
from pathlib import Path

from joblib import cpu_count

from ..config.loading import read_suite
from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.target import Target
from ..errors import InputError, suggest
from ..io.names import resolve_column
from ..selectors.registry import DEFAULT_METHODS
from .metrics import check_metric
from .recipe import Recipe
from .results import BASELINES


def count_cores(n_jobs: int) -> int:
    return cpu_count() if n_jobs == -1 else n_jobs


def default_sizes(d: int, forced: int = 0) -> list[int]:
    """Three sizes that suit a table of d columns.

    >>> default_sizes(8), default_sizes(60), default_sizes(5000)
    ([2, 4, 6], [5, 10, 20], [10, 20, 50])
    """
    free = d - forced
    sizes = (
        (10, 20, 50) if free > 200 else (5, 10, 20) if free > 24 else (free // 4, free // 2, 3 * free // 4)
    )
    return sorted({min(d, forced + max(1, size)) for size in sizes})


def fit_selection(config: RunConfig, names: list[str], target: Target) -> RunConfig:
    """The config with the table's own spelling of each column, and its sizes and weights checked."""
    keep = list(dict.fromkeys(resolve_column(name, names, "keep") for name in config.keep))
    groups = [
        [resolve_column(name, names, "column_groups") for name in group] for group in config.column_groups
    ]
    ks = sorted({*config.sizes, *([config.choose_k] if config.choose_k else [])})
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
    return config.model_copy(update={"k": ks or config.k, "keep": keep, "column_groups": groups})


def plan_run(config: RunConfig, dataset: Dataset) -> tuple[RunConfig, list[str]]:
    """The config with its name, sizes and methods filled in, and notes on what was left out."""
    config = fit_selection(config, dataset.names, dataset.target)
    task = dataset.target.task
    if config.metric:
        check_metric(config.metric, task)
    if config.suite:
        read_suite(Path(config.suite))
    if config.dask and find_spec("prefect_dask") is None:
        raise InputError("The key 'dask' needs prefect-dask. Install LAFS with its [dask] extra.")

    pinned = [config.choose_method] if config.choose_method else []
    wanted = list(dict.fromkeys([*(config.methods or DEFAULT_METHODS), *pinned]))
    methods = [method for method in wanted if task in Recipe.of(config, method).selector(1, task).tasks]
    notes = [f"{method} cannot do {task}, so it is left out." for method in wanted if method not in methods]
    if not set(pinned or methods) & set(methods) - set(BASELINES):
        raise InputError(" ".join([*notes, "No method is left that could be chosen. Add one, such as lafs."]))
    # The comparison itself chooses among sizes, so "auto" needs nothing more than the default ones.
    sizes = config.sizes or default_sizes(len(dataset.names), len(config.keep))
    return config.model_copy(update={"name": config.model_name, "k": sizes, "methods": methods}), notes
