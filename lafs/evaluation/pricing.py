"""A run's fees: from what the user wrote to the plain mapping that its config, jobs and version carry."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ..config.run import RunConfig
from ..data.costs import DEFAULT, Costs
from ..errors import InputError
from ..selectors.arguments import ColumnFinder

_MAX_EXACT_DIGITS = 8


def resolve_costs(config: RunConfig, names: list[str], others: Iterable[str]) -> dict[str, Any] | None:
    """Check `costs` and `budget`, and return the fees by exact name. `others` are the columns left out.

    A file's content thus becomes part of the config, and so of every cache key and fingerprint.
    """
    if config.costs is None:
        if config.budget is not None:
            raise InputError("A budget needs costs. Give the fees, such as --costs 'income=0.02,*=0.01'.")
        return None
    costs = Costs.of(config.costs, names, others)
    if config.budget is not None:
        costs.check_budget(config.budget, *find_constraints(names, config.keep, config.column_groups))
    spec = costs.as_spec()
    own_fees = [fee.amount for fee in costs.fees if not fee.is_bundle]
    if len(own_fees) < len(names) or DEFAULT in spec:
        return spec
    ((commonest, _),) = Counter(own_fees).most_common(1)  # A wide table's config stays short.
    return {name: fee for name, fee in spec.items() if fee != commonest} | {DEFAULT: commonest}


def costs_of(spec: Any, names: Sequence[str]) -> Costs | None:
    """The `costs` of a planned config, a recipe or a version, for all or some of its table's columns."""
    if spec is None:
        return None
    mentioned = [
        column
        for name, fee in spec.items()
        for column in (fee["columns"] if isinstance(fee, Mapping) else [name])
        if column != DEFAULT
    ]
    return Costs.of(spec, names, mentioned)


def cost_of(spec: Any, columns: Sequence[str]) -> float | None:
    """What these columns cost together, or None without costs. `spec` is as for `costs_of`."""
    costs = costs_of(spec, columns)
    return None if costs is None else costs.total(range(len(columns)))


def buys_enough(costs: Costs, budget: float, keep: list[str], column_groups: list[list[str]]) -> bool:
    """Whether the budget buys a column, and all that must be kept."""
    try:
        costs.check_budget(budget, *find_constraints(costs.names, keep, column_groups))
    except InputError:
        return False
    return True


def format_cost(cost: float) -> str:
    """A cost as text. A sum of fees is exact, and a figure without an end, such as a mean, is rounded.

    >>> [format_cost(cost) for cost in (0.1 + 0.2, 0.00001, 1234.56, 1 / 3, 1234567.891)]
    ['0.3', '0.00001', '1,234.56', '0.3333', '1,234,568']
    """
    shown = f"{cost:.{_MAX_EXACT_DIGITS}g}"
    if not math.isclose(float(shown), cost, rel_tol=1e-11):
        shown = f"{cost:.0f}" if cost >= 1000 else f"{cost:.4g}"
    return f"{Decimal(shown):,f}"


def find_constraints(
    names: list[str], keep: list[str], column_groups: list[list[str]]
) -> tuple[Any, np.ndarray]:
    """The positions of `keep`, and (d,) each column's group."""
    finder = ColumnFinder(np.array(names, dtype=object), len(names))
    return np.flatnonzero(finder.mask(keep, "keep")), finder.groups(column_groups)
