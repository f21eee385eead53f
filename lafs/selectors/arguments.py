"""Checks of a selector's arguments, each returning the form that a `Problem` holds."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import cpu_count

from ..data.target import Target
from ..data.weights import apply_class_weight, check_weights
from ..errors import InputError, format_names, suggest

DEFAULT_K = 10


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_count(name: str, value: Any, least: int = 1) -> None:
    if not is_whole(value) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_range(name: str, value: Any, low: float, high: float = np.inf) -> None:
    if not isinstance(value, Real) or not low <= float(value) < high:
        limit = f" and below {high}" if np.isfinite(high) else ""
        raise InputError(f"{name} must be a number of at least {low}{limit}, not {value!r}.")


def largest_size(k: Any, n_columns: int, n_kept: int) -> int:
    if k is None:
        return max(min(DEFAULT_K, n_columns), n_kept)
    if isinstance(k, str) and k == "auto":
        return n_columns
    check_count("k", k)
    if k > n_columns:
        raise InputError(f"k is {k}, but X has {n_columns} feature(s). Choose k from 1 to {n_columns}.")
    if k < n_kept:
        raise InputError(f"k is {k}, but keep names {n_kept} columns, which count towards k. Raise k.")
    return int(k)


class ColumnFinder:
    """Turns the names or positions in `keep` and `column_groups` into positions."""

    def __init__(self, names: np.ndarray | None, n_columns: int) -> None:
        self.names, self.n_columns = names, n_columns
        self._by_name: dict[str, int] = {}

    def mask(self, keep: Any) -> np.ndarray:
        mask = np.zeros(self.n_columns, bool)
        if keep is not None:
            mask[self._positions(keep if _is_list(keep) else [keep], "keep")] = True
        return mask

    def groups(self, column_groups: Any) -> np.ndarray:
        """(d,) the position of the first column of each column's group."""
        groups, taken = np.arange(self.n_columns), np.zeros(self.n_columns, bool)
        if column_groups is None:
            return groups
        lists = column_groups.values() if isinstance(column_groups, Mapping) else column_groups
        if not _is_list(lists) or not all(map(_is_list, lists)):
            raise InputError("column_groups must be a list of lists of columns, such as [['lat', 'lon']].")
        for members in lists:
            at = self._positions(members, "column_groups")
            if len(twice := at[taken[at]]):
                shown = format_names(twice if self.names is None else self.names[twice])
                raise InputError(f"column_groups puts {shown} in two groups. Merge those groups.")
            groups[at], taken[at] = at.min(initial=self.n_columns), True
        return groups

    def _positions(self, columns: Iterable[Any], argument: str) -> np.ndarray:
        return np.array([self._position(column, argument) for column in columns], dtype=int)

    def _position(self, column: Any, argument: str) -> int:
        if is_whole(column) and 0 <= column < self.n_columns:
            return int(column)
        if self.names is None or not isinstance(column, str):
            allowed = "positions" if self.names is None else "names, or positions"
            raise InputError(f"{argument} holds {column!r}. Give {allowed} from 0 to {self.n_columns - 1}.")
        self._by_name = self._by_name or {name: position for position, name in enumerate(self.names)}
        if column not in self._by_name:
            raise InputError(
                f"{argument} names {column!r}, which is no column. {suggest(column, self.names)}"
            )
        return self._by_name[column]


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and hasattr(value, "__len__") and not isinstance(value, str)


def row_weights(sample_weight: Any, class_weight: Any, target: Target) -> np.ndarray:
    """(n,) sample weights times class weights, at least 0 and at most 1."""
    weights = np.ones(len(target))
    if sample_weight is not None:
        weights = check_weights(sample_weight, "sample_weight", len(target))
        weights = weights / weights.max()
    if class_weight is not None:
        weights = apply_class_weight(weights, class_weight, target)
        weights = weights / (weights.max() or 1)
    return weights


def seed_of(random_state: Any) -> int:
    """A seed below 2**31. None draws on the operating system, not on NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    check_count("random_state", random_state, least=0)
    return int(random_state) % 2**31


def thread_count(n_jobs: Any) -> int:
    """As in scikit-learn: None is one thread, -1 all cores and -2 all but one."""
    if n_jobs is None:
        return 1
    if not is_whole(n_jobs) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + int(n_jobs))
