"""Check a config against its table, so that a mistake shows before any work starts."""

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

# By the number of columns to choose from. A narrow table gets a quarter, a half and three quarters of them.
_MAX_NARROW_COLUMNS = 24
_MAX_MEDIUM_COLUMNS = 200
_MEDIUM_SIZES = (5, 10, 20)
_WIDE_SIZES = (10, 20, 50)


def count_cores(n_jobs: int) -> int:
    """The number of cores that `n_jobs` asks for, where -1 is all."""
    return cpu_count() if n_jobs == -1 else n_jobs


def default_sizes(n_columns: int, n_kept: int = 0) -> list[int]:
    """Up to three sizes that suit the table, each on top of the `n_kept` columns that must be kept.

    >>> default_sizes(8), default_sizes(60), default_sizes(5000)
    ([2, 4, 6], [5, 10, 20], [10, 20, 50])
    """
    n_free = n_columns - n_kept
    if n_free <= _MAX_NARROW_COLUMNS:
        sizes = (n_free // 4, n_free // 2, 3 * n_free // 4)
    elif n_free <= _MAX_MEDIUM_COLUMNS:
        sizes = _MEDIUM_SIZES
    else:
        sizes = _WIDE_SIZES
    return sorted({min(n_columns, n_kept + max(1, size)) for size in sizes})


def resolve_selection(config: RunConfig, names: list[str], target: Target) -> RunConfig:
    """The config with each column named as in the table, and its sizes and class weights checked."""
    keep = list(dict.fromkeys(resolve_column(name, names, "keep") for name in config.keep))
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
    return config.model_copy(update={"k": ks or config.k, "keep": keep, "column_groups": groups})


def plan_run(config: RunConfig, dataset: Dataset) -> tuple[RunConfig, list[str]]:
    """The config with its name, sizes and methods filled in, and notes on what was left out."""
    config = resolve_selection(config, dataset.names, dataset.target)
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
    eligible = set(methods) - set(BASELINES)
    if pinned:
        eligible &= set(pinned)
    if not eligible:
        raise InputError(" ".join([*notes, "No method is left that could be chosen. Add one, such as lafs."]))
    # The comparison itself chooses among sizes, so "auto" needs nothing more than the default ones.
    sizes = config.sizes or default_sizes(len(dataset.names), len(config.keep))
    return config.model_copy(update={"name": config.model_name, "k": sizes, "methods": methods}), notes
