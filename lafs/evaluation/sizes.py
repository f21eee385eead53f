"""Which numbers of columns, or which budgets, to try."""

import math
from collections.abc import Callable, Sequence

from ..config.run import RunConfig
from ..data.costs import Costs
from .pricing import buys_enough, cost_of, costs_of
from .results import Budget, Size

# By the number of columns to choose from. A narrow table gets a quarter, a half and three quarters of them.
_MAX_NARROW_COLUMNS = 24
_MAX_MEDIUM_COLUMNS = 200
_MEDIUM_SIZES = (5, 10, 20)
_WIDE_SIZES = (10, 20, 50)
_STEPS_PER_DOUBLING = 4  # so the chosen size is within a fifth of the least that would do
SIZE_STEP = 2 ** (1 / _STEPS_PER_DOUBLING)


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


def plan_sizes(config: RunConfig, names: Sequence[str]) -> tuple[list[float], list[float]]:
    """The sizes that every method tries, and the spare ones that the leading methods may go on to."""
    if config.searches_budgets:
        costs = costs_of(config.costs, names)
        assert costs is not None
        return _plan_budgets(config, costs)
    if not config.sizes or "auto" not in config.k or config.fdr is not None:
        return [*config.sizes], []
    most = min(len(names), config.max_k or len(names))
    return [*config.sizes], spare_sizes(config.sizes, max(1, len(config.keep)), most, round)


def size_of(config: RunConfig, features: Sequence[str]) -> Size:
    """The size at which a run with this planned config could select these features."""
    if config.searches_budgets:
        return Budget(cost_of(config.costs, features) or 0.0, len(features))
    return len(features)


def spare_sizes(
    sizes: Sequence[float], least: float, most: float, rounded: Callable[[float], float]
) -> list[float]:
    """The other sizes in a range: even steps on a log scale, and at last `most` itself.

    >>> spare_sizes([5, 10, 20], 3, 43, round)
    [3, 4, 6, 7, 8, 12, 14, 17, 24, 28, 34, 40, 43]
    """
    anchor = max(sizes)
    first, last = (math.ceil(_STEPS_PER_DOUBLING * math.log2(end / anchor)) for end in (least, most))
    steps = {rounded(anchor * 2 ** (step / _STEPS_PER_DOUBLING)) for step in range(first - 1, last)}
    return sorted(size for size in {*steps, most} - set(sizes) if least <= size <= most)


def _plan_budgets(config: RunConfig, costs: Costs) -> tuple[list[float], list[float]]:
    """Start from what the default sizes cost at the mean fee, or from the same shares of a lower `budget`."""
    n_columns = len(costs.names)
    total = costs.total(range(n_columns))
    most = total if config.budget is None else min(total, config.budget)
    if not most:
        return [0.0], []
    kept = cost_of(config.costs, config.keep) or 0
    sizes = default_sizes(n_columns)
    top = min(most, _round_budget(kept + (total - kept) * sizes[-1] / n_columns))
    start = {top, *(_round_budget(kept + (top - kept) * size / sizes[-1]) for size in sizes[:-1])}

    def usable(budgets: Sequence[float]) -> list[float]:
        limits = config.keep, config.column_groups
        return [budget for budget in budgets if budget <= most and buys_enough(costs, budget, *limits)]

    cheapest = float(costs.amounts[costs.amounts > 0].min())
    spare = usable([0.0, *spare_sizes(sorted(start), min(cheapest, most), most, _round_budget)])
    budgets = usable(sorted(start)) or spare[:1]
    return budgets, [budget for budget in spare if budget not in budgets]


def _round_budget(budget: float) -> float:
    return float(f"{budget:.2g}")
