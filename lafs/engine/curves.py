"""The curves through which a source may act, and the evidence for each on its own."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from .encoding import LEVELS, blocks
from .settings import Settings

LINE, BEND = 0, 1  # any further curves are waves


@dataclass(frozen=True)
class Curves:
    """For each of s sources, 4 functions of its level that are centred and uncorrelated on the table."""

    heights: np.ndarray  # (4, s, LEVELS)
    variance: np.ndarray  # (4, s)
    evidence: np.ndarray  # (4, s) squared z-score against the residuals: about 1 by chance
    significant: np.ndarray  # (4, s)

    @property
    def relevance(self) -> np.ndarray:
        """(s,) at least 1: the line's evidence, and the other curves' where it is more than chance."""
        return 1 + self.evidence[LINE] + (self.evidence[BEND:] - 3).clip(0).sum(0)


def sum_by_level(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(m, s, LEVELS) sums of (n, m) values over the rows at each level of each source."""
    n, sums = len(values), np.empty((values.shape[1], len(levels), LEVELS), np.float32)
    for block in blocks(*levels.shape):
        width = len(levels[block])
        cells = (levels[block].T + LEVELS * np.arange(width, dtype=np.int32)).ravel()
        starts = np.arange(n + 1, dtype=np.int32) * width
        marks = sparse.csc_array((np.ones(len(cells), np.float32), cells, starts), (width * LEVELS, n))
        sums[:, block] = (marks @ values).T.reshape(-1, width, LEVELS)
    return sums


def fit_curves(levels: np.ndarray, residuals: np.ndarray, weights: np.ndarray, settings: Settings) -> Curves:
    weights = weights / weights.sum()
    sums = sum_by_level(
        levels, (weights[:, None] * np.c_[np.ones(len(weights)), residuals]).astype(np.float32)
    )
    shares, pull = sums[0], sums[1:]
    z = np.linspace(-1, 1, LEVELS, dtype=np.float32)
    shapes = [
        settings.spread * z,
        settings.spread * settings.bend * abs(z),
        np.sin(1.5 * np.pi * z),
        np.cos(2 * np.pi * z),
    ]
    heights = np.empty((len(shapes), *shares.shape), np.float32)
    variance = np.empty(heights.shape[:2], np.float32)
    # Gram-Schmidt without rescaling, so that a rarely set column stays a small input.
    for i, shape in enumerate(shapes):
        heights[i] = shape - (shares @ shape)[:, None]
        for j in range(i):
            heights[i] -= heights[j] * ((shares * heights[j]) @ shape / (variance[j] + 1e-9))[:, None]
        variance[i] = np.einsum("sl,sl,sl->s", shares, heights[i], heights[i])
    by_chance = weights**2 @ np.mean(residuals**2, axis=1) + 1e-30
    covariance = np.einsum("csl,rsl->csr", heights, pull)
    evidence = np.mean(covariance**2, axis=2) / (variance + 1e-6) / by_chance
    if not settings.curves:
        evidence[BEND:] = 0
    freedom = max(1, residuals.shape[1] - 1)
    return Curves(heights, variance, evidence, evidence > chdtri(freedom, 5e-4) / freedom)


def read_curves(
    curves: Curves, levels: np.ndarray, curve: np.ndarray | int, source: np.ndarray
) -> np.ndarray:
    """(p, n) values on the table's rows of p pairs of a curve and a source."""
    heights, values = curves.heights[curve, source], np.empty((len(source), levels.shape[1]), np.float32)
    for block in blocks(*values.shape):
        cells = levels[source[block]] + LEVELS * np.arange(len(values[block]))[:, None]
        heights[block].take(cells, out=values[block], mode="clip")
    return values
