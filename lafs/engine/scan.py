"""Find products of two to four features that explain what no feature explains alone.

A pure interaction gives the network no gradient to follow. A quick search (`search.py`) proposes
candidates from millions of products, and all rows then test them.

Shapes: n rows, s features, m candidates, R residuals.
"""

from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .curves import Curves, read_curves
from .encoding import LEVELS, blocks, look_up, main_directions
from .search import best_pairs, best_sign_products

ORDERS = (2, 3, 4)
BUDGET_FACTORS = {2: 2.7, 3: 1.0, 4: 1.0}  # pairs are the commonest interactions
MIN_ROWS = 600
MAX_ROWS = 20_000
MAX_PRODUCTS = 12
MAX_MAIN_EFFECTS = 100
OVERHEAD_ROWS = 200  # trying a product costs about this many rows, whatever their number
FALSE_ALARM_RATE = 0.02  # for each order, over all of its products
PARTIAL_SHARE = 0.1  # of the budget, where it does not reach to all features
SOFT_SIGNS = np.tanh(np.linspace(-3, 3, LEVELS, dtype=np.float32))


@dataclass(frozen=True)
class Product:
    features: tuple[int, ...]
    z: float
    values: np.ndarray  # (n,) standardised


class Coverage(NamedTuple):
    """Products of `order` factors were tried among the `width` most relevant features, on `rows` rows."""

    order: int
    width: int
    rows: int


class Scan(NamedTuple):
    products: list[Product]
    coverage: list[Coverage]
    residuals: np.ndarray  # (n, R) what the products and the main effects leave


def scan(
    levels: np.ndarray,
    curves: Curves,
    residuals: np.ndarray,
    weights: np.ndarray,
    budget: float,
    rng: np.random.Generator,
) -> Scan:
    """Return the significant products. `budget` bounds the products times the rows of each order."""
    n_features, n_rows = levels.shape
    by_relevance = np.argsort(-curves.relevance, kind="stable")
    residuals = remove_main_effects(levels, curves, residuals.astype(np.float32), weights)
    directions = (weights[:, None] * main_directions(residuals, 2)).astype(np.float32)
    # The search gains most from the rows with large residuals, such as those of a rare class.
    by_promise = np.argsort(rng.exponential(size=n_rows) / ((directions**2).sum(1) + 1e-12))
    plans = [plan_scan(n_rows, n_features, order, budget * BUDGET_FACTORS[order]) for order in ORDERS]
    plans = [plan for plan in plans if plan.width >= plan.order]
    min_z = {}
    for plan in plans:
        features = by_relevance[: plan.width]
        rows = np.sort(by_promise[: plan.rows])
        searched = levels[features].take(rows, axis=1)
        if plan.order == 2:
            candidates = best_pairs(to_factors(searched), directions[rows].T)
        else:
            candidates = best_sign_products(searched, directions[rows].T, plan.order, rng)
        # Features that were picked for their relevance count as a search of them all.
        threshold = -ndtri(FALSE_ALARM_RATE / 2 / comb(n_features, plan.order) / residuals.shape[1])
        for candidate in np.sort(features[candidates], axis=1).tolist():
            min_z[tuple(candidate)] = threshold
    products, residuals = confirm(min_z, levels, residuals, weights)
    return Scan(products, plans, residuals)


def plan_scan(n_rows: int, n_features: int, order: int, budget: float) -> Coverage:
    """Cover every feature if the budget allows, if need be on fewer rows; else only the most relevant."""
    rows = int(budget / max(1, comb(n_features, order))) - OVERHEAD_ROWS
    if rows >= min(n_rows, MIN_ROWS):
        return Coverage(order, n_features, min(n_rows, rows, MAX_ROWS))
    rows = min(n_rows, 3 * MIN_ROWS)
    width = n_features if order < max(ORDERS) else 0
    while width and (rows + OVERHEAD_ROWS) * comb(width, order) >= budget * PARTIAL_SHARE:
        width = int(0.95 * width)
    return Coverage(order, width, rows)


def remove_main_effects(
    levels: np.ndarray, curves: Curves, residuals: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the residuals of a ridge fit on the significant curves, which would mask or mimic products."""
    curve, feature = np.nonzero(curves.significant)
    count = min(len(weights) // 10, MAX_MAIN_EFFECTS)
    best = np.argsort(-curves.evidence[curve, feature], kind="stable")[:count]
    main = read_curves(curves, levels, curve[best], feature[best])
    weighted = main * weights.astype(np.float32)
    gram = weighted @ main.T + (1 + 1e-4 * len(weights)) * np.eye(len(best))
    return residuals - main.T @ np.linalg.solve(gram, weighted @ residuals).astype(np.float32)


def confirm(
    min_z: dict[tuple[int, ...], float], levels: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> tuple[list[Product], np.ndarray]:
    """Return the candidates that pass their `min_z` on what stronger ones leave, and the last residuals."""
    candidates = list(min_z)
    weights = weights.astype(np.float32)
    margins = -np.array(list(min_z.values()))
    for block in blocks(len(candidates), len(weights)):
        margins[block] += z_scores(multiply(levels, candidates[block]), weights[:, None] * residuals)
    found: list[Product] = []
    for i in np.argsort(-margins, kind="stable")[: (margins > 0).sum()]:
        [values] = multiply(levels, [candidates[i]])
        z = float(z_scores(values[None], weights[:, None] * residuals)[0])
        if z > min_z[candidates[i]]:
            found.append(Product(candidates[i], z, values))
            residuals = residuals - np.outer(values, weights * values @ residuals) / (weights @ values**2)
        if len(found) == MAX_PRODUCTS:
            break
    return found, residuals


def to_factors(levels: np.ndarray) -> np.ndarray:
    """Return (s, n) soft signs about each feature's middle, centred and brought near to unit variance."""
    factors = look_up(np.tile(SOFT_SIGNS, (len(levels), 1)), levels, np.arange(len(levels)))
    factors -= factors.mean(1, keepdims=True)
    factors /= np.sqrt(np.einsum("sn,sn->s", factors, factors) / levels.shape[1] + 0.1)[:, None]
    return factors


def multiply(levels: np.ndarray, candidates: list[tuple[int, ...]]) -> np.ndarray:
    """Return the (m, n) standardised products."""
    features = sorted({feature for candidate in candidates for feature in candidate})
    factors = dict(zip(features, to_factors(levels[features]), strict=True))
    values = np.ones((len(candidates), levels.shape[1]), np.float32)
    for product, candidate in zip(values, candidates, strict=True):
        for feature in candidate:
            product *= factors[feature]
    values -= values.mean(1, keepdims=True)
    values /= np.sqrt(np.einsum("mn,mn->m", values, values) / levels.shape[1])[:, None] + 1e-6
    return values


def z_scores(values: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return (m,) the largest z of each of the (m, n) values, valid also if the residuals' spread varies."""
    return (abs(values @ residuals) / np.sqrt(values**2 @ residuals**2 + 1e-6)).max(1)
