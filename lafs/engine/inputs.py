"""The network's inputs: some curves of each source, and the products that the scan found."""

from dataclasses import dataclass

import numpy as np

from .curves import BEND, LINE, Curves, read_curves
from .encoding import blocks
from .scan import ORDERS, Product

LEAST_VARIANCE = 0.02  # of a curve; a two-valued source has a line alone


@dataclass(frozen=True)
class Inputs:
    """p inputs of q units. An input lives as long as all of its units, and the first one gates it."""

    values: np.ndarray  # (n, p) centred
    units: np.ndarray  # (p, 4) padded by repeating the first
    is_product: np.ndarray  # (p,)
    is_curved: np.ndarray  # (p,) these start with no weight


def decorrelate(values: np.ndarray) -> np.ndarray:
    """Principal components of one unit's (m, n) inputs, so that its parts cannot stand in for each other."""
    variance, axes = np.linalg.eigh(values @ values.T / values.shape[1])
    wanted = variance >= min(LEAST_VARIANCE / 4, variance[-1])
    return (axes[:, wanted] / np.sqrt(variance[wanted].clip(1))).T[::-1] @ values


def build_inputs(levels: np.ndarray, unit: np.ndarray, curves: Curves, products: list[Product]) -> Inputs:
    """`unit` (s,) numbers the sources' units from 0, and is -1 for sources that are left out."""
    wanted = curves.significant.copy()
    wanted[BEND] = True
    wanted &= curves.variance > LEAST_VARIANCE
    wanted[LINE] = True
    curve, source = np.nonzero(wanted & (unit >= 0))
    owner, n = unit[source], levels.shape[1]
    values, kept = np.empty((n, len(owner) + len(products)), np.float32), np.ones(len(owner), bool)
    for block in blocks(len(owner), n):  # in pieces, as a second copy would set the fit's peak memory
        values[:, : len(owner)][:, block] = read_curves(curves, levels, curve[block], source[block]).T
    for position, product in enumerate(products, len(owner)):
        values[:, position] = product.values
    for composite in np.flatnonzero(np.bincount(unit[unit >= 0]) > 1):
        parts = np.flatnonzero(owner == composite)
        components = decorrelate(values[:, parts].T)
        values[:, parts[: len(components)]], kept[parts[len(components) :]] = components.T, False
    if not kept.all():
        values = values.compress(np.r_[kept, np.ones(len(products), bool)], axis=1)
    width = max(ORDERS)
    shared = [unit[list((product.sources + product.sources[:1] * width)[:width])] for product in products]
    units = np.vstack([np.repeat(owner[kept, None], width, axis=1), *shared])
    is_curved = np.pad(curve[kept] != LINE, (0, len(products)))
    return Inputs(values, units, np.arange(len(units)) >= kept.sum(), is_curved)
