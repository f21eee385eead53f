"""The second stage of FRF-FS: a fuzzy random forest, grown a level at a time across all its trees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .fuzzy_partitions import Memberships
from .information import CHUNK_CELLS, weighted_entropy

MAX_DEPTH = 8
MAX_PURITY = 0.99  # a node with this share in one class is a leaf
MIN_NODE_WEIGHT = 4.0
MIN_MEMBERSHIP = 0.02
DEPTH_DISCOUNT = 0.9


@dataclass(frozen=True)
class Rows:
    """The fuzzified training rows."""

    memberships: Memberships
    labels: np.ndarray  # (n,) class codes
    weights: np.ndarray  # (n,)

    def take(self, rows: np.ndarray) -> "Rows":
        memberships = Memberships(self.memberships.lower[:, rows], self.memberships.share[:, rows])
        return Rows(memberships, self.labels[rows], self.weights[rows])


class Forest(NamedTuple):
    gains: np.ndarray  # (T, m) information gained from each column, discounted by depth
    votes: np.ndarray  # (T, n, C) class shares of the leaves that a row reaches, times its memberships


def grow_forest(
    rows: Rows, columns: np.ndarray, bootstrap_counts: np.ndarray, rng: np.random.Generator
) -> Forest:
    """Grow T trees on m columns. Tree t trains on row i `bootstrap_counts[t, i]` times, and votes on all."""
    n_trees, n_rows = bootstrap_counts.shape
    n_classes = int(rows.labels.max()) + 1
    n_sets = int(rows.memberships.lower.max(axis=1)[columns].max()) + 2
    n_candidates = int(np.ceil(np.sqrt(len(columns))))
    forest = Forest(np.zeros((n_trees, len(columns))), np.zeros((n_trees, n_rows, n_classes)))
    # `node`, `row` and `membership` have one entry for each node of this level that a row reaches.
    node, row = np.divmod(np.arange(n_trees * n_rows), n_rows)
    membership = np.ones(n_trees * n_rows)
    tree_of_node = np.arange(n_trees)
    parent_shares = np.zeros((n_trees, n_classes))
    for depth in range(MAX_DEPTH + 1):
        tree = tree_of_node[node]
        weight = membership * bootstrap_counts[tree, row] * rows.weights[row]
        counts = np.bincount(node * n_classes + rows.labels[row], weight, len(tree_of_node) * n_classes)
        counts = counts.reshape(-1, n_classes)
        total = counts.sum(axis=1, keepdims=True)
        shares = np.where(total > 0, counts / np.maximum(total, 1e-12), parent_shares)

        # Leaves vote, and their entries end here.
        splits = (total[:, 0] >= MIN_NODE_WEIGHT) & (shares.max(axis=1) < MAX_PURITY) & (depth < MAX_DEPTH)
        in_leaf = ~splits[node]
        votes = membership[in_leaf, None] * shares[node[in_leaf]]
        np.add.at(forest.votes, (tree[in_leaf], row[in_leaf]), votes)
        if not splits.any():
            break
        node = _renumber(node[~in_leaf], splits)
        row = row[~in_leaf]
        membership = membership[~in_leaf]
        weight = weight[~in_leaf]
        tree_of_node = tree_of_node[splits]

        # Each other node splits on the best of a few random columns.
        candidates = rng.integers(len(columns), size=(n_candidates, len(tree_of_node)))
        in_bag = weight > 0
        gains = _gains(
            rows, columns[candidates], node[in_bag], row[in_bag], weight[in_bag], counts[splits], n_sets
        )
        best = candidates[gains.argmax(axis=0), np.arange(len(tree_of_node))]
        best_gain = np.maximum(gains.max(axis=0), 0)
        np.add.at(forest.gains, (tree_of_node, best), best_gain * DEPTH_DISCOUNT**depth)

        split_column = columns[best][node]
        child, row, membership = _descend(rows.memberships, split_column, node * n_sets, row, membership)
        reached = np.bincount(child) > 0
        node = _renumber(child, reached)
        parent = np.flatnonzero(reached) // n_sets
        tree_of_node = tree_of_node[parent]
        parent_shares = shares[splits][parent]
    return forest


def _renumber(node: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return the nodes' numbers when only the nodes in the mask `kept` are counted."""
    return (kept.cumsum() - 1)[node]


def _gains(
    rows: Rows,
    candidates: np.ndarray,
    node: np.ndarray,
    row: np.ndarray,
    weight: np.ndarray,
    counts: np.ndarray,
    n_sets: int,
) -> np.ndarray:
    """Return the fuzzy information gain, times the node's weight, of `candidates` (n_candidates, n_nodes)."""
    n_nodes, n_classes = counts.shape
    table_size = n_nodes * n_sets * n_classes
    gains = np.empty(candidates.shape)
    first_cell = node * n_sets * n_classes + rows.labels[row]
    step = max(1, CHUNK_CELLS // max(len(row), table_size))
    for start in range(0, len(candidates), step):
        column = candidates[start : start + step, node]
        lower_set = rows.memberships.lower[column, row].astype(int)
        upper_weight = rows.memberships.share[column, row] * weight
        cells = (np.arange(len(column))[:, None] * table_size + first_cell + lower_set * n_classes).ravel()
        children = np.bincount(cells, (weight - upper_weight).ravel(), len(column) * table_size)
        children += np.bincount(cells + n_classes, upper_weight.ravel(), len(column) * table_size)
        children = children.reshape(-1, n_nodes, n_sets, n_classes)
        gain = weighted_entropy(counts) - weighted_entropy(children).sum(axis=2)
        # Each child past the second gains a little by chance, which would favour columns with many sets.
        n_children = (children @ np.ones(n_classes) > 0).sum(axis=2)
        gains[start : start + step] = gain - np.maximum(n_children - 2, 0) * (n_classes - 1)
    return gains


def _descend(
    memberships: Memberships,
    column: np.ndarray,
    first_child: np.ndarray,
    row: np.ndarray,
    membership: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Send each entry to its one or two children. Return the new entries' child, row and membership."""
    lower_child = first_child + memberships.lower[column, row]
    upper_membership = memberships.share[column, row] * membership
    child = np.concatenate([lower_child, lower_child + 1])
    membership = np.concatenate([membership - upper_membership, upper_membership])
    kept = membership >= MIN_MEMBERSHIP
    return child[kept], np.tile(row, 2)[kept], membership[kept]
