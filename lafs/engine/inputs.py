"""The network's inputs: some curves of each feature, and the products that the scan found."""

from dataclasses import dataclass

import numpy as np

from .curves import BEND, LINE, Curves, read_curves
from .encoding import blocks
from .scan import ORDERS, Product

MIN_VARIANCE = 0.02  # of a curve; a two-valued feature has a line alone
MAX_CELLS_WITH_ALL_BENDS = 32_000_000  # rows times features; beyond, idle bends would double the memory


@dataclass(frozen=True)
class Inputs:
    """p inputs of q column groups. An input lives as long as all its groups, and the first one gates it."""

    values: np.ndarray  # (n, p) centred
    groups: np.ndarray  # (p, 4) distinct, and then padded with the first
    is_curved: np.ndarray  # (p,) these start with no weight


def decorrelate(values: np.ndarray) -> np.ndarray:
    """Return principal components of a group's (m, n) inputs, so that its parts cannot replace each other."""
    variance, axes = np.linalg.eigh(values @ values.T / values.shape[1])
    wanted = variance >= min(MIN_VARIANCE / 4, variance[-1])
    return (axes[:, wanted] / np.sqrt(variance[wanted].clip(1))).T[::-1] @ values


def build_inputs(levels: np.ndarray, group: np.ndarray, curves: Curves, products: list[Product]) -> Inputs:
    """Return the inputs. `group` (s,) numbers the features' groups from 0, and is -1 for those left out."""
    wanted = curves.significant.copy()
    has_room = np.count_nonzero(group >= 0) * levels.shape[1] <= MAX_CELLS_WITH_ALL_BENDS
    wanted[BEND] = has_room | curves.significant.any(axis=0)
    wanted &= curves.variance > MIN_VARIANCE
    wanted[LINE] = True
    curve, feature = np.nonzero(wanted & (group >= 0))
    owner = group[feature]
    n_rows = levels.shape[1]
    is_composite = np.bincount(group[group >= 0])[owner] > 1

    # Filled in pieces, as a second copy would set the fit's peak memory.
    values = np.empty((n_rows, len(owner) + len(products)), np.float32)
    simple = np.flatnonzero(~is_composite)
    for block in blocks(len(simple), n_rows):
        parts = simple[block]
        values[:, : len(simple)][:, block] = read_curves(curves, levels, curve[parts], feature[parts]).T
    kept = simple.tolist()
    for composite in np.unique(owner[is_composite]):
        parts = np.flatnonzero(owner == composite)
        components = decorrelate(read_curves(curves, levels, curve[parts], feature[parts]))
        values[:, len(kept) : len(kept) + len(components)] = components.T
        kept += parts[: len(components)].tolist()

    groups = np.repeat(np.r_[owner[kept], np.zeros(len(products), int)][:, None], max(ORDERS), axis=1)
    for position, product in enumerate(products, len(kept)):
        factors = np.unique(group[list(product.features)])
        groups[position] = factors[0]
        groups[position, : len(factors)] = factors
        values[:, position] = product.values
    is_curved = np.pad(curve[kept] != LINE, (0, len(products)))
    return Inputs(np.ascontiguousarray(values[:, : len(groups)]), groups, is_curved)
