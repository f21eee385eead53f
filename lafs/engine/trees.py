"""Small gradient-boosted trees on the features' levels, for the teacher.

Shapes: s features, n rows, C outputs.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiling import kernel
from .objectives import PointwiseObjective

DEPTH = 4
N_LEAVES = 2**DEPTH
MAX_TREES = 30
LEARNING_RATE = 0.25
L2_PENALTY = 5.0
FEATURE_SHARE = 0.3  # of the features are tried at each depth of a tree
MAX_FEATURES = 16
TREES_PER_CHECK = 5  # of the held-out loss
MIN_TREES = 10
PATIENCE = 10  # trees
N_BINS = 49  # equals encoding.LEVELS, which a cached kernel must not import
FIXED_POINT_RANGE = 2**30  # of a sum of gradients or hessians, so that each fits in 32 bits
INTERLEAVED = 4  # histograms that are filled at once
STRIDE = MAX_FEATURES * N_LEAVES // 2 + 8  # between a histogram's bins; a power of two would thrash the cache


class Boosted(NamedTuple):
    predictions: np.ndarray  # (C, n)
    gain: np.ndarray  # (s,) by how much each feature's splits lowered the training loss


def draw_features(n_features: int, rng: np.random.Generator) -> np.ndarray:
    """Return (MAX_TREES, DEPTH, m) the features to try at each depth of each tree."""
    n_tried = int(np.clip(round(FEATURE_SHARE * n_features), 1, MAX_FEATURES))
    # Shuffled like a deck of cards, so that every feature is tried about equally often.
    n_draws = MAX_TREES * DEPTH * n_tried
    decks = rng.permuted(np.tile(np.arange(n_features), (n_draws // n_features + 1, 1)), axis=1)
    return decks.ravel()[:n_draws].reshape(MAX_TREES, DEPTH, n_tried)


def boost(
    levels: np.ndarray,
    objective: PointwiseObjective,
    weights: np.ndarray,
    train: np.ndarray,
    held_out: np.ndarray,
    tried: np.ndarray,
) -> Boosted:
    """Fit on the rows `train`, stop early on the rows `held_out`, and predict both."""
    rows = np.r_[train, held_out]
    n_train = len(train)
    levels = levels.take(rows, axis=1)
    weights = weights[rows].astype(np.float32)
    targets = objective.targets.take(train, axis=1)
    output = np.repeat(objective.baseline[:, None], len(rows), axis=1)
    gain = np.zeros(len(levels))
    leaf = np.empty(len(rows), np.uint8)
    packed = np.empty(targets.shape, np.int64)
    units = np.empty((len(targets), 2), np.float32)
    best_loss = np.inf
    best_count = 0

    for count in range(1, MAX_TREES + 1):
        predictions = objective.predict(output[:, :n_train])
        pack_derivatives(predictions - targets, objective.curvature(predictions), weights, packed, units)
        # With several classes, they take turns to choose the splits, and every class uses the leaves.
        leader = count % len(output)
        grow_tree(levels, tried[count - 1], packed[leader], units[leader], leaf, gain)
        add_leaf_values(leaf, packed, units, output)
        if count % TREES_PER_CHECK or count < MIN_TREES:
            continue
        loss = objective.losses(output[None, :, n_train:], held_out)[0] @ weights[n_train:]
        if count == MIN_TREES or loss < best_loss:
            best_loss = loss
            best_count = count
            best = Boosted(output.copy(), gain.copy())
        elif count - best_count >= PATIENCE:
            break
    output[:, rows] = best.predictions
    return Boosted(objective.predict(output), best.gain)


@kernel("void(f4[:, ::1], f4[:, ::1], f4[::1], i8[:, ::1], f4[:, ::1])")
def pack_derivatives(
    gradient: np.ndarray, hessian: np.ndarray, weights: np.ndarray, packed: np.ndarray, units: np.ndarray
) -> None:
    """Put each weighted gradient and hessian in the two halves of an integer, in fixed point.

    One addition then serves both, and is exact. `units` (C, 2) gets the value of a 1 in each half.
    """
    for c in range(len(packed)):
        gradient_sum = hessian_sum = np.float32(1e-20)
        for row in range(packed.shape[1]):
            gradient_sum += abs(gradient[c, row]) * weights[row]
            hessian_sum += hessian[c, row] * weights[row]
        gradient_scale = np.float32(FIXED_POINT_RANGE) / gradient_sum
        hessian_scale = np.float32(FIXED_POINT_RANGE) / hessian_sum
        for row in range(packed.shape[1]):
            high = np.int32(np.rint(gradient[c, row] * weights[row] * gradient_scale))
            low = np.int32(np.rint(hessian[c, row] * weights[row] * hessian_scale))
            packed[c, row] = (np.int64(high) << 32) + low
        units[c, 0] = 1 / gradient_scale
        units[c, 1] = 1 / hessian_scale


@kernel("UniTuple(f4, 2)(i8, f4, f4)")
def unpack(total: int, gradient_unit: float, hessian_unit: float) -> tuple[Any, Any]:
    """Return the gradient and the penalised hessian of a sum of packed derivatives."""
    gradient = np.float32(np.int32(total >> 32)) * gradient_unit
    return gradient, np.float32(np.int32(total)) * hessian_unit + np.float32(L2_PENALTY)


@kernel("void(u1[:, ::1], i8[::1], i8, u1[::1], i8[::1], i8[::1])")
def fill_histograms(
    levels: np.ndarray,
    tried: np.ndarray,
    n_nodes: int,
    leaf: np.ndarray,
    packed: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum the rows of each level, tried feature and node at `level * STRIDE + position * n_nodes + node`."""
    last = len(tried) - 1
    for level in range(N_BINS):
        for cell in range((last + INTERLEAVED) // INTERLEAVED * INTERLEAVED * n_nodes):
            sums[np.uint64(level * STRIDE + cell)] = 0
    # Features take turns, since a run of equal levels makes each addition wait for the last.
    for start in range(0, len(tried), INTERLEAVED):
        a, b = levels[tried[start]], levels[tried[min(start + 1, last)]]
        c, d = levels[tried[min(start + 2, last)]], levels[tried[min(start + 3, last)]]
        for row in range(len(packed)):
            cell = start * n_nodes + leaf[row]
            value = packed[row]
            sums[np.uint64(a[row] * STRIDE + cell)] += value
            sums[np.uint64(b[row] * STRIDE + cell + n_nodes)] += value
            sums[np.uint64(c[row] * STRIDE + cell + 2 * n_nodes)] += value
            sums[np.uint64(d[row] * STRIDE + cell + 3 * n_nodes)] += value


@kernel("void(i8[::1], f4[::1], f4[::1], i4[::1])")
def find_splits(sums: np.ndarray, units: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> None:
    """Fill in the best gain and level of each histogram. They lie side by side, so the loops vectorise."""
    gradient_unit, hessian_unit = units[0], units[1]
    for level in range(1, N_BINS):
        below, here = sums[(level - 1) * STRIDE :], sums[level * STRIDE :]
        for cell in range(len(gains)):
            here[cell] += below[cell]
    totals = sums[(N_BINS - 1) * STRIDE :]
    for cell in range(len(gains)):
        gains[cell] = 0
        thresholds[cell] = N_BINS
    for level in range(N_BINS - 1):
        lefts = sums[level * STRIDE :]
        for cell in range(len(gains)):
            left, left_hessian = unpack(lefts[cell], gradient_unit, hessian_unit)
            right, right_hessian = unpack(totals[cell] - lefts[cell], gradient_unit, hessian_unit)
            score = left * left / left_hessian + right * right / right_hessian
            is_better = (score > gains[cell]) & (lefts[cell] != 0) & (lefts[cell] != totals[cell])
            thresholds[cell] = level if is_better else thresholds[cell]
            gains[cell] = score if is_better else gains[cell]
    for cell in range(len(gains)):
        gradient, hessian = unpack(totals[cell], gradient_unit, hessian_unit)
        gains[cell] -= gradient * gradient / hessian


@kernel("void(u1[:, ::1], i8[:, ::1], i8[::1], f4[::1], u1[::1], f8[::1])")
def grow_tree(
    levels: np.ndarray,
    tried: np.ndarray,
    packed: np.ndarray,
    units: np.ndarray,
    leaf: np.ndarray,
    gain: np.ndarray,
) -> None:
    """Grow a tree on the first rows, which have derivatives. Fill `leaf` (n,), and add to `gain` (s,)."""
    sums = np.empty(N_BINS * STRIDE, np.int64)
    gains = np.empty(STRIDE, np.float32)
    thresholds = np.empty(STRIDE, np.int32)
    parent = np.empty(len(leaf), np.uint8)
    for row in range(len(leaf)):
        leaf[row] = 0
    for depth in range(len(tried)):
        n_nodes = 1 << depth
        n_histograms = tried.shape[1] * n_nodes
        fill_histograms(levels, tried[depth], n_nodes, leaf, packed, sums)
        find_splits(sums, units, gains[:n_histograms], thresholds)
        for row in range(len(leaf)):
            parent[row] = leaf[row]
            leaf[row] *= 2
        for node in range(n_nodes):
            best = node
            for cell in range(node, n_histograms, n_nodes):
                best = cell if gains[cell] > gains[best] else best
            if gains[best] > 0:
                feature = tried[depth, best // n_nodes]
                gain[feature] += gains[best]
                # As bytes, so that a pass over all rows takes few instructions.
                split, number, threshold = levels[feature], np.uint8(node), np.uint8(thresholds[best])
                for row in range(len(leaf)):
                    leaf[row] += (parent[row] == number) & (split[row] > threshold)


@kernel("void(u1[::1], i8[:, ::1], f4[:, ::1], f4[:, ::1])")
def add_leaf_values(leaf: np.ndarray, packed: np.ndarray, units: np.ndarray, output: np.ndarray) -> None:
    """Move the (C, n) output by a Newton step in each leaf, taken from the rows that have derivatives."""
    sums = np.empty(N_LEAVES, np.int64)
    steps = np.empty(N_LEAVES, np.float32)
    for c in range(len(output)):
        for node in range(N_LEAVES):
            sums[node] = 0
        for row in range(packed.shape[1]):
            sums[leaf[row]] += packed[c, row]
        for node in range(N_LEAVES):
            gradient, hessian = unpack(sums[node], units[c, 0], units[c, 1])
            steps[node] = LEARNING_RATE * gradient / hessian
        for row in range(len(leaf)):
            output[c, row] -= steps[leaf[row]]
