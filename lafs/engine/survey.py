"""What can be learnt about each group before any training: its own effect, and its part in products.

Shapes: n rows, s features, q column groups, R residuals.
"""

from dataclasses import dataclass

import numpy as np

from .column_groups import ColumnGroups
from .curves import Curves, fit_curves
from .noise import is_clear
from .scan import Product, Scan, scan
from .settings import Settings

# The network learns a product of strong factors by itself, and would overrate it as an input.
MIN_EVIDENCE_RATIO = 4  # of a product to its weakest factor


@dataclass(frozen=True)
class Survey:
    curves: Curves  # against the target
    conditional_curves: Curves  # against what the main effects and the products leave
    scan: Scan
    hidden_products: list[Product]  # those that become inputs
    relevance: np.ndarray  # (q,)
    is_factor: np.ndarray  # (q,) of a hidden product
    is_unmasked: np.ndarray  # (q,) shows an effect once the main effects are removed


def survey_groups(
    groups: ColumnGroups,
    residuals: np.ndarray,
    weights: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Survey:
    features = groups.features
    curves = fit_curves(features, residuals, weights, settings)
    budget = settings.scan_budget + settings.scan_budget_per_cell * features.levels.size
    found = scan(features, curves, residuals, weights, budget, rng)
    conditional_curves = fit_curves(features, found.residuals, weights, settings)
    hidden_products = []
    is_factor = np.zeros(len(groups), bool)
    for product in found.products:
        factors = list(product.features)
        if product.z**2 > MIN_EVIDENCE_RATIO * curves.relevance[factors].min():
            hidden_products.append(product)
            is_factor[groups.of_feature[factors]] = True
    return Survey(
        curves=curves,
        conditional_curves=conditional_curves,
        scan=found,
        hidden_products=hidden_products,
        relevance=groups.best(curves.relevance),
        is_factor=is_factor,
        is_unmasked=is_clear(groups.best(conditional_curves.relevance)),
    )
