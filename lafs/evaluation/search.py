"""With `k: auto`, which size to score next.

The size doubles while more columns may help. Then the gap below the chosen size is halved until it closes.
A budget also buys whatever is cheap, so the same halving at last finds how few of its columns will do.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ..config.run import RunConfig
from .candidates import Candidate
from .comparison import Comparison
from .cross_validation import CrossValidation
from .recipe import Recipe
from .results import Budget, Size
from .sizes import SIZE_STEP, spare_sizes

MAX_LEADERS = 3  # Only so many methods go on, as a large subset costs nearly as much to score as all columns.


def plan_further_size(
    config: RunConfig, comparison: Comparison, names: list[str]
) -> tuple[Size, list[str]] | None:
    """The next size and the methods that go on to it, or None if the search is over."""
    if not comparison.beats_chance:
        return None
    chosen = comparison.chosen
    spare = Recipe.of(config, chosen.method, names).spare_sizes
    tried = {_limit(each) for each in comparison.eligible}

    def with_leaders(limit: float, led_at: float) -> tuple[Size, list[str]]:
        leaders = [
            each for each in comparison.candidates if each in comparison.eligible and _limit(each) == led_at
        ]
        size = int(limit) if chosen.budget is None else Budget(limit)
        return size, list(dict.fromkeys(each.method for each in leaders))[:MAX_LEADERS]

    if larger := [limit for limit in spare if limit > max(tried)]:
        doubled = min(larger, key=lambda limit: abs(limit - 2 * max(tried)))
        of_all_columns = len(names) if chosen.budget is None else comparison.cost_of(names)
        if comparison.loses_to_all_columns or (_limit(chosen) == max(tried) and doubled != of_all_columns):
            return with_leaders(doubled, max(tried))
    # A budget may be partly unspent.
    if (smaller := _halve_gap(spare, tried, chosen.k if chosen.budget is None else chosen.price)) is not None:
        return with_leaders(smaller, _limit(chosen))
    if not isinstance(chosen.size, Budget):
        return None
    same = [
        each.size
        for each in comparison.eligible
        if (each.method, each.budget) == (chosen.method, chosen.budget)
    ]
    caps = {size.k for size in same if isinstance(size, Budget) and size.k}
    ks = spare_sizes([chosen.k], min(chosen.k, max(1, len(config.keep))), chosen.k, round)
    k = _halve_gap(ks, caps, chosen.size.k or chosen.k)
    return None if k is None else (chosen.size._replace(k=int(k)), [chosen.method])


def budget_as_spent(cross_validation: CrossValidation, final: np.ndarray) -> Budget | None:
    """The most that a fold spent, if the `final` columns cost clearly more. Else None.

    The candidate won by what its folds spent, which may be far below its budget.
    """
    chosen, costs = cross_validation.comparison.chosen, cross_validation.comparison.costs
    if costs is None or not isinstance(chosen.size, Budget):
        return None
    spent = max(
        costs.total(result.subsets[chosen.size]) for result in cross_validation.results[chosen.method]
    )
    return chosen.size._replace(amount=spent) if costs.total(final) > SIZE_STEP * spent else None


def _limit(candidate: Candidate) -> float:
    return candidate.k if candidate.budget is None else candidate.budget


def _halve_gap(spare: Sequence[float], tried: Collection[float], enough: float) -> float | None:
    """The middle one of the spare sizes between `enough` and the next one below it that was tried.

    >>> _halve_gap([3, 12, 14, 17, 24], {5, 10, 20}, 20), _halve_gap([12, 14, 17], {10, 12, 14, 20}, 14)
    (14, None)
    """
    too_small = max((size for size in tried if size < enough), default=-1)
    between = [size for size in spare if too_small < size < enough]
    return between[len(between) // 2] if between else None
