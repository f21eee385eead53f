"""The q-value of each column: test it alone, given the effects found, and in products, and combine the tests.

Shapes: n rows, d columns, R responses.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from ...data.duplicates import duplicate_groups
from ...data.problem import Problem
from ...data.responses import weights_of
from ..compiling import load_kernels
from ..encoding import read_columns
from ..rows import strata_of, thin_rows
from ..screening import screen_sparse
from .adjustment import MIN_TERM_Z, Adjustment, Term, normal_scores, responses_of
from .association import Sampling
from .coding import CodedTable, code_table
from .dependence import dependent_rows
from .interactions import find_interactions, make_factors
from .main_effects import MainEffects, find_main_effects, only_column
from .multiplicity import benjamini_hochberg, simes

MAX_CELLS = 5e7  # A larger table is thinned.
MIN_ROWS = 20_000  # A table is never thinned below this.
MAX_ROWS = 100_000
MAX_SPARSE_COLUMNS = 5000
MAX_COPIES_SHARE = 0.05  # of the rows; more equal rows than this are a common pattern, and no copies
# The weights of a column's tests. There is a second search for products if the first finds some.
MARGINAL_WEIGHT = 0.4
ADJUSTED_WEIGHT = 0.4
SPREAD_WEIGHT = 0.05
SEARCH_WEIGHTS = (0.11, 0.04)
MAX_ENTRY_Q = 0.1  # of a column that enters the adjustment
MAX_ROUNDS = 4  # of adding main effects
MAX_CANDIDATE_TERMS = 150
MAX_SETTLED_P = 1e-4  # over the number of columns; a column below it is spared the costlier tests
OUTLIER_SHARE = 0.005  # at each end of a column that enters the adjustment


def find_q_values(problem: Problem) -> np.ndarray:
    """Return (d,) the least false discovery rate at which each of the problem's columns is kept."""
    load_kernels()
    rng = np.random.default_rng(problem.seed)
    n_columns = problem.values.shape[1]
    n_dense = min(n_columns, MAX_SPARSE_COLUMNS) if sparse.issparse(problem.values) else n_columns
    problem = thin_rows(problem, int(np.clip(MAX_CELLS / n_dense, MIN_ROWS, MAX_ROWS)), rng)
    sampling = _describe_sampling(problem, rng)
    responses = responses_of(problem.target, sampling.weights)
    centred = responses - np.average(responses, axis=1, weights=sampling.weights)[:, None]
    n_screened = max(MAX_SPARSE_COLUMNS, int(MAX_CELLS / 2 / len(problem.target)))
    table = code_table(problem, screen_sparse(problem, centred.T, sampling.weights, n_screened), rng)
    if not len(table.column):
        return np.ones(n_columns)
    return benjamini_hochberg(_p_values(problem, table, responses, sampling, rng), table.n_tested)


def _describe_sampling(problem: Problem, rng: np.random.Generator) -> Sampling:
    # Weighting a whole class changes no column's independence of it, and would only cost power.
    strata = strata_of(problem.target)
    weights = weights_of(problem)
    weights = weights * np.bincount(strata)[strata] / np.bincount(strata, weights)[strata]
    is_weighted = not np.allclose(weights, 1)
    together = dependent_rows(
        problem.row_groups, np.arange(len(weights)) if problem.is_time_ordered else None
    )
    groups = _find_copies(problem, rng) if together is None else pd.factorize(together)[0]
    has_groups = groups.max() + 1 < len(groups)
    # The spread of martingale residuals follows any column that the censoring follows.
    is_heteroscedastic = is_weighted or problem.target.task == "survival"
    is_heteroscedastic |= has_groups and together is not None
    return Sampling(
        weights, groups if has_groups else None, bool(is_heteroscedastic), problem.is_time_ordered
    )


def _find_copies(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Return (n,) codes that the copies of a row share, since they are one observation."""
    values = problem.values
    if not isinstance(values, np.ndarray):
        values = values @ rng.random(values.shape[1])  # Equal rows have equal projections.
        values = np.where(np.isnan(values) | (values == 0), rng.random(len(values)), values)
    return duplicate_groups(pd.DataFrame(values, copy=False), max_size=int(MAX_COPIES_SHARE * len(values)))


def _p_values(
    problem: Problem, table: CodedTable, responses: np.ndarray, sampling: Sampling, rng: np.random.Generator
) -> np.ndarray:
    """Return (d,) p-values, each of which allows for all the tests of its column."""
    class_shares = responses.mean(1) if len(responses) > 1 else None
    marginal = find_main_effects(problem, table, responses, sampling, class_shares)
    settled_p = MAX_SETTLED_P / table.n_tested
    is_settled = marginal.p_values < settled_p
    tests = [(MARGINAL_WEIGHT, marginal.p_values)]

    model = Adjustment(problem.target, sampling.weights)
    effects = _add_main_effects(problem, table, model, marginal, sampling)
    relevance = np.zeros(len(table.column))
    np.maximum.at(relevance, table.variables.feature, np.maximum(marginal.z, effects.z))
    factors = make_factors(table, relevance)
    for weight in SEARCH_WEIGHTS:
        found = find_interactions(table, factors, model.residuals, sampling, model.columns, is_settled, rng)
        tests.append((weight, found.p_values))
        is_settled |= found.p_values < settled_p
        if not model.extend(found.terms):
            break
        effects = find_main_effects(problem, table, model.residuals, sampling)
        effects = _add_main_effects(problem, table, model, effects, sampling)

    adjusted = effects.p_values.copy()
    for column in model.columns[~is_settled[model.columns]]:
        residuals = model.residuals_without(column)
        alone = find_main_effects(problem, only_column(table, column), residuals, sampling)
        adjusted[column] = alone.p_values[column]
    tests.append((ADJUSTED_WEIGHT, adjusted))
    if problem.target.task == "regression":
        spread = normal_scores(np.abs(model.residuals[0]))
        tests.append((SPREAD_WEIGHT, find_main_effects(problem, table, spread[None], sampling).p_values))
    return _combine(tests)


def _combine(tests: list[tuple[float, np.ndarray]]) -> np.ndarray:
    """Combine (d,) p-values with their relative weights."""
    n_columns = len(tests[0][1])
    weights = np.repeat([weight for weight, _ in tests], n_columns)
    p_values = np.concatenate([p_values for _, p_values in tests])
    return simes(p_values, weights, np.tile(np.arange(n_columns), len(tests)), n_columns)


def _add_main_effects(
    problem: Problem, table: CodedTable, model: Adjustment, effects: MainEffects, sampling: Sampling
) -> MainEffects:
    """Extend the model by the significant `effects`, round by round. Return those of its last residuals."""
    for _ in range(MAX_ROUNDS):
        p_values = effects.p_values.copy()
        p_values[model.columns] = 0
        may_enter = benjamini_hochberg(p_values, table.n_tested) <= MAX_ENTRY_Q
        if not model.extend(_candidate_terms(problem, table, effects.z, may_enter)):
            break
        effects = find_main_effects(problem, table, model.residuals, sampling)
    return effects


def _candidate_terms(problem: Problem, table: CodedTable, z: np.ndarray, may_enter: np.ndarray) -> list[Term]:
    """Return the strongest variables of the columns in the mask, and the values of those that are numbers.

    A line has few levels, which would leave a part of a strong linear effect in the residuals.
    """
    feature = table.variables.feature
    column = table.column[feature]
    eligible = np.flatnonzero(may_enter[column] & (z > MIN_TERM_Z))
    # Each feature offers its best variable only, since the others mostly repeat it.
    eligible = eligible[np.argsort(-z[eligible], kind="stable")]
    best = eligible[np.sort(np.unique(feature[eligible], return_index=True)[1])][:MAX_CANDIDATE_TERMS]
    terms = [Term((int(j),), values) for j, values in zip(column[best], table.values(best), strict=True)]
    numbers = np.unique(column[best[~table.is_indicator[feature[best]]]])
    for j, values in zip(numbers, read_columns(problem, numbers), strict=True):
        known = values[~np.isnan(values)]
        low, middle, high = np.quantile(known, [OUTLIER_SHARE, 0.5, 1 - OUTLIER_SHARE])
        terms.append(Term((int(j),), np.nan_to_num(values - middle).clip(low - middle, high - middle)))
    return terms
