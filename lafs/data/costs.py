"""What columns cost. A set of columns costs the sum of the fees that it touches."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from numbers import Integral, Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError, format_names, suggest
from .price_list import read_price_list
from .values import name_key

DEFAULT = "*"
ROUNDING = 1e-11  # of a budget, so that 0.1 + 0.2 is within 0.3


class Fee(NamedTuple):
    """A column's own fee, under the column's name, or a bundle's, which is paid once for all its columns."""

    name: str
    amount: float
    columns: tuple[int, ...]  # positions
    is_bundle: bool


def is_within(cost: Any, budget: float) -> Any:
    """Whether a cost, or each of an array of costs, is within the budget, allowing for rounding."""
    return cost <= budget * (1 + ROUNDING)


class Costs:
    """The fees of a table's columns. Its methods take and return column positions.

    >>> spec = {"income": 0.02, "bureau": {"columns": ["bureau_*"], "cost": 0.4}, "*": 0.01}
    >>> costs = Costs.of(spec, ["income", "bureau_score", "bureau_debt"])
    >>> costs.total([1, 2]), costs.marginal([1]).tolist()
    (0.42, [0.02, 0.0, 0.01])
    >>> costs.fill([1, 0, 2], budget=0.42)
    array([1, 2])
    """

    def __init__(self, names: Iterable[str], fees: Iterable[Fee]) -> None:
        self.names = list(names)
        self.fees = list(fees)
        self.amounts = np.array([fee.amount for fee in self.fees], float)
        columns = np.array([column for fee in self.fees for column in fee.columns], int)
        starts = np.cumsum([0, *(len(fee.columns) for fee in self.fees)])
        shape = (len(self.names), len(self.fees))
        # (columns, fees): 1 where a column touches a fee
        self.touches = sparse.csc_array((np.ones(len(columns)), columns, starts), shape).tocsr()

    @classmethod
    def of(cls, spec: Any, names: Iterable[str], others: Iterable[str] = ()) -> "Costs":
        """Resolve `spec`, a mapping of fees or a CSV file's path, for the columns called `names`.

        `others` are more names that the spec may mention, such as dropped columns. They need no fee, and a
        fee that only they touch is left out.
        """
        if isinstance(spec, str | PathLike):
            entries = read_price_list(spec)
        elif isinstance(spec, Mapping | pd.Series):
            entries = list(spec.items())
        else:
            raise InputError(
                "costs must map names to fees, such as {'income': 0.02, '*': 0.01}, or be a CSV file's path. "
                f"It is of type {type(spec).__name__}."
            )
        columns = _Columns(list(names), others)
        own = _own_fees([entry for entry in entries if not isinstance(entry[1], Mapping)], columns)
        bundles = [_bundle(name, entry, columns) for name, entry in entries if isinstance(entry, Mapping)]
        costs = cls(columns.names, own + [bundle for bundle in bundles if bundle.columns])
        unpriced = np.flatnonzero(np.diff(costs.touches.indptr) == 0)
        if len(unpriced):
            raise InputError(
                f"costs has no fee for {format_names(costs.names[column] for column in unpriced)}. "
                f"Give each a fee, which may be 0, or give the fee {DEFAULT!r} for all columns without one."
            )
        return costs

    def as_spec(self) -> dict[str, Any]:
        """Return the same fees as a plain mapping, with exact names in place of patterns."""
        spec: dict[str, Any] = {fee.name: fee.amount for fee in self.fees if not fee.is_bundle}
        for fee in self.fees:
            if fee.is_bundle:
                name = fee.name
                while name in spec:  # A column of that name has an own fee.
                    name += " (bundle)"
                spec[name] = {"columns": [self.names[column] for column in fee.columns], "cost": fee.amount}
        return spec

    def paid(self, columns: Iterable[int]) -> np.ndarray:
        """Return a mask of the `fees` that these columns touch."""
        paid = np.zeros(len(self.fees), bool)
        starts = self.touches.indptr
        for column in columns:
            paid[self.touches.indices[starts[column] : starts[column + 1]]] = True
        return paid

    def total(self, columns: Iterable[int]) -> float:
        """Return what these columns cost together."""
        return float(f"{math.fsum(self.amounts[self.paid(columns)]):.15g}")  # 0.3, not 0.30000000000000004

    def marginal(self, columns: Iterable[int]) -> np.ndarray:
        """Return (d,): what each column would add to the cost of these."""
        return self.touches @ (self.amounts * ~self.paid(columns))

    def shares(self, values: np.ndarray, paid_for: Iterable[int] = ()) -> np.ndarray:
        """Return (d,) costs, with each fee split among its columns in proportion to their (d,) values.

        The fees of the columns `paid_for` count as 0.
        """
        totals = self.touches.T @ values
        unpaid = self.amounts * ~self.paid(paid_for)
        return values * (self.touches @ (unpaid / np.where(totals > 0, totals, 1)))

    def max_size(self, budget: float) -> int:
        """Return a number of columns that no set within the budget exceeds."""
        return int(is_within(np.sort(self.shares(np.ones(len(self.names)))).cumsum(), budget).sum())

    def fill(self, order: Iterable[int], budget: float, groups: np.ndarray | None = None) -> np.ndarray:
        """Take the columns in this order, and skip those that no longer fit.

        Columns with the same number in `groups` (d,) are taken or skipped together.
        """
        members = defaultdict(list)
        for column in order:
            members[column if groups is None else groups[column]].append(column)
        starts, fees = self.touches.indptr.tolist(), self.touches.indices.tolist()
        amounts = self.amounts.tolist()
        chosen: list[int] = []
        paid: set[int] = set()
        spent = 0.0
        for columns in members.values():
            due = {fee for column in columns for fee in fees[starts[column] : starts[column + 1]]} - paid
            cost = spent + sum(amounts[fee] for fee in due)
            if is_within(cost, budget):
                chosen += columns
                paid |= due
                spent = cost
        return np.array(chosen, int)

    def check_budget(self, budget: Any, keep: Iterable[int] = (), groups: np.ndarray | None = None) -> None:
        """Raise InputError unless the budget buys a column, and all of `keep` with their (d,) `groups`."""
        _check_amount(budget, "budget")
        groups = np.arange(len(self.names)) if groups is None else groups
        kept = np.flatnonzero(np.isin(groups, groups[list(keep)]))
        if not is_within(self.total(kept), budget):
            raise InputError(
                f"The budget is {float(budget):.12g}, but keep costs {self.total(kept):.12g}, for "
                f"{format_names(self.names[column] for column in kept)}. Raise the budget, or keep less."
            )
        members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        prices = (((members @ self.touches) > 0) @ self.amounts)[groups]
        if not is_within(prices.min(), budget):
            raise InputError(
                f"The budget of {float(budget):.12g} buys no column. The cheapest, "
                f"{self.names[prices.argmin()]!r}, costs {prices.min():.12g}. Raise the budget."
            )


class _Columns:
    """Finds the columns that a name or a pattern stands for."""

    def __init__(self, names: list[str], others: Iterable[str]) -> None:
        self.names = names
        self.known = {name: position for position, name in enumerate(dict.fromkeys([*names, *others]))}

    def is_pattern(self, name: Any) -> bool:
        return isinstance(name, str) and name not in self.known and any(sign in name for sign in "*?[")

    def find(self, name: Any) -> list[int]:
        """Return positions in `names`. There are none if only the other names match."""
        if isinstance(name, bool) or not isinstance(name, str | Integral):
            raise InputError(f"costs holds {name!r} in place of a column's name. Put the name in quotes.")
        if str(name) in self.known:
            found = [str(name)]
        elif self.is_pattern(name):
            found = [known for known in self.known if fnmatchcase(known, str(name))]
            if not found:
                raise InputError(
                    f"The pattern {name!r} in costs matches no column. {suggest(name, self.known)}"
                )
        else:
            found = [known for known in self.known if name_key(known) == name_key(str(name))]
            if len(found) != 1:
                raise InputError(f"costs names {name!r}, which is no column. {suggest(name, self.known)}")
        return [self.known[known] for known in found if self.known[known] < len(self.names)]


def _own_fees(entries: list[tuple[Any, Any]], columns: _Columns) -> list[Fee]:
    """A column's own fee is the one under its name, or else under a pattern, or else the default."""
    by_name: dict[int, tuple[Any, float]] = {}
    by_pattern: dict[int, tuple[Any, float]] = {}
    default = None
    for name, value in sorted(entries, key=lambda entry: columns.is_pattern(entry[0])):
        amount = _check_amount(value, f"The fee of {name!r} in costs")
        is_pattern = columns.is_pattern(name)
        if is_pattern and name == DEFAULT and default in (None, amount):
            default = amount
            continue
        if is_pattern and name == DEFAULT:
            raise InputError(f"costs has two fees for {DEFAULT!r}. Keep one.")
        for column in columns.find(name):
            if is_pattern and column in by_name:
                continue
            first, first_amount = (by_pattern if is_pattern else by_name).setdefault(column, (name, amount))
            if first_amount != amount:
                raise InputError(
                    f"costs gives {columns.names[column]!r} two own fees: {first_amount:g} as {first!r} and "
                    f"{amount:g} as {name!r}. Give it one, under its exact name."
                )
    amounts = {} if default is None else dict.fromkeys(range(len(columns.names)), default)
    amounts |= {column: amount for column, (_, amount) in (by_pattern | by_name).items()}
    return [Fee(columns.names[column], amounts[column], (column,), False) for column in sorted(amounts)]


def _bundle(name: Any, entry: Mapping[Any, Any], columns: _Columns) -> Fee:
    if set(entry) != {"columns", "cost"}:
        raise InputError(
            f"The bundle {name!r} in costs must have the keys 'columns' and 'cost', and has "
            f"{format_names(entry) or 'none'}."
        )
    listed = entry["columns"]
    listed = list(listed) if pd.api.types.is_list_like(listed) else [listed]
    if not listed:
        raise InputError(f"The bundle {name!r} in costs has no columns. List some, or remove it.")
    positions = {column for member in listed for column in columns.find(member)}
    amount = _check_amount(entry["cost"], f"The fee of {name!r} in costs")
    return Fee(str(name), amount, tuple(sorted(positions)), True)


def _check_amount(value: Any, subject: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{subject} must be a finite number of at least 0, not {value!r}.")
    return float(value)
