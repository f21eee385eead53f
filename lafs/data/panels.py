"""Panels: tables that hold the same subjects in one period after another."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from .target import Target
from .time_order import periods_of

_N_PERIODS = 6
_N_PERIODS_FOR_TREND = 50
_N_LAGS = 60
_MIN_SUBJECTS_TO_HOLD_OUT = 20
_MAX_LASTING_CORRELATION = 0.5
_MIN_EXCESS_CORRELATION = 0.05
_MAX_GAP_SHARE = 1 / 3  # of the table's span, so that the folds have rows left


def groups_recur(groups: np.ndarray, order: np.ndarray) -> bool:
    """Whether most later rows belong to a group that an earlier period has too."""
    periods = pd.Series(periods_of(order, _N_PERIODS))
    first_period = periods.groupby(groups).transform("min")
    return bool((first_period < periods).sum() > (periods > 0).sum() / 2)


def measure_persistence(groups: np.ndarray, order: np.ndarray, target: Target) -> float:
    """For how long a subject's label stays more like its own than it does in the long run.

    Labels such as "an event in the next 12 weeks" overlap, and so persist for 12 weeks. The result is
    infinite where no gap would do, and there are enough subjects to test on some and train on the others.
    """
    subjects = pd.factorize(groups)[0]
    rows = np.lexsort((order, subjects))
    subjects, times = subjects[rows], order[rows]
    outcomes = pd.DataFrame(_outcomes(target)[rows])
    # What all subjects share at a time is drift, and no subject's own.
    outcomes -= outcomes.groupby(periods_of(times, _N_PERIODS_FOR_TREND)).transform("mean")
    values = outcomes.to_numpy()
    variance = np.mean(values**2)
    if not variance:
        return 0.0

    typical_size = np.median(np.bincount(subjects)[subjects])
    steps = np.unique(np.geomspace(1, max(1, 2 * typical_size // 3), _N_LAGS).round().astype(int))
    lags, correlations = np.zeros((2, len(steps)))
    for index, step in enumerate(steps):
        earlier = np.flatnonzero(subjects[:-step] == subjects[step:])
        lags[index] = np.median(times[earlier + step] - times[earlier])
        correlations[index] = 1 - np.mean((values[earlier + step] - values[earlier]) ** 2) / 2 / variance

    lasting = max(0.0, correlations[steps >= 0.6 * steps[-1]].mean())
    first_settled = int(np.argmax(correlations <= lasting + _MIN_EXCESS_CORRELATION))
    persistence = float(lags[first_settled]) if first_settled else 0.0
    max_gap = _MAX_GAP_SHARE * np.ptp(times)
    outlasts_any_gap = lasting > _MAX_LASTING_CORRELATION or persistence > max_gap
    if outlasts_any_gap and subjects.max() + 1 >= _MIN_SUBJECTS_TO_HOLD_OUT:
        return np.inf
    return float(min(persistence, max_gap))


def _outcomes(target: Target) -> np.ndarray:
    """(n, C) class indicators, or (n, 1) ranks of the response or of the time."""
    if target.task == "classification":
        return (target.values[:, None] == np.argsort(-np.bincount(target.values))[:10]).astype(float)
    return rankdata(target.values)[:, None] / len(target)
