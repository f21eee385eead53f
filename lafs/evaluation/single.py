"""One fit on all rows, with no comparison."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..io.dataset import SelectionInput
from ..validation.checks import column_warnings
from ..validation.profile import profile_columns
from .planning import count_cores, default_sizes, resolve_selection
from .recipe import Recipe


def warnings_about(table: SelectionInput) -> list[str]:
    """A run's warnings about columns. A sparse matrix is not profiled."""
    if not isinstance(table.X, pd.DataFrame):
        return []
    profile = profile_columns(Dataset(table.X, table.target, table.target_name))
    return [finding.message for finding in column_warnings(profile, table.target_name)]


def select_once(table: SelectionInput, config: RunConfig, method: str) -> dict[str, float]:
    """The selected columns, best first, with their importances. Of several sizes the largest is used."""
    names = table.names
    target = table.target
    config = resolve_selection(config, names, target)
    # A sparse matrix has no column names, so the selector is given positions.
    position: dict[str, Any] = {name: index for index, name in enumerate(names)}
    recipe = replace(
        Recipe.of(config, method),
        keep=[position[name] for name in config.keep],
        column_groups=[[position[name] for name in group] for group in config.column_groups],
    )
    sizes = config.sizes or default_sizes(len(names), len(config.keep))
    k: int | str = "auto" if config.k == ["auto"] else max(sizes)
    selector = recipe.selector(k, target.task, count_cores(config.n_jobs))
    selector.fit(table.X, target.as_y(), sample_weight=recipe.row_weights(target, table.weights))
    best_first = selector.ranking_.argsort()[: selector.k_]
    return {names[j]: float(selector.feature_importances_[j]) for j in best_first}
