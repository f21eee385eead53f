"""How a column behaved within stretches of its training rows, in time order.

A night's rows are one such stretch, so what an earlier one did is no sign of a defect.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.time_order import in_time_order
from .profile import ColumnProfile, Stretches, numeric_blocks, profile_features

SHORTEST_STRETCH = 20  # rows
MIN_STRETCHES = 8  # of the longest length
LENGTH_RATIO = 3


def profile_in_order(features: pd.DataFrame, order: np.ndarray | None = None) -> dict[str, ColumnProfile]:
    """Return each column's profile, with its `stretches` and `persistence`.

    Without (n,) times in `order`, the rows count as being in time order, as a growing table's are.
    """
    profiles = profile_features(features)
    rows = np.arange(len(features)) if order is None else in_time_order(order)
    lengths = [SHORTEST_STRETCH] if len(rows) >= SHORTEST_STRETCH else []
    while lengths and lengths[-1] * LENGTH_RATIO * MIN_STRETCHES <= len(rows):
        lengths.append(lengths[-1] * LENGTH_RATIO)
    for columns, block in numeric_blocks(features):
        for name, values in zip(map(str, columns), block[:, rows], strict=True):
            codes = pd.factorize(values)[0]  # They rise with a value's first appearance; -1 is missing.
            stretches = tuple(_extremes(values, codes, length) for length in lengths)
            profiles[name] = replace(profiles[name], stretches=stretches, persistence=_persistence(codes))
    return profiles


def _extremes(values: np.ndarray, codes: np.ndarray, length: int) -> Stretches:
    start = len(values) % length  # The latest rows matter most.
    codes = codes[start:].reshape(-1, length)
    ordered = np.sort(codes, axis=1)
    places = np.arange(length)
    run_starts = np.maximum.accumulate(np.where(np.diff(ordered, prepend=-2) != 0, places, 0), axis=1)
    longest_run = np.where(ordered >= 0, places - run_starts + 1, 0).max()
    is_new = codes[1:] > np.maximum.accumulate(codes.max(axis=1))[:-1, None]
    magnitudes = np.sort(np.abs(np.where(values == 0, np.nan, values))[start:].reshape(-1, length), axis=1)
    medians = magnitudes[np.arange(len(magnitudes)), np.isfinite(magnitudes).sum(axis=1) // 2]
    medians = medians[np.isfinite(medians)]
    return Stretches(
        rows=length,
        missing_share=float((codes < 0).mean(axis=1).max()),
        commonest_share=float(longest_run / length),
        unseen_share=float(is_new[len(is_new) // 2 :].mean(axis=1).max(initial=0)),
        median_ratio=float(min(medians.max() / medians.min(), 1e9)) if len(medians) else 1.0,
    )


def _persistence(codes: np.ndarray) -> float:
    """Cohen's kappa between each value and the one before it."""
    codes = codes[codes >= 0]
    if len(codes) < 2 or not codes.any():
        return 0.0
    by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
    return float((np.mean(codes[1:] == codes[:-1]) - by_chance) / (1 - by_chance))
