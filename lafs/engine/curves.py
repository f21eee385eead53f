"""The curves through which a feature may act, and the evidence for each on its own."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from .compiling import kernel
from .encoding import LEVELS, EncodedFeatures, blocks, look_up
from .settings import Settings

CURVES = 4  # a line, a bend, and the two SHAPES that fit best
LINE = 0
BEND = 1
LINE_HEIGHT = 2.0
BEND_HEIGHT = 1.2
SOFT_CLIP = 1.5  # standard deviations
OUTLIER_REACH = 4  # ranges between the outer deciles, so that a code such as -999 does not flatten the rest
FALSE_ALARM_RATE = 2e-3  # for each curve
RANKS = np.linspace(-1, 1, LEVELS, dtype=np.float32)
STEPS = np.where(RANKS[:-1, None] < RANKS, 1, -1)
WAVES = np.cos(np.arange(2, 17)[:, None] * np.pi * (RANKS + 1) / 2)
SHAPES = np.vstack([STEPS, WAVES]).astype(np.float32)


@dataclass(frozen=True)
class Curves:
    """For each of s features, 4 functions of its level that are centred and uncorrelated on the table."""

    heights: np.ndarray  # (4, s, LEVELS)
    variance: np.ndarray  # (4, s)
    evidence: np.ndarray  # (4, s) squared z-score against the residuals: about 1 by chance
    significant: np.ndarray  # (4, s)
    relevance: np.ndarray  # (s,) at least 1: the line's evidence, and the others' beyond chance


@kernel("void(u1[:, ::1], f4[:, ::1], f4[:, :, ::1])")
def add_by_level(levels: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Add (m, n) values to the (m, s, LEVELS) sums over the rows at each level of each feature."""
    n_features, n_rows = levels.shape
    for i in range(len(values)):
        # Several features take turns, since a run of equal levels makes each addition wait for the last.
        for start in range(0, n_features - 3, 4):
            for row in range(n_rows):
                value = values[i, row]
                for offset in range(4):
                    feature = np.uint64(start + offset)
                    sums[i, feature, levels[feature, row]] += value
        for leftover in range(n_features - n_features % 4, n_features):
            for row in range(n_rows):
                sums[i, leftover, levels[leftover, row]] += values[i, row]


def straighten(typical: np.ndarray, shares: np.ndarray, rank_share: float) -> np.ndarray:
    """Return (s, LEVELS) from -1 to 1: the soft-clipped z-score, with some of the rank to even out skew."""
    z = typical - typical[:, LEVELS // 2, None]
    reach = OUTLIER_REACH * (z[:, -1 - LEVELS // 10] - z[:, LEVELS // 10])[:, None]
    z = np.where(reach > 0, z.clip(-reach, reach), z)
    z /= abs(z).max(1, keepdims=True) + 1e-37
    z -= np.einsum("sl,sl->s", shares, z)[:, None]
    z /= np.sqrt(np.einsum("sl,sl,sl->s", shares, z, z) + 1e-12)[:, None]
    return (1 - rank_share) * z / np.sqrt(SOFT_CLIP**2 + z * z) + rank_share * RANKS


def fit_curves(
    features: EncodedFeatures, residuals: np.ndarray, weights: np.ndarray, settings: Settings
) -> Curves:
    """Return each feature's curves, and their evidence against the (n, R) residuals."""
    n_features = len(features.levels)
    weights = weights / weights.sum()
    sums = np.zeros((1 + residuals.shape[1], n_features, LEVELS), np.float32)
    add_by_level(features.levels, np.array([weights, *(weights * residuals.T)], np.float32), sums)
    heights = np.zeros((CURVES, n_features, LEVELS), np.float32)
    variance = np.zeros((CURVES, n_features), np.float32)
    explained = np.zeros((CURVES, n_features), np.float32)
    for block in blocks(n_features, 8 * LEVELS):
        line = LINE_HEIGHT * straighten(features.typical[block], sums[0, block], settings.rank_share)
        fitted = _fit_in_turn(line, sums[0, block], sums[1:, block], CURVES if settings.curves else 1)
        heights[:, block], variance[:, block], explained[:, block] = fitted

    evidence = explained / np.float32(weights**2 @ np.mean(residuals**2, axis=1) + 1e-20)
    freedom = max(1, residuals.shape[1] - 1)
    n_tries = np.where(np.arange(CURVES) > BEND, len(SHAPES) / 2, 1)[:, None]
    excess = evidence - chdtri(freedom, 0.1 / n_tries) / freedom
    relevance = 1 + evidence[LINE] + excess[BEND:].clip(0).sum(0)
    significant = evidence > chdtri(freedom, FALSE_ALARM_RATE / n_tries) / freedom
    return Curves(heights, variance, evidence, significant, relevance)


def _fit_in_turn(
    line: np.ndarray, shares: np.ndarray, residual_sums: np.ndarray, n_curves: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the curves' heights, their variances, and the variance of the residuals that each explains.

    `shares` (s, LEVELS) is the rows' weight at each level. Each curve's fit is taken out of the
    `residual_sums` (R, s, LEVELS) in place, before the next is chosen.
    """
    heights = np.zeros((CURVES, *shares.shape), np.float32)
    variance = np.zeros((CURVES, len(shares)), np.float32)
    explained = np.zeros_like(variance)
    free_variance = shares @ SHAPES.T**2 - (shares @ SHAPES.T) ** 2  # of each shape, beyond the curves so far
    for i in range(n_curves):
        if i == LINE:
            shape = line
        elif i == BEND:
            shape = BEND_HEIGHT * abs(line)
        else:
            gain = np.square(residual_sums @ SHAPES.T).sum(0) / (np.maximum(free_variance, 0) + 0.01)
            shape = SHAPES[gain.argmax(1)]
        # Gram-Schmidt without rescaling, so that a rarely set column stays a small input.
        weighted_shape = shares * shape
        heights[i] = shape - np.einsum("sl->s", weighted_shape)[:, None]
        for j in range(i):
            overlap = np.einsum("sl,sl->s", weighted_shape, heights[j])
            heights[i] -= heights[j] * (overlap / variance[j])[:, None]
        weighted = shares * heights[i]
        variance[i] = np.einsum("sl,sl->s", weighted, heights[i]) + 1e-6
        covariance = np.einsum("sl,rsl->rs", heights[i], residual_sums)
        explained[i] = np.mean(covariance**2, axis=0) / variance[i]
        if i < n_curves - 1:
            residual_sums -= (covariance / variance[i])[:, :, None] * weighted
            free_variance -= (weighted @ SHAPES.T) ** 2 / variance[i, :, None]
    return heights, variance, explained


def read_curves(
    curves: Curves, levels: np.ndarray, curve: np.ndarray | int, feature: np.ndarray
) -> np.ndarray:
    """Return (p, n) the values on the table's rows of p pairs of a curve and a feature."""
    return look_up(curves.heights[curve, feature], levels, feature)
