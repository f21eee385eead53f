"""The one-standard-error rule, and the optimism of choosing by it. Higher scores are better here."""

from collections.abc import Sequence

import numpy as np


def choose(ks: Sequence[int] | np.ndarray, scores: Sequence[float] | np.ndarray, slack: float) -> int:
    """The position of the best score at the smallest k that comes within `slack` of the best.

    Ties go to the first, and NaN loses to any number.

    >>> choose([5, 10, 10, 20], [0.80, 0.89, 0.90, 0.91], slack=0.03)
    2
    """
    values = np.where(np.isnan(scores), -np.inf, scores)
    close = np.flatnonzero(values >= values.max() - slack)
    by_size_then_score = np.lexsort((-values[close], np.asarray(ks)[close]))
    return int(close[by_size_then_score[0]])


def bias_corrected_score(
    ks: Sequence[int], scores: np.ndarray, slack: float, in_bag: np.ndarray, out_of_bag: np.ndarray
) -> float:
    """Choose on each resample and score the choice on the rows left out (Tsamardinos et al. 2018).

    `in_bag` and `out_of_bag` are (resamples, candidates). They score pooled predictions on a part of the
    rows, which shifts a metric, so each candidate's are first centred on its cross-validated score.
    """
    usable = ~np.isnan(in_bag + out_of_bag).any(axis=1)
    if not usable.any():
        return float("nan")
    in_bag = in_bag[usable] - in_bag[usable].mean(axis=0) + scores
    out_of_bag = out_of_bag[usable] - out_of_bag[usable].mean(axis=0) + scores
    winners = [choose(ks, resample, slack) for resample in in_bag]
    return float(out_of_bag[np.arange(len(winners)), winners].mean())
