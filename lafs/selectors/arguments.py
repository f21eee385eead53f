"""Turns a selector's arguments into the form that a `Problem` holds."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from ..data.costs import Costs
from ..data.target import Target
from ..data.weights import apply_class_weight, check_weights
from ..errors import InputError, format_names, suggest
from .checks import is_integer

DEFAULT_K = 10
MAX_SEED = 2**31 - 1


def resolve_k(k: int | str | None, n_columns: int, n_kept: int) -> int:
    """Return the size of the largest subset that the fit must serve."""
    if k is None:
        return max(min(DEFAULT_K, n_columns), n_kept)
    if isinstance(k, str):  # "auto"
        return n_columns
    if k > n_columns:
        raise InputError(f"k is {k}, but X has {n_columns} feature(s). Choose k from 1 to {n_columns}.")
    if k < n_kept:
        raise InputError(f"k is {k}, but keep names {n_kept} columns, which count towards k. Raise k.")
    return int(k)


def resolve_costs(spec: Any, names: np.ndarray | None, n_columns: int, has_budget: bool) -> Costs | None:
    """Return the fees. Columns without names go by their positions."""
    if spec is None and has_budget:
        raise InputError("A budget needs costs. Give the fees, such as costs={'income': 0.02, '*': 0.01}.")
    return None if spec is None else Costs.of(spec, map(str, range(n_columns) if names is None else names))


class ColumnFinder:
    """Turns the names or positions in `keep`, `prefer` and `column_groups` into positions."""

    def __init__(self, names: np.ndarray | None, n_columns: int) -> None:
        self.names = names
        self.n_columns = n_columns

    def mask(self, columns: Any, argument: str) -> np.ndarray:
        """Return a (d,) mask of the columns that the named argument lists."""
        mask = np.zeros(self.n_columns, bool)
        if columns is not None:
            mask[self._positions(columns if _is_list(columns) else [columns], argument)] = True
        return mask

    def groups(self, column_groups: Any) -> np.ndarray:
        """Return (d,) group numbers. A group's number is the position of its first column."""
        groups = np.arange(self.n_columns)
        if column_groups is None:
            return groups
        lists = column_groups.values() if isinstance(column_groups, Mapping) else column_groups
        if not _is_list(lists) or not all(map(_is_list, lists)):
            raise InputError("column_groups must be a list of lists of columns, such as [['lat', 'lon']].")
        grouped = np.zeros(self.n_columns, bool)
        for members in lists:
            positions = self._positions(members, "column_groups")
            repeated = positions[grouped[positions]]
            if len(repeated):
                listed = format_names(repeated if self.names is None else self.names[repeated])
                raise InputError(f"column_groups puts {listed} in two groups. Merge those groups.")
            groups[positions] = positions.min(initial=self.n_columns)
            grouped[positions] = True
        return groups

    @cached_property
    def _position_by_name(self) -> dict[str, int]:
        assert self.names is not None
        return {name: position for position, name in enumerate(self.names)}

    def _positions(self, columns: Iterable[Any], argument: str) -> np.ndarray:
        return np.array([self._position(column, argument) for column in columns], dtype=int)

    def _position(self, column: Any, argument: str) -> int:
        if is_integer(column) and 0 <= column < self.n_columns:
            return int(column)
        if self.names is None or not isinstance(column, str):
            allowed = "positions" if self.names is None else "names, or positions"
            raise InputError(f"{argument} holds {column!r}. Give {allowed} from 0 to {self.n_columns - 1}.")
        if column not in self._position_by_name:
            raise InputError(
                f"{argument} names {column!r}, which is no column. {suggest(column, self.names)}"
            )
        return self._position_by_name[column]


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and hasattr(value, "__len__") and not isinstance(value, str)


def row_weights(sample_weight: Any, class_weight: Any, target: Target) -> np.ndarray:
    """Return (n,) sample weights times class weights, scaled to lie between 0 and 1."""
    weights = np.ones(len(target))
    if sample_weight is not None:
        weights = check_weights(sample_weight, "sample_weight", len(target))
        weights = weights / weights.max()
    if class_weight is not None:
        weights = apply_class_weight(weights, class_weight, target)
        weights = weights / (weights.max() or 1)
    return weights


def row_group_codes(groups: Any, n_rows: int) -> np.ndarray | None:
    """Return (n,) codes for the `groups` of `fit`."""
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"groups has the shape {labels.shape}, and X has {n_rows:,} rows. Give one group for each row. "
            "Groups of columns go in column_groups."
        )
    codes = pd.factorize(labels.ravel())[0]
    if (codes < 0).any():
        raise InputError(f"groups is missing in {(codes < 0).sum():,} row(s). Give each row a group.")
    return codes


def resolve_seed(random_state: Any) -> int:
    """Return a seed of at most MAX_SEED. None draws on the operating system, not on NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(MAX_SEED))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(MAX_SEED))
    return int(random_state) % (MAX_SEED + 1)


def resolve_threads(n_jobs: int | None) -> int:
    """Return the number of threads. As in scikit-learn, None is one, -1 all cores and -2 all but one."""
    if n_jobs is None:
        return 1
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + int(n_jobs))
