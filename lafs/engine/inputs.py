"""The network's inputs: some curves of each source, and the products that the scan found."""

from dataclasses import dataclass

import numpy as np

from .curves import BEND, LINE, Curves, read_curves
from .scan import ORDERS, Product
from .settings import Settings

LEAST_VARIANCE = 0.02


@dataclass(frozen=True)
class Inputs:
    """p inputs of q units. An input lives as long as all of its units, and the first one gates it."""

    values: np.ndarray  # (n, p) centred
    units: np.ndarray  # (p, 4) padded by repeating the first
    is_product: np.ndarray  # (p,)
    is_line: np.ndarray


def decorrelate(values: np.ndarray) -> np.ndarray:
    """Principal components of one unit's (m, n) inputs, so that its parts cannot stand in for each other."""
    variance, axes = np.linalg.eigh(values @ values.T / values.shape[1])
    wanted = variance >= min(LEAST_VARIANCE / 4, variance[-1])
    scaled = axes[:, wanted] / np.sqrt(variance[wanted].clip(1))
    return scaled.T @ values


def build_inputs(
    levels: np.ndarray, unit: np.ndarray, curves: Curves, products: list[Product], settings: Settings
) -> Inputs:
    """`unit` (s,) numbers the sources' units from 0, and is -1 for sources that are left out."""
    wanted = curves.significant.copy()
    wanted[BEND] = settings.curves
    if settings.x == 1:
        wanted[BEND] = curves.evidence[BEND] > 2
    if settings.x == 2:
        wanted[BEND + 1 :] = False
    wanted &= curves.variance > LEAST_VARIANCE
    wanted[LINE] = True
    curve, source = np.nonzero(wanted & (unit >= 0))
    values, owner = read_curves(curves, levels, curve, source), unit[source]
    if settings.rescale:
        values /= (values.var(1, keepdims=True) + 0.05) ** (settings.rescale * (curve == 0)[:, None])
    kept = np.ones(len(owner), bool)
    for composite in np.flatnonzero(np.bincount(unit[unit >= 0]) > 1):
        parts = np.flatnonzero(owner == composite)
        components = decorrelate(values[parts])
        values[parts[: len(components)]], kept[parts[len(components) :]] = components, False
    width = max(ORDERS)
    shared = [unit[list((product.sources + product.sources[:1] * width)[:width])] for product in products]
    units = np.vstack([np.repeat(owner[kept, None], width, axis=1), *shared])
    values = np.vstack([values[kept], *(product.values for product in products)])
    return Inputs(
        np.ascontiguousarray(values.T),
        units,
        np.arange(len(units)) >= kept.sum(),
        np.r_[curve[kept] == 0, np.ones(len(products), bool)],
    )
