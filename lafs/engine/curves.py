"""The curves through which a source may act, and the evidence for each on its own."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from .encoding import LEVELS, Sources, blocks
from .settings import Settings

CURVES, LINE, BEND = 4, 0, 1  # the further curves are the SHAPES that fit best
LINE_HEIGHT, BEND_HEIGHT = 2.0, 1.2
SOFT_CLIP = 1.5  # standard deviations
OUTLIER_REACH = 4  # ranges between the outer deciles, so that a code such as -999 does not flatten the rest
FALSE_ALARM = 2e-3  # for each curve
RANKS = np.linspace(-1, 1, LEVELS, dtype=np.float32)
STEPS = np.where(RANKS[:-1, None] < RANKS, 1, -1)
WAVES = np.cos(np.arange(2, 17)[:, None] * np.pi * (RANKS + 1) / 2)
SHAPES = np.vstack([STEPS, WAVES]).astype(np.float32)


@dataclass(frozen=True)
class Curves:
    """For each of s sources, 4 functions of its level that are centred and uncorrelated on the table."""

    heights: np.ndarray  # (4, s, LEVELS)
    variance: np.ndarray  # (4, s)
    evidence: np.ndarray  # (4, s) squared z-score against the residuals: about 1 by chance
    significant: np.ndarray  # (4, s)
    relevance: np.ndarray  # (s,) at least 1: the line's evidence, and the others' beyond chance


def sum_by_level(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(m, s, LEVELS) sums of (n, m) values over the rows at each level of each source."""
    n, sums = len(values), np.empty((values.shape[1], len(levels), LEVELS), np.float32)
    for block in blocks(*levels.shape):
        width = len(levels[block])
        cells = (levels[block].T + LEVELS * np.arange(width, dtype=np.int32)).ravel()
        starts = np.arange(n + 1, dtype=np.int32) * width
        marks = sparse.csc_array((np.ones(len(cells), np.float32), cells, starts), (width * LEVELS, n))
        sums[:, block] = (marks @ values.astype(np.float32)).T.reshape(-1, width, LEVELS)
    return sums


def straighten(typical: np.ndarray, shares: np.ndarray, rank_share: float) -> np.ndarray:
    """(s, LEVELS) between -1 and 1: the soft-clipped z-score, with some of the rank to even out skew."""
    z = typical - typical[:, LEVELS // 2, None]
    reach = OUTLIER_REACH * (z[:, -1 - LEVELS // 10] - z[:, LEVELS // 10])[:, None]
    z = np.where(reach > 0, z.clip(-reach, reach), z)
    z /= abs(z).max(1, keepdims=True) + 1e-37
    z -= np.einsum("sl,sl->s", shares, z)[:, None]
    z /= np.sqrt(np.einsum("sl,sl,sl->s", shares, z, z) + 1e-12)[:, None]
    return (1 - rank_share) * z / np.sqrt(SOFT_CLIP**2 + z * z) + rank_share * RANKS


def fit_curves(sources: Sources, residuals: np.ndarray, weights: np.ndarray, settings: Settings) -> Curves:
    weights = weights / weights.sum()
    sums = sum_by_level(sources.levels, weights[:, None] * np.c_[np.ones(len(weights)), residuals])
    shares, pull = sums[0], sums[1:]
    by_chance = np.float32(weights**2 @ np.mean(residuals**2, axis=1) + 1e-20)
    heights = np.zeros((CURVES, *shares.shape), np.float32)
    variance, evidence = np.zeros((2, CURVES, len(shares)), np.float32)
    room = shares @ SHAPES.T**2 - (shares @ SHAPES.T) ** 2  # each shape's variance beyond the curves so far
    line = LINE_HEIGHT * straighten(sources.typical, shares, settings.rank_share)
    for i in range(CURVES if settings.curves else 1):
        if i <= BEND:
            shape = line if i == LINE else BEND_HEIGHT * abs(line)
        else:
            shape = SHAPES[(np.square(pull @ SHAPES.T).sum(0) / (room + 0.01)).argmax(1)]
        # Gram-Schmidt without rescaling, so that a rarely set column stays a small input.
        heights[i] = shape - np.einsum("sl,sl->s", shares, shape)[:, None]
        for j in range(i):
            overlap = np.einsum("sl,sl,sl->s", shares, heights[j], shape)
            heights[i] -= heights[j] * (overlap / variance[j])[:, None]
        weighted = shares * heights[i]
        variance[i] = np.einsum("sl,sl->s", weighted, heights[i]) + 1e-6
        covariance = np.einsum("sl,rsl->rs", heights[i], pull)
        evidence[i] = np.mean(covariance**2, axis=0) / variance[i] / by_chance
        pull -= (covariance / variance[i])[:, :, None] * weighted
        room = (room - (weighted @ SHAPES.T) ** 2 / variance[i, :, None]).clip(0)
    freedom = max(1, residuals.shape[1] - 1)
    tries = np.where(np.arange(CURVES) > BEND, len(SHAPES) / 2, 1)[:, None]
    excess = evidence - chdtri(freedom, 0.1 / tries) / freedom
    relevance = 1 + evidence[LINE] + excess[BEND:].clip(0).sum(0)
    significant = evidence > chdtri(freedom, FALSE_ALARM / tries) / freedom
    return Curves(heights, variance, evidence, significant, relevance)


def read_curves(
    curves: Curves, levels: np.ndarray, curve: np.ndarray | int, source: np.ndarray
) -> np.ndarray:
    """(p, n) values on the table's rows of p pairs of a curve and a source."""
    heights, values = curves.heights[curve, source], np.empty((len(source), levels.shape[1]), np.float32)
    for block in blocks(*values.shape):
        cells = levels[source[block]] + LEVELS * np.arange(len(values[block]))[:, None]
        heights[block].take(cells, out=values[block], mode="clip")
    return values
