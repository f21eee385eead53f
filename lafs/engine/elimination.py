"""The whole engine: encode the table, survey its units, anneal, and turn the path into a ranking.

Shapes: n rows, d columns, s sources, q units.
"""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ..data.problem import Problem, Ranking
from ..data.responses import weights_of
from .annealing import Path, Progress, anneal, choose_trainer
from .compiling import load_kernels
from .curves import LINE
from .encoding import encode
from .guidance import guide
from .inputs import build_inputs
from .near_copies import Candidates, settle_near_copies
from .noise import count_weak_effects, demote_noise, is_clear, shared_evidence
from .objectives import Objective, make_objective
from .rows import thin_rows
from .scan import Coverage, Product
from .screening import screen_sparse, shortlist
from .settings import Settings
from .survey import Survey, survey_units
from .units import Units, column_priority, find_units

MIN_ROWS = 20_000  # a table is never thinned below this
MIN_SETTLED = 50  # near-copies are settled for the best k places, within these bounds
MAX_SETTLED = 200


class Interaction(NamedTuple):
    """Columns whose product predicts the target, by position, and the z-score of the evidence."""

    columns: tuple[int, ...]
    z: float


@dataclass(frozen=True)
class Elimination:
    ranking: Ranking
    dropped_at: np.ndarray  # (d,) the step; 0 for a column that never entered the network
    history: list[Progress]
    interactions: list[Interaction]
    near_copies: list[tuple[int, ...]]
    coverage: list[Coverage]


def eliminate(problem: Problem, device: str, settings: Settings) -> Elimination:
    """Rank the problem's columns."""
    load_kernels()
    rng = np.random.default_rng(problem.seed)
    n_columns = problem.values.shape[1]
    n_dense = min(n_columns, settings.max_shortlist) if sparse.issparse(problem.values) else n_columns
    problem = thin_rows(problem, max(MIN_ROWS, int(settings.max_cells / n_dense)), rng)
    weights = weights_of(problem)
    objective = make_objective(problem.target, weights)
    residuals = objective.residuals
    width = min(max(2 * problem.k, len(weights) // 2, settings.min_shortlist), settings.max_shortlist)

    columns = screen_sparse(
        problem, residuals, weights, max(width, int(settings.max_cells / 2 / len(weights)))
    )
    units = find_units(problem, encode(problem, columns, residuals, weights, rng))
    problem = replace(problem, values=problem.values[:0].copy())  # Frees the thinned copy, now encoded.
    if units.forced.all():
        ranking = Ranking(np.arange(n_columns), problem.forced * 1.0)
        return Elimination(ranking, np.zeros(n_columns, int), [], [], [], [])

    survey = survey_units(units, residuals, weights, settings, rng)
    needed = survey.is_factor | survey.is_unmasked | units.preferred
    chosen = shortlist(survey.relevance, units.forced, needed, width)
    path = _anneal_shortlist(problem, units, survey, chosen, objective, device, settings, rng)
    order, n_signal = _apply_noise_test(path, units, survey, chosen, settings)
    settled, groups = settle_near_copies(
        order,
        int(np.clip(problem.k, MIN_SETTLED, MAX_SETTLED)),
        _describe_candidates(units, survey),
        units.sources.levels,
        survey.curves,
        residuals,
        weights,
        settings,
    )

    place = np.argsort(settled)
    importance = np.sort(path.peak_saliency)[::-1] * (np.arange(len(units)) < n_signal)
    column_order = np.lexsort((column_priority(problem), -units.to_columns(len(units) - place)))
    return Elimination(
        ranking=Ranking(column_order, units.to_columns(importance[place])),
        dropped_at=units.to_columns(path.dropped_at[order][place]),
        history=path.history,
        interactions=_name_interactions(survey.scan.products, units.sources.column),
        near_copies=_name_near_copies(groups, settled, units, column_priority(problem)),
        coverage=survey.scan.coverage,
    )


def _anneal_shortlist(
    problem: Problem,
    units: Units,
    survey: Survey,
    chosen: np.ndarray,
    objective: Objective,
    device: str,
    settings: Settings,
    rng: np.random.Generator,
) -> Path:
    """Anneal the `chosen` (q,) units, and return a path for all, with the others last by relevance."""
    n_units = len(units)
    number_in_shortlist = np.where(chosen, chosen.cumsum() - 1, -1)
    inputs = build_inputs(
        units.sources.levels, number_in_shortlist[units.of_source], survey.curves, survey.hidden_products
    )
    # These operations are too small to share, and threads would wait long for a busy core.
    with threadpool_limits(1, "blas") if problem.threads > 1 else nullcontext():
        guidance = guide(problem, units, survey, chosen, inputs, objective, settings, rng)
        path = anneal(inputs, guidance, choose_trainer(device), settings, rng)

    dropped_at = np.zeros(n_units, int)
    dropped_at[chosen] = path.dropped_at
    peak_saliency = np.zeros(n_units)
    peak_saliency[chosen] = path.peak_saliency
    left_out = np.flatnonzero(~chosen)
    left_out = left_out[np.argsort(-survey.relevance[left_out], kind="stable")]
    return Path(np.r_[np.flatnonzero(chosen)[path.order], left_out], dropped_at, peak_saliency, path.history)


def _apply_noise_test(
    path: Path, units: Units, survey: Survey, chosen: np.ndarray, settings: Settings
) -> tuple[np.ndarray, int]:
    """Return the order with any pure noise last, and the number of units before the noise."""
    asked = np.flatnonzero(chosen[units.of_source])
    shared = shared_evidence(units.sources.levels, survey.curves, survey.scan.products, asked)
    clear = units.forced | survey.is_unmasked | is_clear(np.maximum(survey.relevance, units.best(shared)))
    unclear_sources = ~clear[units.of_source]
    n_spared = max(
        count_weak_effects(survey.curves.evidence[LINE, unclear_sources]),
        count_weak_effects(survey.conditional_curves.evidence[LINE, unclear_sources]),
    )
    if not settings.noise_test or np.isinf(n_spared):
        return path.order, len(units)
    temptation = np.where(units.preferred, 0, survey.relevance)
    return demote_noise(path.order, clear, path.peak_saliency, temptation, int(n_spared))


def _describe_candidates(units: Units, survey: Survey) -> Candidates:
    """A group of several columns is never exchanged."""
    relevance = survey.curves.relevance
    by_relevance = np.lexsort((-relevance, units.of_source))
    source = by_relevance[np.searchsorted(units.of_source, np.arange(len(units)))]
    n_columns = np.bincount(units.of_column[units.of_column >= 0])
    source[n_columns > 1] = -1
    strength = np.sqrt(np.bincount(units.of_source, relevance - 1))
    return Candidates(source, units.priority, strength, survey.is_factor)


def _name_interactions(products: list[Product], column: np.ndarray) -> list[Interaction]:
    """Return each set of columns once, strongest first. `column` (s,) maps sources to columns."""
    strongest: dict[tuple[int, ...], float] = {}
    for product in sorted(products, key=lambda product: -product.z):
        strongest.setdefault(tuple(np.unique(column[list(product.sources)]).tolist()), product.z)
    return [Interaction(columns, z) for columns, z in strongest.items() if len(columns) > 1]


def _name_near_copies(
    groups: list[list[int]], order: np.ndarray, units: Units, priority: np.ndarray
) -> list[tuple[int, ...]]:
    """Return the groups of units as columns, with their exact copies, in the order of the ranking."""
    leader = np.arange(len(units))
    for group in groups:
        leader[group] = group[0]
    unit = np.maximum(units.of_column, units.copied)
    is_single_column = np.bincount(units.of_column[units.of_column >= 0]) == 1
    columns = np.flatnonzero((unit >= 0) & is_single_column[unit])
    columns = columns[np.argsort(priority[columns])]
    leader_of_column = leader[unit[columns]]
    sizes = np.bincount(leader_of_column, minlength=len(units))
    return [tuple(columns[leader_of_column == first].tolist()) for first in order[sizes[order] > 1]]
