"""The bootstrap over rows or groups, with each resample held as row weights."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

_BLOCK_CELLS = 250_000  # Weights handled at once: they stay in the processor's cache.
_MAX_SCORED_CELLS = 50_000_000  # about a second's work


def affordable_resamples(cells: int, min_resamples: int, max_resamples: int) -> int:
    """How many resamples to draw when each scores `cells` predictions.

    >>> affordable_resamples(500, 200, 1000), affordable_resamples(10**7, 200, 1000)
    (1000, 200)
    """
    return int(np.clip(_MAX_SCORED_CELLS // max(cells, 1), min_resamples, max_resamples))


def resample_counts(
    n_rows: int, resamples: int, seed: int, groups: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Blocks (some resamples, n_rows) of how often each row was drawn. A group's rows are drawn together."""
    rng = np.random.default_rng(seed)
    unit = np.arange(n_rows) if groups is None else pd.factorize(groups, use_na_sentinel=False)[0]
    n_units = int(unit.max()) + 1
    step = max(1, _BLOCK_CELLS // n_rows)
    for done in range(0, resamples, step):
        draws = rng.integers(n_units, size=(min(step, resamples - done), n_units))
        yield np.array([np.bincount(draw, minlength=n_units)[unit] for draw in draws], dtype=float)


def bootstrap_scores(
    scorers: Sequence[Callable[[np.ndarray], np.ndarray]],
    n_rows: int,
    *,
    resamples: int,
    seed: int,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    out_of_bag: bool = False,
) -> np.ndarray:
    """(resamples, scorers): every scorer on the same resamples, or on the rows that they left out.

    The scorers come from `lafs.evaluation.metrics.scorer`. One seed always gives the same resamples.
    """
    blocks = []
    for counts in resample_counts(n_rows, resamples, seed, groups):
        drawn = (counts == 0).astype(float) if out_of_bag else counts
        if weights is not None:
            drawn = drawn * weights
        blocks.append(np.column_stack([scorer(drawn) for scorer in scorers]))
    return np.concatenate(blocks)
