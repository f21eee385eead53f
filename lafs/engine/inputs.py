"""The network's inputs: some curves of each feature, and the products that the scan found."""

from dataclasses import dataclass

import numpy as np

from .compiling import kernel
from .curves import BEND, LINE, Curves
from .encoding import look_up
from .parallel import blocks, parallel_for, parallel_sum, slices
from .scan import ORDERS, Product

MIN_VARIANCE = 0.02  # of a curve; a two-valued feature has a line alone
MAX_CELLS_WITH_ALL_BENDS = 32_000_000  # rows times features; beyond, idle bends would double the memory
TILE_ROWS = 16  # fill a cache line
GRAM_ROWS = 2048  # fewer would slow the matrix product


@dataclass(frozen=True)
class Inputs:
    """p inputs of q column groups. An input lives as long as all its groups, and the first one gates it."""

    values: np.ndarray  # (n, p) centred
    groups: np.ndarray  # (p, 4) distinct, and then padded with the first
    is_curved: np.ndarray  # (p,) these start with no weight


def build_inputs(levels: np.ndarray, group: np.ndarray, curves: Curves, products: list[Product]) -> Inputs:
    """Return the inputs. `group` (s,) numbers the features' groups from 0, and is -1 for those left out."""
    wanted = curves.significant.copy()
    has_room = np.count_nonzero(group >= 0) * levels.shape[1] <= MAX_CELLS_WITH_ALL_BENDS
    wanted[BEND] = has_room | curves.significant.any(axis=0)
    wanted &= curves.variance > MIN_VARIANCE
    wanted[LINE] = True
    curve, feature = np.nonzero(wanted & (group >= 0))
    is_composite = np.bincount(group[group >= 0])[group[feature]] > 1
    order = np.argsort(np.where(is_composite, group[feature], -1), kind="stable")
    curve, feature, is_composite = curve[order], feature[order], is_composite[order]
    owner = group[feature]
    tables = curves.heights[curve, feature]
    n_rows = levels.shape[1]

    # Groups of several features, as (groups, m) positions for each number m of their curves.
    sizes = np.bincount(owner)[owner] * is_composite
    composites = [np.flatnonzero(sizes == size).reshape(-1, size) for size in np.unique(sizes[is_composite])]
    is_kept = np.ones(len(owner), bool)
    rotations = []
    for parts in composites:
        rotation, is_kept[parts] = _decorrelate(tables[parts.ravel()], levels, feature[parts])
        rotations.append(rotation)
    kept = np.flatnonzero(is_kept)
    values = np.empty((n_rows, len(kept) + len(products)), np.float32)

    def fill(rows: slice) -> None:
        block = look_up(tables, levels, feature, rows)
        for parts, rotation in zip(composites, rotations, strict=True):
            block[parts] = rotation @ block[parts]
        transpose_into(block, kept, values[rows])
        for position, product in enumerate(products, len(kept)):
            values[rows, position] = product.values[rows]

    parallel_for(fill, blocks(n_rows, len(owner)))
    groups = np.repeat(np.r_[owner[kept], np.zeros(len(products), int)][:, None], max(ORDERS), axis=1)
    for position, product in enumerate(products, len(kept)):
        factors = np.unique(group[list(product.features)])
        groups[position] = factors[0]
        groups[position, : len(factors)] = factors
    is_curved = np.pad(curve[kept] != LINE, (0, len(products)))
    return Inputs(values, groups, is_curved)


def _decorrelate(
    tables: np.ndarray, levels: np.ndarray, feature: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (g, m, m) rotations of g groups' m curves, and a (g, m) mask of the results worth keeping.

    These are principal components, so that a group's inputs cannot replace each other.
    """

    def gram(rows: slice) -> np.ndarray:
        values = look_up(tables, levels, feature.ravel(), rows).reshape(*feature.shape, -1)
        return values @ values.mT

    n_rows = levels.shape[1]
    variance, axes = np.linalg.eigh(parallel_sum(gram, blocks(n_rows, feature.size)) / n_rows)
    variance, axes = variance[:, ::-1], axes.mT[:, ::-1]
    wanted = variance >= np.minimum(MIN_VARIANCE / 4, variance[:, :1])
    return np.ascontiguousarray(axes / np.sqrt(variance.clip(1))[:, :, None]), wanted


@kernel("void(f4[:, ::1], i8[::1], f4[:, ::1])")
def transpose_into(block: np.ndarray, kept: np.ndarray, values: np.ndarray) -> None:
    """Copy the `kept` rows of a (p, n) block to the first columns of (n, p) values."""
    for start in range(0, len(values), TILE_ROWS):
        tile = values[start : start + TILE_ROWS]
        for j in range(len(kept)):
            source = block[kept[j], start:]
            for row in range(len(tile)):
                tile[row, j] = source[row]


def take_inputs(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return some columns of (n, p) values."""
    taken = np.empty((len(values), len(positions)), np.float32)
    parallel_for(lambda rows: fill_taken(values[rows], positions, taken[rows]), blocks(*values.shape))
    return taken


@kernel("void(f4[:, ::1], i8[::1], f4[:, ::1])")
def fill_taken(values: np.ndarray, positions: np.ndarray, taken: np.ndarray) -> None:
    for row in range(len(values)):
        for j in range(len(positions)):
            taken[row, j] = values[row, np.uint64(positions[j])]


def gram_matrix(values: np.ndarray, positions: np.ndarray | None = None) -> np.ndarray:
    """Return the sums of products of the columns of (n, p) values, or of those at some positions."""

    def gram(rows: slice) -> np.ndarray:
        block = values[rows] if positions is None else take_inputs(values[rows], positions)
        return block.T @ block

    return parallel_sum(gram, slices(len(values), GRAM_ROWS))
