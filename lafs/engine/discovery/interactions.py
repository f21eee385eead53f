"""Tests of each column as a factor in a product of two to four columns.

A search proposes products, and each factor must then earn its own p-value. A significant product alone
proves nothing about a factor: noise times a true cause has that cause's uneven spread, and may inherit its
effect. So a factor's p-value is the largest over every set of factors, itself included, that could be the
unrelated ones. Each such test permutes that set's product against the residuals times the other factors.
The p-value is then multiplied by the number of all possible products, however few were searched.

Shapes: n rows, d columns, f factors, R responses, D directions of the residuals.
"""

from dataclasses import dataclass
from itertools import combinations
from math import factorial
from typing import NamedTuple

import numpy as np

from ..encoding import look_up, main_directions
from ..parallel import blocks
from ..scan import plan_scan
from ..search import best_pairs, best_sign_products
from .adjustment import Term
from .association import Sampling, bin_values, deviates, standardise_scores
from .coding import CodedTable
from .multiplicity import two_sided_p

ORDER_WEIGHTS = {2: 0.4, 3: 0.14, 4: 0.06}
ANCHORED_WEIGHT = 0.4  # of the pairs with a column that is known to be related
BUDGETS = {2: 8e9, 3: 2e9, 4: 1e9}  # products times rows
BUDGET_CELLS = 8e6  # A table of so many cells has twice the budgets.
BEND_SHARE = 0.2  # of a feature's weight in pairs
STEEPNESS = 4.0  # of a line, from a straight one towards a sign
DAMPING = 0.1  # added to a factor's variance, so that rare indicators do not swamp the search
MIN_FACTOR_SHARE = 0.02  # of its column's weight
MAX_DIRECTIONS = 3
MAX_CANDIDATES = 24  # of each search
MAX_TERM_RATE = 0.05  # the chance of any false term among the products of one order


@dataclass(frozen=True)
class Factors:
    """Each feature's line, the most relevant first, and then the bends."""

    levels: np.ndarray  # (s, n)
    feature: np.ndarray  # (f,)
    heights: np.ndarray  # (f, LEVELS) centred
    column: np.ndarray  # (f,)
    share: np.ndarray  # (f,) of its column's weight
    n_lines: int

    def values(self, which: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the values of these factors, on the given rows or on all."""
        if rows is None:
            return look_up(self.heights[which], self.levels, self.feature[which])
        levels = self.levels[self.feature[which]].take(rows, axis=1)
        return look_up(self.heights[which], levels, np.arange(len(which)))


class Interactions(NamedTuple):
    p_values: np.ndarray  # (d,)
    terms: list[Term]  # the products that are clearly real


def make_factors(table: CodedTable, relevance: np.ndarray) -> Factors:
    """Return the table's factors, given each feature's (s,) relevance."""
    counts = table.variables.counts
    lines = np.argsort(-relevance, kind="stable")
    lines = lines[table.share[lines] >= MIN_FACTOR_SHARE]
    has_bend = (counts[lines] > 0).sum(1) > 2
    bends = lines[has_bend]
    feature = np.r_[lines, bends]
    centred_ranks = table.ranks - 0.5
    heights = np.r_[np.tanh(STEEPNESS * centred_ranks[lines]), 4 * np.abs(centred_ranks[bends])]
    standardised, _ = standardise_scores(heights, counts[feature])
    # A factor of variance 1 whose rows are few has large heights, which the damping draws in.
    kurtosis = np.einsum("fl,fl->f", counts[feature], standardised**4) / counts[feature].sum(1)
    damped = standardised / np.sqrt(1 + DAMPING * kurtosis)[:, None]
    share = table.share[feature] * np.r_[1 - BEND_SHARE * has_bend, np.full(len(bends), BEND_SHARE)]
    return Factors(
        table.variables.levels, feature, damped.astype(np.float32), table.column[feature], share, len(lines)
    )


def find_interactions(
    table: CodedTable,
    factors: Factors,
    residuals: np.ndarray,
    sampling: Sampling,
    anchors: np.ndarray,
    is_settled: np.ndarray,
    rng: np.random.Generator,
) -> Interactions:
    """Test products against the (R, n) residuals.

    `anchors` are the positions of columns known to be related. Those in the (d,) mask `is_settled` need no
    more evidence, and get none.
    """
    directions = residuals
    if len(residuals) > 1:
        directions = main_directions(
            (residuals / (residuals.std(1, keepdims=True) + 1e-30)).T, MAX_DIRECTIONS
        ).T
    weighted = (sampling.weights * directions / (directions.std(1, keepdims=True) + 1e-30)).astype(np.float32)
    is_anchor = np.isin(factors.column, anchors)
    searches = [_search_anchored(factors, weighted, is_anchor, ~is_settled[factors.column])]
    searches += [_search_all(factors, weighted, order, rng) for order in ORDER_WEIGHTS]

    p_values = np.ones(table.n_columns)
    terms = []
    tried = set()
    for candidates in searches:
        for product, direction in _strongest(candidates, factors, weighted):
            if tuple(product) in tried:
                continue
            tried.add(tuple(product))
            columns = factors.column[product]
            weights = _prior_weights(factors.share[product], is_anchor[product], len(anchors), table.n_tested)
            weights /= len(directions)
            values = factors.values(product)
            is_asked = ~is_settled[columns]
            corrected = (
                _test_factors(values, directions[direction], sampling, is_asked, weights.max()) / weights
            )
            p_values[columns[is_asked]] = np.minimum(p_values[columns], corrected)[is_asked]
            if corrected.max() * table.n_tested < MAX_TERM_RATE * len(product):
                terms.append(Term(tuple(columns.tolist()), values.prod(0)))
    return Interactions(p_values, terms)


def _prior_weights(shares: np.ndarray, is_anchor: np.ndarray, n_anchors: int, n_columns: int) -> np.ndarray:
    """Return a product's weight in the test of each of its factors. A column's weights sum to at most 1."""
    order = len(shares)
    weights = np.full(order, ORDER_WEIGHTS[order] * factorial(order - 1) / float(n_columns) ** (order - 1))
    if order == 2 and n_anchors:
        weights += is_anchor[::-1] * ANCHORED_WEIGHT / n_anchors
    return weights * shares.prod()


def _test_factors(
    values: np.ndarray, response: np.ndarray, sampling: Sampling, is_asked: np.ndarray, max_p: float
) -> np.ndarray:
    """Return a p-value for each of the (order, n) factors, or all 1 if the whole product's exceeds `max_p`.

    A factor that is not in the mask `is_asked` is tested less, so its p-value may be too small.
    """
    order = len(values)
    p_values = np.zeros(order)
    for size in range(order, 0, -1):
        for subset in combinations(range(order), size):
            is_permuted = np.isin(np.arange(order), subset)
            if size < order and not (is_asked & is_permuted & (p_values < max_p)).any():
                continue
            permuted = bin_values(values[is_permuted].prod(0))
            [p] = two_sided_p(deviates(permuted, response * values[~is_permuted].prod(0), sampling))
            if size == order and p > max_p:
                return np.ones(order)
            p_values[is_permuted] = np.maximum(p_values[is_permuted], p)
    return p_values


def _strongest(
    candidates: np.ndarray, factors: Factors, directions: np.ndarray
) -> list[tuple[np.ndarray, int]]:
    """Return the best of the candidates whose factors are of different columns, each with its direction."""
    candidates = np.unique(np.sort(candidates, axis=1), axis=0)
    columns = np.sort(factors.column[candidates], axis=1)
    candidates = candidates[np.diff(columns, axis=1).all(1)]
    z = np.zeros((len(candidates), len(directions)))
    for block in blocks(len(candidates), directions.shape[1]):
        products = np.prod([factors.values(which) for which in candidates[block].T], axis=0)
        products -= products.mean(1, keepdims=True)
        z[block] = abs(products @ directions.T) / np.sqrt(products**2 @ directions.T**2 + 1e-6)
    best = np.argsort(-z.max(1), kind="stable")[:MAX_CANDIDATES]
    return [(candidates[i], int(z[i].argmax())) for i in best]


def _search_all(factors: Factors, directions: np.ndarray, order: int, rng: np.random.Generator) -> np.ndarray:
    """Return (m, order) candidates among all lines, or the most relevant. Pairs take bends if all fit."""
    n_rows = directions.shape[1]
    budget = BUDGETS[order] * (1 + factors.levels.size / BUDGET_CELLS) / len(directions)
    plan = plan_scan(n_rows, len(factors.feature), order, budget)
    if order > 2 or plan.width < len(factors.feature):
        plan = plan_scan(n_rows, factors.n_lines, order, budget)
    if plan.width < order:
        return np.empty((0, order), int)
    # The search gains most from the rows with large residuals, such as those of a rare class.
    by_promise = np.argsort(rng.exponential(size=n_rows) / ((directions**2).sum(0) + 1e-12))
    rows = np.sort(by_promise[: plan.rows])
    if order == 2:
        return best_pairs(factors.values(np.arange(plan.width), rows), directions[:, rows])
    levels = factors.levels[factors.feature[: plan.width]].take(rows, axis=1)
    return best_sign_products(levels, directions[:, rows], order, rng)


def _search_anchored(
    factors: Factors, directions: np.ndarray, is_anchor: np.ndarray, is_wanted: np.ndarray
) -> np.ndarray:
    """Return (m, 2) candidates: the best of the wanted factors, each with its best partner of the anchors."""
    anchors = np.flatnonzero(is_anchor)
    wanted = np.flatnonzero(is_wanted)
    if not len(anchors) or not len(wanted):
        return np.empty((0, 2), int)
    anchor_values = factors.values(anchors)
    found = []
    for direction in directions:
        responses = anchor_values * direction
        responses /= responses.std(1, keepdims=True) + np.float32(1e-30)
        covariance = np.empty((len(wanted), len(anchors)), np.float32)
        for block in blocks(len(wanted), len(direction) // 8 + 1):
            covariance[block] = np.abs(factors.values(wanted[block]) @ responses.T)
        covariance[factors.column[wanted, None] == factors.column[anchors]] = 0
        best = np.argsort(-covariance.max(1), kind="stable")[:MAX_CANDIDATES]
        found.append(np.column_stack([wanted[best], anchors[covariance[best].argmax(1)]]))
    return np.concatenate(found)
