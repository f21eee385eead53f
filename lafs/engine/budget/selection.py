"""Shortlist the columns, search with the surrogate, and check the result on held-out rows.

Shapes: n rows, d columns, s features, q column groups of the shortlist.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...data.problem import Problem
from ...data.responses import weights_of
from ..column_groups import ColumnGroups
from ..curves import LINE, read_curves
from ..encoding import encode
from ..inputs import build_inputs
from ..objectives import Classification, make_objective
from ..rows import thin_rows
from ..scan import Product, multiply
from ..settings import Settings
from ..sizing import sizes_to_try
from ..survey import Survey, survey_groups
from .search import GroupPrices, Search
from .surrogate import Surrogate
from .validation import Validation

N_BY_RANK = 150  # groups that are shortlisted by the ranking
N_BY_PRICE = 250  # and the further ones, by their relevance for their cost
MAX_CELLS = 8e6  # of the shortlist; a taller table is thinned
RARE_CLASS_ROWS = 20  # added to each class before balancing, so that a few rows cannot choose the columns


class BudgetSelection:
    """Holds what all budgets share."""

    def __init__(
        self, problem: Problem, order: np.ndarray, relevance: np.ndarray, settings: Settings
    ) -> None:
        """`order` lists the columns that may be bought, as ranked without prices. `relevance` is (d,)."""
        assert problem.costs is not None
        self.order = order
        self.problem = problem
        self.validation = Validation(problem)
        rng = np.random.default_rng(problem.seed)
        columns = _shortlist(problem, order, relevance)
        sample = thin_rows(problem, int(MAX_CELLS / np.clip(len(columns), 1, N_BY_RANK + N_BY_PRICE)), rng)
        weights = weights_of(sample)
        objective = make_objective(sample.target, weights)
        self.groups = groups = _number_groups(sample, columns, objective.residuals, weights, rng)
        if groups.forced.all():
            return
        self.prices = GroupPrices(problem.costs, groups.of_column, problem.forced)
        survey = survey_groups(groups, objective.residuals, weights, settings, rng)
        prices = self.prices.marginal(groups.forced)
        products = _with_cheaper_copies(groups, survey, prices, settings.min_copy_correlation)
        inputs = build_inputs(groups.features.levels, groups.of_feature, survey.curves, products)
        targets = objective.residuals
        if isinstance(objective, Classification):
            # Least squares follows the AUC best on equal classes, but the user's weights must keep a say.
            power = 1 if problem.weights is None else settings.class_balance
            targets, weights = objective.targets.T, _balance(sample.target.values, weights, power)
        self.surrogate = Surrogate(inputs, targets, weights)

    def select(self, budget: float, k: float, filled: np.ndarray) -> np.ndarray:
        """Return at most k columns within the budget, best first. `filled` is what the ranking buys."""
        groups = self.groups
        if groups.forced.all():
            return filled
        k -= np.sum(self.problem.forced & (groups.of_column < 0))  # constant, so in no group
        search = Search(self.surrogate, self.prices, groups.forced, budget, k)
        found = [search.run(self._to_groups(filled))]
        if (groups.preferred & ~found[0]).any():
            steady = search.shed(groups.forced | groups.preferred, groups.forced)
            found.insert(0, Search(self.surrogate, self.prices, steady, budget, k).run(found[0]))
        return self.validation.first_as_good([*filter(len, map(self._to_columns, found)), filled])

    def shorten(self, columns: np.ndarray) -> np.ndarray:
        """Return as few of the first columns as lose nothing measurable."""
        sizes = sizes_to_try(1, len(columns))
        return self.validation.first_as_good([first_groups(columns, size, self.problem) for size in sizes])

    def _to_groups(self, columns: np.ndarray) -> np.ndarray:
        return np.isin(np.arange(len(self.groups)), self.groups.of_column[columns])

    def _to_columns(self, members: np.ndarray) -> np.ndarray:
        """Return the forced columns, and then the others by what the set loses without their group."""
        is_forced = self.problem.forced[self.order]
        others = self.order[self.groups.to_columns(members)[self.order].astype(bool) & ~is_forced]
        losses = self.surrogate.score(members).effects[self.groups.of_column[others]]
        return np.r_[self.order[is_forced], others[np.argsort(-losses, kind="stable")]]


def first_groups(order: np.ndarray, k: int, problem: Problem) -> np.ndarray:
    """Return the first k columns and the forced ones, with the rest of their groups."""
    groups = problem.groups[order]
    return order[np.isin(groups, groups[:k]) | problem.forced[order]]


def _balance(classes: np.ndarray, weights: np.ndarray, power: float) -> np.ndarray:
    """Return (n,) weights under which a class counts by its size to the `-power`."""
    sizes = np.maximum(np.bincount(classes, weights), np.bincount(classes))
    return weights * (sizes + RARE_CLASS_ROWS)[classes] ** -power


def _shortlist(problem: Problem, order: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """Return whole groups of columns, in the order of the ranking. Noise is not worth any price."""
    assert problem.costs is not None
    forced = np.flatnonzero(problem.forced)
    is_wanted = (relevance > 0) | problem.forced | (problem.preferred is not None and problem.preferred)
    order = order[np.isin(problem.groups[order], problem.groups[is_wanted])]
    by_rank = pd.unique(problem.groups[order])[: len(forced) + N_BY_RANK]
    others = order[~np.isin(problem.groups[order], by_rank)]
    prices = problem.costs.shares(relevance, forced)[others]
    by_price = pd.unique(
        problem.groups[others[np.argsort(prices / relevance[others].clip(1), kind="stable")]]
    )
    return order[np.isin(problem.groups[order], np.r_[by_rank, by_price[:N_BY_PRICE]])]


def _number_groups(
    problem: Problem,
    columns: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> ColumnGroups:
    """Encode the columns, and number their groups in this order. Copies stay, since their prices differ."""
    features = encode(problem, columns, residuals, weights, rng)
    given = pd.unique(problem.groups[columns])
    given = given[np.isin(given, problem.groups[features.column])]
    of_column = pd.Index(given).get_indexer(problem.groups)
    features = features.take(np.argsort(of_column[features.column], kind="stable"))
    numbers = np.arange(len(given))
    preferred = of_column[:0] if problem.preferred is None else of_column[problem.preferred]
    return ColumnGroups(
        features=features,
        of_feature=of_column[features.column],
        of_column=of_column,
        copied=np.full(len(of_column), -1),
        forced=np.isin(numbers, of_column[problem.forced]),
        preferred=np.isin(numbers, preferred),
        priority=numbers,
    )


def _with_cheaper_copies(
    groups: ColumnGroups, survey: Survey, prices: np.ndarray, min_correlation: float
) -> list[Product]:
    """Return the scan's products, and the same of their factors' cheapest near-copies, which it omits."""
    products = {product.features: product for product in survey.scan.products}
    if not products:
        return []
    levels = groups.features.levels
    lines = read_curves(survey.curves, levels, LINE, np.arange(len(levels)))
    lines /= np.linalg.norm(lines, axis=1, keepdims=True) + 1e-12
    for product in survey.scan.products:
        is_copy = abs(lines[list(product.features)] @ lines.T) >= min_correlation
        cheapest = np.where(is_copy, prices[groups.of_feature], np.inf).argmin(1)
        features = tuple(sorted(cheapest.tolist()))
        products.setdefault(features, replace(product, features=features, values=multiply(levels, features)))
    return list(products.values())
