"""The whole engine: encode the table, survey its column groups, anneal, and turn the path into a ranking.

Shapes: n rows, d columns, s features, q column groups.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..data.problem import Problem, Ranking
from ..data.responses import weights_of
from .annealing import EliminationPath, Progress, anneal, choose_trainer
from .column_groups import ColumnGroups, column_priority, find_groups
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
from .survey import Survey, survey_groups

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
    relevance: np.ndarray  # (d,) of each column on its own: at least 1, but 0 for a constant and for noise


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
    groups = find_groups(problem, encode(problem, columns, residuals, weights, rng))
    problem = replace(problem, values=problem.values[:0].copy())  # Frees the thinned copy, now encoded.
    if groups.forced.all():
        ranking = Ranking(np.arange(n_columns), problem.forced * 1.0)
        return Elimination(ranking, np.zeros(n_columns, int), [], [], [], [], np.ones(n_columns))

    survey = survey_groups(groups, residuals, weights, settings, rng)
    needed = survey.is_factor | survey.is_unmasked | groups.preferred
    chosen = shortlist(survey.relevance, groups.forced, needed, width)
    path = _anneal_shortlist(problem, groups, survey, chosen, objective, device, settings, rng)
    order, n_signal = _apply_noise_test(path, groups, survey, chosen, settings)
    settled, copy_sets = settle_near_copies(
        order,
        int(np.clip(problem.k, MIN_SETTLED, MAX_SETTLED)),
        _describe_candidates(groups, survey),
        groups.features.levels,
        survey.curves,
        residuals,
        weights,
        settings,
    )

    place = np.argsort(settled)
    importance = np.sort(path.peak_saliency)[::-1] * (np.arange(len(groups)) < n_signal)
    column_order = np.lexsort((column_priority(problem), -groups.to_columns(len(groups) - place)))
    relevance = np.append(survey.relevance, 0)
    relevance[order[n_signal:]] = 0
    return Elimination(
        ranking=Ranking(column_order, groups.to_columns(importance[place])),
        dropped_at=groups.to_columns(path.dropped_at[order][place]),
        history=path.history,
        interactions=_name_interactions(survey.scan.products, groups.features.column),
        near_copies=_name_near_copies(copy_sets, settled, groups, column_priority(problem)),
        coverage=survey.scan.coverage,
        relevance=relevance[np.maximum(groups.of_column, groups.copied)],
    )


def _anneal_shortlist(
    problem: Problem,
    groups: ColumnGroups,
    survey: Survey,
    chosen: np.ndarray,
    objective: Objective,
    device: str,
    settings: Settings,
    rng: np.random.Generator,
) -> EliminationPath:
    """Anneal the `chosen` (q,) groups, and return a path for all, with the others last by relevance."""
    n_groups = len(groups)
    number_in_shortlist = np.where(chosen, chosen.cumsum() - 1, -1)
    inputs = build_inputs(
        groups.features.levels, number_in_shortlist[groups.of_feature], survey.curves, survey.hidden_products
    )
    guidance = guide(problem, groups, survey, chosen, inputs, objective, settings, rng)
    path = anneal(inputs, guidance, choose_trainer(device), settings, rng)

    dropped_at = np.zeros(n_groups, int)
    dropped_at[chosen] = path.dropped_at
    peak_saliency = np.zeros(n_groups)
    peak_saliency[chosen] = path.peak_saliency
    left_out = np.flatnonzero(~chosen)
    left_out = left_out[np.argsort(-survey.relevance[left_out], kind="stable")]
    return EliminationPath(
        np.r_[np.flatnonzero(chosen)[path.order], left_out], dropped_at, peak_saliency, path.history
    )


def _apply_noise_test(
    path: EliminationPath, groups: ColumnGroups, survey: Survey, chosen: np.ndarray, settings: Settings
) -> tuple[np.ndarray, int]:
    """Return the order with any pure noise last, and the number of groups before the noise."""
    asked = np.flatnonzero(chosen[groups.of_feature])
    shared = shared_evidence(groups.features.levels, survey.curves, survey.scan.products, asked)
    clear = groups.forced | survey.is_unmasked | is_clear(np.maximum(survey.relevance, groups.best(shared)))
    unclear_features = ~clear[groups.of_feature]
    n_spared = max(
        count_weak_effects(survey.curves.evidence[LINE, unclear_features]),
        count_weak_effects(survey.conditional_curves.evidence[LINE, unclear_features]),
    )
    if not settings.noise_test or np.isinf(n_spared):
        return path.order, len(groups)
    spurious_relevance = np.where(groups.preferred, 0, survey.relevance)
    return demote_noise(path.order, clear, path.peak_saliency, spurious_relevance, int(n_spared))


def _describe_candidates(groups: ColumnGroups, survey: Survey) -> Candidates:
    """A group of several columns is never exchanged."""
    relevance = survey.curves.relevance
    by_relevance = np.lexsort((-relevance, groups.of_feature))
    feature = by_relevance[np.searchsorted(groups.of_feature, np.arange(len(groups)))]
    n_columns = np.bincount(groups.of_column[groups.of_column >= 0])
    feature[n_columns > 1] = -1
    strength = np.sqrt(np.bincount(groups.of_feature, relevance - 1))
    return Candidates(feature, groups.priority, strength, survey.is_factor)


def _name_interactions(products: list[Product], column: np.ndarray) -> list[Interaction]:
    """Return each set of columns once, strongest first. `column` (s,) maps features to columns."""
    strongest: dict[tuple[int, ...], float] = {}
    for product in sorted(products, key=lambda product: -product.z):
        strongest.setdefault(tuple(np.unique(column[list(product.features)]).tolist()), product.z)
    return [Interaction(columns, z) for columns, z in strongest.items() if len(columns) > 1]


def _name_near_copies(
    copy_sets: list[list[int]], order: np.ndarray, groups: ColumnGroups, priority: np.ndarray
) -> list[tuple[int, ...]]:
    """Return the sets of near-copies as columns, with their exact copies, in the order of the ranking."""
    leader = np.arange(len(groups))
    for copies in copy_sets:
        leader[copies] = copies[0]
    group = np.maximum(groups.of_column, groups.copied)
    is_single_column = np.bincount(groups.of_column[groups.of_column >= 0]) == 1
    columns = np.flatnonzero((group >= 0) & is_single_column[group])
    columns = columns[np.argsort(priority[columns])]
    leader_of_column = leader[group[columns]]
    sizes = np.bincount(leader_of_column, minlength=len(groups))
    return [tuple(columns[leader_of_column == first].tolist()) for first in order[sizes[order] > 1]]
