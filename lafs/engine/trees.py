"""Small gradient-boosted trees on the features' levels, for the teacher.

Shapes: s features, n rows, C outputs.
"""

from typing import NamedTuple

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


class Boosted(NamedTuple):
    predictions: np.ndarray  # (C, n)
    gain: np.ndarray  # (s,) by how much each feature's splits lowered the training loss


def boost(
    levels: np.ndarray,
    objective: PointwiseObjective,
    weights: np.ndarray,
    train: np.ndarray,
    held_out: np.ndarray,
    rng: np.random.Generator,
) -> Boosted:
    """Fit on the rows `train`, stop early on the rows `held_out`, and predict both."""
    rows = np.r_[train, held_out]
    n_train = len(train)
    levels = levels.take(rows, axis=1)
    weights = weights[rows].astype(np.float32)
    targets = objective.targets.take(train, axis=1)
    n_tried = int(np.clip(round(FEATURE_SHARE * len(levels)), 1, MAX_FEATURES))
    # Shuffled like a deck of cards, so that every feature is tried about equally often.
    n_draws = MAX_TREES * DEPTH * n_tried
    decks = rng.permuted(np.tile(np.arange(len(levels)), (n_draws // len(levels) + 1, 1)), axis=1)
    tried = decks.ravel()[:n_draws].reshape(MAX_TREES, DEPTH, n_tried)
    output = np.repeat(objective.baseline[:, None], len(rows), axis=1)
    gain = np.zeros(len(levels))
    leaf = np.empty(len(rows), np.uint8)
    best_loss = np.inf
    best_count = 0

    for count in range(1, MAX_TREES + 1):
        predictions = objective.predict(output[:, :n_train])
        gradient = (predictions - targets) * weights[:n_train]
        hessian = objective.curvature(predictions) * weights[:n_train]
        # With several classes, they take turns to choose the splits, and every class uses the leaves.
        leader = count % len(output)
        grow_tree(levels, tried[count - 1], gradient[leader], hessian[leader], leaf, gain)
        add_leaf_values(leaf, gradient, hessian, output)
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


@kernel("void(u1[:, ::1], i8[:, ::1], f4[::1], f4[::1], u1[::1], f8[::1])")
def grow_tree(
    levels: np.ndarray,
    tried: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
    leaf: np.ndarray,
    gain: np.ndarray,
) -> None:
    """Grow a tree on the first rows, which have a gradient. Fill `leaf` (n,), and add to `gain` (s,)."""
    penalty = np.float32(L2_PENALTY)
    sums = np.empty(N_LEAVES * N_BINS, np.complex64)  # so that one addition serves gradient and hessian
    derivatives = np.empty(len(gradient), np.complex64)
    left_gradient = np.empty(N_BINS, np.float32)
    left_hessian = np.empty(N_BINS, np.float32)
    scores = np.empty(N_BINS, np.float32)
    split_gain = np.empty(N_LEAVES, np.float32)
    split_feature = np.empty(N_LEAVES, np.uint64)
    split_level = np.empty(N_LEAVES, np.uint8)
    for row in range(len(gradient)):
        derivatives[row] = complex(gradient[row], hessian[row])
    for row in range(len(leaf)):
        leaf[row] = 0
    for depth in range(len(tried)):
        n_nodes = 1 << depth
        for node in range(n_nodes):
            split_gain[node] = 0
            split_feature[node] = 0
            split_level[node] = N_BINS  # sends every row to the left
        for position in range(tried.shape[1]):
            feature = np.uint64(tried[depth, position])
            for cell in range(n_nodes * N_BINS):
                sums[cell] = 0
            for row in range(len(gradient)):
                sums[np.uint64(leaf[row] * N_BINS + levels[feature, row])] += derivatives[row]
            for node in range(n_nodes):
                total_gradient = np.float32(0)
                total_hessian = np.float32(0)
                for level in range(N_BINS):
                    total_gradient += sums[np.uint64(node * N_BINS + level)].real
                    total_hessian += sums[np.uint64(node * N_BINS + level)].imag
                    left_gradient[level] = total_gradient
                    left_hessian[level] = total_hessian
                for level in range(N_BINS):
                    right_gradient = total_gradient - left_gradient[level]
                    right_hessian = total_hessian - left_hessian[level]
                    left_score = left_gradient[level] * left_gradient[level] / (left_hessian[level] + penalty)
                    scores[level] = left_score + right_gradient * right_gradient / (right_hessian + penalty)
                unsplit_score = scores[N_BINS - 1]
                for level in range(N_BINS - 1):
                    if scores[level] - unsplit_score > split_gain[node]:
                        split_gain[node] = scores[level] - unsplit_score
                        split_feature[node] = feature
                        split_level[node] = level
        for node in range(n_nodes):
            gain[split_feature[node]] += split_gain[node]
        for row in range(len(leaf)):
            parent = leaf[row]
            leaf[row] = 2 * parent + (levels[split_feature[parent], row] > split_level[parent])


@kernel("void(u1[::1], f4[:, ::1], f4[:, ::1], f4[:, ::1])")
def add_leaf_values(leaf: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, output: np.ndarray) -> None:
    """Move the (C, n) output by a Newton step in each leaf, taken from the rows that have a gradient."""
    sums = np.empty((N_LEAVES, 2), np.float32)
    for c in range(len(output)):
        for node in range(N_LEAVES):
            sums[node, 0] = 0
            sums[node, 1] = L2_PENALTY
        for row in range(gradient.shape[1]):
            sums[leaf[row], 0] += gradient[c, row]
            sums[leaf[row], 1] += hessian[c, row]
        for node in range(N_LEAVES):
            sums[node, 0] *= LEARNING_RATE / sums[node, 1]
        for row in range(len(leaf)):
            output[c, row] -= sums[leaf[row], 0]
