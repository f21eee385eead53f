"""The second stage of FRF-FS: a fuzzy random forest, grown a level at a time across all its trees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .fuzzy_partitions import Memberships
from .information import CHUNK_CELLS, entropy_mass

DEPTH = 8
MIN_NODE_WEIGHT = 4.0
MIN_MEMBERSHIP = 0.02
DEPTH_DISCOUNT = 0.9


@dataclass(frozen=True)
class Rows:
    memberships: Memberships
    labels: np.ndarray  # (n,) class codes
    weights: np.ndarray  # (n,)

    def take(self, rows: np.ndarray) -> "Rows":
        memberships = Memberships(self.memberships.lower[:, rows], self.memberships.share[:, rows])
        return Rows(memberships, self.labels[rows], self.weights[rows])


class Forest(NamedTuple):
    gains: np.ndarray  # (T, m) information gained from each column, discounted by depth
    votes: np.ndarray  # (T, n, C) class shares of the leaves that a row reaches, times its memberships


def grow_forest(rows: Rows, columns: np.ndarray, draws: np.ndarray, rng: np.random.Generator) -> Forest:
    """Grow T trees on m columns, tree t learning from row i `draws[t, i]` times and voting on every row."""
    (trees, n), classes = draws.shape, int(rows.labels.max()) + 1
    sets = int(rows.memberships.lower.max(axis=1)[columns].max()) + 2
    forest = Forest(np.zeros((trees, len(columns))), np.zeros((trees, n, classes)))
    # One entry for each node that a row reaches.
    node, row = np.divmod(np.arange(trees * n), n)
    membership, tree_of, inherited = np.ones(trees * n), np.arange(trees), np.zeros((trees, classes))
    for depth in range(DEPTH + 1):
        nodes, tree = len(tree_of), tree_of[node]
        weight = membership * draws[tree, row] * rows.weights[row]
        counts = np.bincount(node * classes + rows.labels[row], weight, nodes * classes).reshape(nodes, -1)
        total = counts.sum(axis=1, keepdims=True)
        shares = np.where(total > 0, counts / np.maximum(total, 1e-12), inherited)

        splits = (total[:, 0] >= MIN_NODE_WEIGHT) & (shares.max(axis=1) < 0.99) & (depth < DEPTH)
        leaf = ~splits[node]
        np.add.at(forest.votes, (tree[leaf], row[leaf]), membership[leaf, None] * shares[node[leaf]])
        if not splits.any():
            break
        node, row = (splits.cumsum() - 1)[node[~leaf]], row[~leaf]
        membership, weight, tree_of = membership[~leaf], weight[~leaf], tree_of[splits]

        offered = rng.integers(len(columns), size=(int(np.ceil(np.sqrt(len(columns)))), len(tree_of)))
        learns = weight > 0
        gains = _gains(
            rows, columns[offered], node[learns], row[learns], weight[learns], counts[splits], sets
        )
        best = offered[gains.argmax(axis=0), np.arange(len(tree_of))]
        np.add.at(forest.gains, (tree_of, best), np.maximum(gains.max(axis=0), 0) * DEPTH_DISCOUNT**depth)

        child, row, membership = _descend(rows.memberships, columns[best][node], node * sets, row, membership)
        reached = np.bincount(child) > 0
        node, parent = (reached.cumsum() - 1)[child], np.flatnonzero(reached) // sets
        tree_of, inherited = tree_of[parent], shares[splits][parent]
    return forest


def _gains(
    rows: Rows,
    offered: np.ndarray,
    node: np.ndarray,
    row: np.ndarray,
    weight: np.ndarray,
    counts: np.ndarray,
    sets: int,
) -> np.ndarray:
    """Fuzzy information gain, times the node's weight, of the columns `offered` (tries, nodes)."""
    nodes, classes = counts.shape
    size, gains = nodes * sets * classes, np.empty(offered.shape)
    cell = node * sets * classes + rows.labels[row]
    step = max(1, CHUNK_CELLS // max(len(row), size))
    for start in range(0, len(offered), step):
        column = offered[start : start + step, node]
        lower, upper = rows.memberships.lower[column, row], rows.memberships.share[column, row] * weight
        cells = (np.arange(len(column))[:, None] * size + cell + lower.astype(int) * classes).ravel()
        children = np.bincount(cells, (weight - upper).ravel(), len(column) * size)
        children += np.bincount(cells + classes, upper.ravel(), len(column) * size)
        children = children.reshape(-1, nodes, sets, classes)
        # Each further child gains this much by chance, which would favour columns with many sets.
        chance = np.maximum((children @ np.ones(classes) > 0).sum(axis=2) - 2, 0) * (classes - 1)
        gains[start : start + step] = entropy_mass(counts) - entropy_mass(children).sum(axis=2) - chance
    return gains


def _descend(
    memberships: Memberships, column: np.ndarray, first: np.ndarray, row: np.ndarray, membership: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Send each entry to the one or two children that it belongs to, numbered from its `first`."""
    child, upper = first + memberships.lower[column, row], memberships.share[column, row] * membership
    membership = np.concatenate([membership - upper, upper])
    stays = membership >= MIN_MEMBERSHIP
    return np.concatenate([child, child + 1])[stays], np.tile(row, 2)[stays], membership[stays]
