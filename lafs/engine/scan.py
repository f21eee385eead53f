"""Find products of two to four sources that explain what no source explains alone.

A pure interaction gives the network no gradient to follow, but matrix multiplication can test
millions of products at once. A quick pass proposes candidates, and all rows then test them.
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from .curves import Curves, read_curves
from .encoding import KNOTS, blocks, main_directions

ORDERS = (2, 3, 4)
LEAST_ROWS, MOST_ROWS = 600, 20_000
CANDIDATES, MOST_PRODUCTS = 200, 12
FALSE_ALARM = 0.02  # for each order, over all of its products
PARTIAL_SHARE = 0.1  # of the budget, where it does not reach to all sources
TILE = 256


@dataclass(frozen=True)
class Product:
    sources: tuple[int, ...]
    z: float
    values: np.ndarray  # (n,) standardised


class Coverage(NamedTuple):
    """Products of `order` factors were tried among the `width` most relevant sources, on `rows` rows."""

    order: int
    width: int
    rows: int


def plan_scan(n: int, s: int, order: int, flops: float) -> Coverage:
    """Every source if the budget allows, if need be on fewer rows; else a cheaper look at the best."""

    def cost_of_row(width: int) -> int:
        return 2 * (order - 1) * comb(width, order) + 40 * comb(width, order - 1) * (order > 2) + 1

    rows = int(flops / cost_of_row(s))
    if rows >= min(n, LEAST_ROWS):
        return Coverage(order, s, min(n, rows, MOST_ROWS))
    rows, width = min(n, 3 * LEAST_ROWS), s if order < max(ORDERS) else 0
    while width and rows * cost_of_row(width) > flops * PARTIAL_SHARE:
        width = int(0.95 * width)
    return Coverage(order, width, rows)


def to_factors(levels: np.ndarray) -> np.ndarray:
    """Soft signs about each source's middle, centred and brought near to unit variance."""
    factors = np.tanh((levels.astype(np.float32) - KNOTS) * np.float32(3 / KNOTS))
    factors -= factors.mean(1, keepdims=True)
    factors /= np.sqrt(np.einsum("sn,sn->s", factors, factors) / levels.shape[1] + 0.1)[:, None]
    return factors


def remove_main_effects(
    levels: np.ndarray, curves: Curves, residuals: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The residuals of a ridge fit on the significant curves, which would else mask or mimic products."""
    curve, source = np.nonzero(curves.significant)
    best = np.argsort(-curves.evidence[curve, source], kind="stable")[: min(len(weights) // 10, 100)]
    main = read_curves(curves, levels, curve[best], source[best])
    weighted = main * weights.astype(np.float32)
    gram = weighted @ main.T + (1 + 1e-4 * len(weights)) * np.eye(len(best))
    return residuals - main.T @ np.linalg.solve(gram, weighted @ residuals).astype(np.float32)


def propose(factors: Tensor, residual: Tensor, order: int) -> list[tuple[int, ...]]:
    """The products of `order` of the (w, n) factors that covary most with the (n,) residual."""
    # Each head is multiplied with all later factors. Sorting by its last factor keeps the waste small.
    heads = torch.tensor(list(combinations(range(len(factors) - 1), order - 1)), device=factors.device)
    heads = heads[heads[:, -1].argsort(stable=True)]
    sizes, tails = [], []
    for tile in heads.split(TILE):
        left = factors[tile[:, 0]].mul_(residual)
        for position in range(1, order - 1):
            left *= factors[tile[:, position]]
        first = int(tile[0, -1]) + 1
        later = torch.arange(first, len(factors), device=factors.device) > tile[:, -1:]
        size, tail = (left @ factors[first:].T).abs_().mul_(later).max(1)
        sizes.append(size)
        tails.append(tail + first)
    best = torch.cat(sizes).argsort(descending=True, stable=True)[:CANDIDATES]
    return [tuple(product) for product in torch.column_stack([heads, torch.cat(tails)])[best].tolist()]


def z_scores(values: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """(m,) the largest z of each of the (m, n) values, valid also where the residuals' spread varies."""
    return (abs(values @ residuals) / np.sqrt(values**2 @ residuals**2 + 1e-6)).max(1)


def multiply(levels: np.ndarray, candidates: list[tuple[int, ...]]) -> np.ndarray:
    """(m, n) standardised products."""
    sources, position = np.unique(np.concatenate(candidates), return_inverse=True)
    factors, ends = to_factors(levels[sources]), np.cumsum([len(candidate) for candidate in candidates])
    values = np.array([factors[members].prod(0) for members in np.split(position, ends[:-1])])
    return (values - values.mean(1, keepdims=True)) / (values.std(1, keepdims=True) + 1e-6)


def confirm(
    limits: dict[tuple[int, ...], float], levels: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> tuple[list[Product], np.ndarray]:
    """The candidates whose z passes its limit on what the stronger ones leave, and the last residuals."""
    candidates, found = list(limits), list[Product]()
    weights, margins = weights.astype(np.float32), -np.array(list(limits.values()))
    for block in blocks(len(candidates), len(weights)):
        margins[block] += z_scores(multiply(levels, candidates[block]), weights[:, None] * residuals)
    for i in np.argsort(-margins, kind="stable")[: (margins > 0).sum()]:
        [values] = multiply(levels, [candidates[i]])
        z = float(z_scores(values[None], weights[:, None] * residuals)[0])
        if z > limits[candidates[i]]:
            found.append(Product(candidates[i], z, values))
            residuals = residuals - np.outer(values, weights * values @ residuals) / (weights @ values**2)
        if len(found) == MOST_PRODUCTS:
            break
    return found, residuals


def scan(
    levels: np.ndarray,
    curves: Curves,
    residuals: np.ndarray,
    weights: np.ndarray,
    flops: float,
    rng: np.random.Generator,
    device: torch.device,
) -> tuple[list[Product], list[Coverage], np.ndarray]:
    """The significant products, how much was searched, and what products and main effects leave."""
    (s, n), by_relevance = levels.shape, np.argsort(-curves.relevance, kind="stable")
    residuals = remove_main_effects(levels, curves, residuals.astype(np.float32), weights)
    directions = (weights[:, None] * main_directions(residuals, 2)).astype(np.float32)
    # The quick pass gains most from the rows with large residuals, such as those of a rare class.
    by_promise = np.argsort(rng.exponential(size=n) / ((directions**2).sum(1) + 1e-12))
    plans = [plan for order in ORDERS if (plan := plan_scan(n, s, order, flops)).width >= order]
    limits = {}
    for plan in plans:
        chosen, rows = by_relevance[: plan.width], np.sort(by_promise[: plan.rows])
        factors = torch.tensor(to_factors(levels[chosen].take(rows, axis=1)), device=device)
        # Sources that were picked for their relevance count as a search of them all.
        limit = -ndtri(FALSE_ALARM / 2 / comb(s, plan.order) / residuals.shape[1])
        for direction in directions[rows].T:
            residual = torch.tensor(direction - direction.mean(), device=device)
            for product in propose(factors, residual, plan.order):
                if len(set(product)) == plan.order:
                    limits[tuple(sorted(chosen[list(product)].tolist()))] = limit
    products, residuals = confirm(limits, levels, residuals, weights)
    return products, plans, residuals
