"""Columns that tell more about the target than they did: a leak, or a signal that has moved to them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..distributions import Distribution, centred_outcomes, measure_association
from ..table_summary import TableSummary
from .scope import Scope

MIN_RISE = 0.03
MAX_LEAD = 0.35  # over the strongest column in training
MAX_ASSOCIATION = 0.85
_MAX_UNEXPLAINED_RATIO = 4.0
_MIN_FILLED_ROWS = 50
_MIN_Z = 4.0
_MIN_OUTCOMES = 10  # events, or rows outside the largest class


@dataclass(frozen=True)
class Rise:
    """A clear rise in the share of the target's variance that one column explains."""

    column: str
    before: float
    now: float


def find_rises(summary: TableSummary, scope: Scope) -> list[Rise]:
    """The columns that clearly tell more than they did in training, strongest first."""
    dataset = scope.dataset
    target = dataset.target
    n_outcomes = len(target)
    if target.event is not None:
        n_outcomes = int(target.event.sum())
    elif target.classes is not None:
        n_outcomes -= np.bincount(target.values).max()
    if n_outcomes < _MIN_OUTCOMES:
        return []
    # A rare outcome leaves fewer rows that count.
    n_effective = scope.n_units * min(1, 3 * n_outcomes / len(target))
    noise = _MIN_Z * np.sqrt(1 / n_effective + 1 / scope.n_old_units)
    outcomes = centred_outcomes(target)
    rises = []
    for name, column in dataset.features.items():
        old = summary.columns.get(str(name))
        if old is None or old.association is None:
            continue
        now = _association(column, outcomes)
        if now - old.association > MIN_RISE and _fisher_z(now) - _fisher_z(old.association) > noise:
            rises.append(Rise(str(name), old.association, now))
    return sorted(rises, key=lambda rise: rise.before - rise.now)


def is_leak(rise: Rise, summary: TableSummary, scope: Scope, is_champions: bool) -> bool:
    """Whether the column tells too much, or has made the target easier than it ever was."""
    is_nearly_exact = rise.now > MAX_ASSOCIATION and 1 - rise.before > _MAX_UNEXPLAINED_RATIO * (1 - rise.now)
    if is_nearly_exact:
        return True
    if scope.has_champion_fallen and not is_champions:
        return False  # The signal has left the champion's columns, which a leak elsewhere does not cause.
    is_easier = scope.challenger_score is not None and scope.challenger_score.rose()
    # A strong column tells even more in a quiet period.
    has_doubled = rise.now > 2 * rise.before
    return rise.now > _strongest(summary) + MAX_LEAD or (is_easier and has_doubled)


def find_leaking_new_columns(summary: TableSummary, scope: Scope) -> list[str]:
    """The added columns that nearly equal the target where they are filled, or make the challenger do so."""
    score = scope.challenger_score
    if score is None or not score.rose():
        return []
    limit = MAX_ASSOCIATION
    if score.rose(1 - 1 / _MAX_UNEXPLAINED_RATIO):
        limit = max(_strongest(summary), MAX_LEAD)
    leaking = []
    for name, column in scope.dataset.features.items():
        is_filled = column.notna().to_numpy()
        if name not in summary.columns and is_filled.sum() >= _MIN_FILLED_ROWS:
            outcomes = centred_outcomes(scope.dataset.target.take(is_filled))
            if _association(column[is_filled], outcomes) > limit:
                leaking.append(str(name))
    return leaking


def _association(column: pd.Series, outcomes: np.ndarray) -> float:
    distribution = Distribution.of_column(column)
    return measure_association(distribution.codes(column), distribution.kind, outcomes)


def _strongest(summary: TableSummary) -> float:
    return max(column.association or 0 for column in summary.columns.values())


def _fisher_z(association: float) -> float:
    return float(np.arctanh(np.sqrt(min(association, 0.999))))
