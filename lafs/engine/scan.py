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

from .compiling import kernel
from .curves import Curves, read_curves
from .encoding import LEVELS, EncodedFeatures, count_levels, look_up, main_directions
from .parallel import blocks, parallel_map, parallel_sum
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
    encoded: EncodedFeatures,
    curves: Curves,
    residuals: np.ndarray,
    weights: np.ndarray,
    budget: float,
    rng: np.random.Generator,
) -> Scan:
    """Return the significant products. `budget` bounds the products times the rows of each order."""
    levels = encoded.levels
    n_features, n_rows = levels.shape
    by_relevance = np.argsort(-curves.relevance, kind="stable")
    residuals = remove_main_effects(levels, curves, residuals.astype(np.float32), weights)
    directions = (weights[:, None] * main_directions(residuals, 2)).astype(np.float32)
    # The search gains most from the rows with large residuals, such as those of a rare class.
    by_promise = np.argsort(rng.exponential(size=n_rows) / ((directions**2).sum(1) + 1e-12))
    plans = [plan_scan(n_rows, n_features, order, budget * BUDGET_FACTORS[order]) for order in ORDERS]
    plans = [plan for plan in plans if plan.width >= plan.order]
    factors, effective_rows = tabulate_factors(encoded.counts)
    min_z = {}
    for plan in plans:
        # Features that were picked for their relevance count as a search of them all.
        threshold = -ndtri(FALSE_ALARM_RATE / 2 / comb(n_features, plan.order) / residuals.shape[1])
        features = by_relevance[: plan.width]
        rows = np.sort(by_promise[: plan.rows])
        if plan.order == 2:
            # A product that rests on m rows reaches a z-score of about √m at most. This spares most words.
            features = features[effective_rows[features] >= threshold**2]
            searched = levels[features].take(rows, axis=1)
            values = look_up(tabulate_factors(count_levels(searched))[0], searched, np.arange(len(features)))
            candidates = best_pairs(values, directions[rows].T)
        else:
            searched = levels[features].take(rows, axis=1)
            candidates = best_sign_products(searched, directions[rows].T, plan.order, rng)
        for candidate in np.sort(features[candidates], axis=1).tolist():
            min_z[tuple(candidate)] = threshold
    products, residuals = confirm(min_z, levels, factors, residuals, weights)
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
    row_blocks = blocks(len(weights), len(best))

    def read(rows: slice) -> np.ndarray:
        return read_curves(curves, levels, curve[best], feature[best], rows)

    def sum_products(rows: slice) -> np.ndarray:
        both = np.vstack([read(rows), residuals[rows].T])
        both *= np.sqrt(weights[rows], dtype=np.float32)
        return both @ both.T

    gram, covariance = np.hsplit(parallel_sum(sum_products, row_blocks)[: len(best)], [len(best)])
    slopes = np.linalg.solve(gram + (1 + 1e-4 * len(weights)) * np.eye(len(best)), covariance).astype(
        np.float32
    )
    return residuals - np.concatenate(list(parallel_map(lambda rows: read(rows).T @ slopes, row_blocks)))


def confirm(
    min_z: dict[tuple[int, ...], float],
    levels: np.ndarray,
    factors: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
) -> tuple[list[Product], np.ndarray]:
    """Return the candidates that pass their `min_z` on what stronger ones leave, and the last residuals."""
    candidates = list(min_z)
    weights = weights.astype(np.float32)
    weighted = np.ascontiguousarray(residuals.T * weights)

    def test(candidate: tuple[int, ...]) -> tuple[np.ndarray, float]:
        values = standardised_product(levels, factors, np.array(candidate))
        return values, largest_z(values, weighted)

    def find_margins(block: slice) -> list[float]:
        return [test(candidate)[1] - min_z[candidate] for candidate in candidates[block]]

    margins = np.concatenate([[], *parallel_map(find_margins, blocks(len(candidates), len(weights)))])
    found: list[Product] = []
    for i in np.argsort(-margins, kind="stable")[: (margins > 0).sum()]:
        values, z = test(candidates[i])
        if z > min_z[candidates[i]]:
            found.append(Product(candidates[i], z, values))
            residuals = residuals - np.outer(values, weights * values @ residuals) / (weights @ values**2)
            weighted = np.ascontiguousarray(residuals.T * weights)
        if len(found) == MAX_PRODUCTS:
            break
    return found, residuals


def tabulate_factors(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (s, LEVELS) soft signs about each feature's middle, centred and brought near to unit variance.

    `counts` has the rows at each level. Also return (s,) on how many rows each factor effectively rests: few,
    if it is seldom off its usual level.
    """
    n_rows = counts.sum(1)
    shares = (counts / n_rows[:, None]).astype(np.float32)
    centred = SOFT_SIGNS - (shares @ SOFT_SIGNS)[:, None]
    squares = centred**2
    variance = np.einsum("sl,sl->s", shares, squares)
    effective_rows = n_rows * variance**2 / (np.einsum("sl,sl,sl->s", shares, squares, squares) + 1e-30)
    return centred / np.sqrt(variance + 0.1)[:, None], effective_rows


def multiply(levels: np.ndarray, features: tuple[int, ...]) -> np.ndarray:
    """Return the (n,) standardised product of some features."""
    levels = levels[list(features)]
    return standardised_product(levels, tabulate_factors(count_levels(levels))[0], np.arange(len(features)))


@kernel("f4[::1](u1[:, ::1], f4[:, ::1], i8[::1])")
def standardised_product(levels: np.ndarray, factors: np.ndarray, features: np.ndarray) -> np.ndarray:
    n_rows = levels.shape[1]
    values = np.ones(n_rows, np.float32)
    for feature in features:
        factor, feature_levels = factors[feature], levels[feature]
        for row in range(n_rows):
            values[row] *= factor[feature_levels[row]]
    total = squares = 0.0
    for row in range(n_rows):
        total += values[row]
        squares += np.float64(values[row]) ** 2
    mean = total / n_rows
    scale = np.float32(1 / (np.sqrt(max(squares / n_rows - mean**2, 0.0)) + 1e-6))
    for row in range(n_rows):
        values[row] = (values[row] - np.float32(mean)) * scale
    return values


@kernel("f8(f4[::1], f4[:, ::1])")
def largest_z(values: np.ndarray, residuals: np.ndarray) -> float:
    """Return the largest z of (n,) values against (R, n) residuals, valid also if their spread varies."""
    largest = 0.0
    for r in range(len(residuals)):
        total = squares = np.float32(0)
        for row in range(len(values)):
            term = values[row] * residuals[r, row]
            total += term
            squares += term * term
        largest = max(largest, abs(total) / np.sqrt(squares + 1e-6))
    return largest
