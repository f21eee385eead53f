"""With `k: auto`, which size to score next.

The size doubles while more columns may help. Then the gap below the chosen size is halved until it closes.
A budget also buys whatever is cheap, so the same halving at last finds how few of its columns will do.
A race takes a shorter step up if that promises to be enough, and no last step down that promises to fail.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ..config.run import RunConfig
from .candidates import Candidate
from .comparison import KEPT_LEAD, Comparison
from .cross_validation import CrossValidation
from .recipe import Recipe, contestants
from .results import Budget, Size, limit_of
from .sizes import SIZE_STEP, spare_sizes

MAX_LEADERS = 3  # Only so many methods go on, as a large subset costs nearly as much to score as all columns.
BARELY_ENOUGH = 0.75  # of the loss that the choice allows


def plan_further_size(
    config: RunConfig, comparison: Comparison, names: list[str]
) -> tuple[Size, list[str]] | None:
    """The next size and the methods that go on to it, or None if the search is over."""
    if not comparison.beats_chance:
        return None
    chosen = comparison.chosen
    is_race = bool(contestants(config))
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
        if comparison.loses_to_all_columns:
            enough = _interpolate(comparison, max(tried), of_all_columns or 0) if is_race else doubled
            step = max((limit for limit in larger if limit <= min(enough, doubled)), default=larger[0])
            return with_leaders(step, max(tried))
        # Where all columns are the best and a size comes close, a race does not look between them.
        is_settled = doubled == of_all_columns or (is_race and comparison.best is comparison.all_columns)
        if _limit(chosen) == max(tried) and not is_settled:
            return with_leaders(doubled, max(tried))
    if deferred := _next_deferred(comparison, tried):
        return deferred
    # A budget may be partly unspent.
    enough = chosen.k if chosen.budget is None else chosen.price
    if (smaller := _halve_gap(spare, tried, enough)) is not None:
        is_last_step = all(_halve_gap(spare, {*tried, smaller}, end) is None for end in (smaller, enough))
        if not (is_race and is_last_step and _barely_does(comparison)):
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


def _interpolate(comparison: Comparison, largest: float, of_all_columns: float) -> float:
    """The size at which the line from the largest one to all columns comes close to them, on a log scale.

    Scores level off, so this is seldom too small.
    """
    assert comparison.all_columns is not None
    name, sign = comparison.metric, comparison.deciding_metric.sign
    best = np.nanmax([sign * each.means[name] for each in comparison.eligible])
    gap = sign * comparison.all_columns.means[name] - best
    share = float(np.clip(1 - _allowed_loss(comparison, comparison.all_columns) / gap, 0, 1))
    return largest ** (1 - share) * of_all_columns**share


def _barely_does(comparison: Comparison) -> bool:
    """Whether the chosen set gives up nearly all that it may, so that the scores are still falling there."""
    name, best = comparison.metric, comparison.best
    loss = comparison.deciding_metric.sign * (best.means[name] - comparison.chosen.means[name])
    return loss > BARELY_ENOUGH * max(_allowed_loss(comparison, best), comparison.slack)


def _allowed_loss(comparison: Comparison, best: Candidate) -> float:
    """What a smaller set may lose against `best` whatever the noise."""
    lead = comparison.deciding_metric.sign * (best.means[comparison.metric] - comparison.chance)
    return (1 - KEPT_LEAD) * lead if comparison.tolerance is None else comparison.tolerance


def _next_deferred(comparison: Comparison, tried: Collection[float]) -> tuple[Size, list[str]] | None:
    """The next size below the chosen one with its leaders, if the race has put that size off."""
    enough = _limit(comparison.chosen)
    too_small = max((limit for limit in tried if limit < enough), default=-1)
    waiting = [
        each
        for each, stop in comparison.standings()
        if stop and stop.is_deferred and too_small < _limit(each) < enough
    ]
    if not waiting:
        return None
    size = max(waiting, key=_limit).size
    return size, [each.method for each in waiting if each.size == size][:MAX_LEADERS]


def _limit(candidate: Candidate) -> float:
    return limit_of(candidate.size)


def _halve_gap(spare: Sequence[float], tried: Collection[float], enough: float) -> float | None:
    """The middle one of the spare sizes between `enough` and the next one below it that was tried.

    >>> _halve_gap([3, 12, 14, 17, 24], {5, 10, 20}, 20), _halve_gap([12, 14, 17], {10, 12, 14, 20}, 14)
    (14, None)
    """
    too_small = max((size for size in tried if size < enough), default=-1)
    between = [size for size in spare if too_small < size < enough]
    return between[len(between) // 2] if between else None
