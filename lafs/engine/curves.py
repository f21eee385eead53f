"""The curves through which a feature may act, and the evidence for each on its own."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from .compiling import kernel
from .encoding import ALL_ROWS, LEVELS, EncodedFeatures, look_up, sum_by_level
from .parallel import blocks, parallel_map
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
SQUARED_SHAPES = SHAPES**2


@dataclass(frozen=True)
class Curves:
    """For each of s features, 4 functions of its level that are centred and uncorrelated on the table."""

    heights: np.ndarray  # (4, s, LEVELS)
    variance: np.ndarray  # (4, s)
    evidence: np.ndarray  # (4, s) squared z-score against the residuals: about 1 by chance
    significant: np.ndarray  # (4, s)
    relevance: np.ndarray  # (s,) at least 1: the line's evidence, and the others' beyond chance


def fit_curves(
    features: EncodedFeatures, residuals: np.ndarray, weights: np.ndarray, settings: Settings
) -> Curves:
    """Return each feature's curves, and their evidence against the (n, R) residuals."""
    weights = weights / weights.sum()
    is_weighted = np.ptp(weights) > 0
    shares = sum_by_level(features.levels, weights[None])[0] if is_weighted else features.counts * weights[0]
    residual_sums = sum_by_level(features.levels, weights * residuals.T)
    n_curves = CURVES if settings.curves else 1

    def fit_block(block: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        block_shares = shares[block].astype(np.float32)
        line = np.empty_like(block_shares)
        straighten(features.typical[block], block_shares, RANKS, settings.rank_share, line)
        return _fit_in_turn(line, block_shares, residual_sums[:, block].astype(np.float32), n_curves)

    fitted = parallel_map(fit_block, blocks(len(features.levels), 16 * LEVELS))
    heights, variance, explained = (np.concatenate(parts, axis=1) for parts in zip(*fitted, strict=True))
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
    weighted = np.empty_like(shares)
    # Of each shape, beyond the constant and the curves so far.
    free_variance = shares @ SQUARED_SHAPES.T
    take_out(shares @ SHAPES.T, np.ones(len(shares), np.float32), free_variance)
    for i in range(n_curves):
        if i == LINE:
            heights[i] = line
        elif i == BEND:
            heights[i] = BEND_HEIGHT * abs(line)
        else:
            covariance = residual_sums @ SHAPES.T
            gain = np.einsum("rsm,rsm->sm", covariance, covariance) / (np.maximum(free_variance, 0) + 0.01)
            heights[i] = SHAPES[gain.argmax(1)]
        add_curve(shares, residual_sums, heights, variance, explained, i, weighted)
        if i < n_curves - 1:
            take_out(weighted @ SHAPES.T, variance[i], free_variance)
    return heights, variance, explained


@kernel("void(f4[:, ::1], f4[::1], f4[:, ::1])")
def take_out(covariance: np.ndarray, variance: np.ndarray, free_variance: np.ndarray) -> None:
    """Lower the shapes' (s, m) free variance by what a curve of this (s,) variance explains of them."""
    for j in range(len(variance)):
        for m in range(covariance.shape[1]):
            free_variance[j, m] -= covariance[j, m] * covariance[j, m] / variance[j]


@kernel("void(f4[:, ::1], f4[:, ::1], f4[::1], f8, f4[:, ::1])")
def straighten(
    typical: np.ndarray, shares: np.ndarray, ranks: np.ndarray, rank_share: float, lines: np.ndarray
) -> None:
    """Fill (s, LEVELS) `lines` with the soft-clipped z-score, and some of the rank to even out skew."""
    n_levels = len(ranks)
    decile = n_levels // 10
    for j in range(len(lines)):
        z = lines[j]
        middle = typical[j, n_levels // 2]
        reach = np.float32(OUTLIER_REACH) * (typical[j, n_levels - 1 - decile] - typical[j, decile])
        if reach <= 0:
            reach = np.float32(np.inf)
        largest = min(max(typical[j, n_levels - 1] - middle, middle - typical[j, 0]), reach)
        scale = np.float32(1) / (largest + np.float32(1e-37))
        mean = variance = np.float32(0)
        for level in range(n_levels):
            z[level] = min(max(typical[j, level] - middle, -reach), reach) * scale
        for level in range(n_levels):
            mean += shares[j, level] * z[level]
        for level in range(n_levels):
            z[level] -= mean
        for level in range(n_levels):
            variance += shares[j, level] * z[level] * z[level]
        knee = np.float32(SOFT_CLIP**2 * (variance + 1e-12))
        for level in range(n_levels):
            clipped = z[level] / np.sqrt(knee + z[level] * z[level])
            z[level] = np.float32(LINE_HEIGHT) * (clipped + np.float32(rank_share) * (ranks[level] - clipped))


@kernel("void(f4[:, ::1], f4[:, :, ::1], f4[:, :, ::1], f4[:, ::1], f4[:, ::1], i8, f4[:, ::1])")
def add_curve(
    shares: np.ndarray,
    residual_sums: np.ndarray,
    heights: np.ndarray,
    variance: np.ndarray,
    explained: np.ndarray,
    i: int,
    weighted: np.ndarray,
) -> None:
    """Make curve `i` of each feature orthogonal to its earlier ones, and take its fit out of the residuals.

    `weighted` (s, LEVELS) gets the curve times the shares. There is no rescaling, so that a rarely set
    column stays a small input.
    """
    n_features, n_levels = shares.shape
    for j in range(n_features):
        mean = np.float32(0)
        for level in range(n_levels):
            mean += shares[j, level] * heights[i, j, level]
        for level in range(n_levels):
            heights[i, j, level] -= mean
        for earlier in range(i):
            overlap = np.float32(0)
            for level in range(n_levels):
                overlap += shares[j, level] * heights[i, j, level] * heights[earlier, j, level]
            slope = overlap / variance[earlier, j]
            for level in range(n_levels):
                heights[i, j, level] -= slope * heights[earlier, j, level]
        spread = np.float32(1e-6)
        for level in range(n_levels):
            weighted[j, level] = shares[j, level] * heights[i, j, level]
        for level in range(n_levels):
            spread += weighted[j, level] * heights[i, j, level]
        variance[i, j] = spread
        for r in range(len(residual_sums)):
            covariance = np.float32(0)
            for level in range(n_levels):
                covariance += heights[i, j, level] * residual_sums[r, j, level]
            slope = covariance / spread
            explained[i, j] += slope * covariance / len(residual_sums)
            for level in range(n_levels):
                residual_sums[r, j, level] -= slope * weighted[j, level]


def read_curves(
    curves: Curves, levels: np.ndarray, curve: np.ndarray | int, feature: np.ndarray, rows: slice = ALL_ROWS
) -> np.ndarray:
    """Return (p, rows) the values on the table's rows of p pairs of a curve and a feature."""
    return look_up(curves.heights[curve, feature], levels, feature, rows)
