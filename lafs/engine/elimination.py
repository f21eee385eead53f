"""The whole engine: survey the table, shortlist its units, anneal, and turn the path into a ranking."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from ..data.problem import Problem, Ranking
from ..data.responses import weights_of
from .annealing import Progress, anneal
from .chance import count_hidden, demote, is_clear, shared_evidence
from .curves import LINE, fit_curves
from .device import torch_threads
from .encoding import encode
from .inputs import build_inputs
from .losses import make_loss
from .rows import thin_rows
from .scan import Coverage, Product, scan
from .screening import screen_sparse, shortlist
from .settings import Settings
from .units import best_by_unit, number_units

LEAST_ROWS = 20_000  # a table is never thinned below this
HEAD_START = 1.0  # the first attention logit of a unit in a product; the others start at 0 or below
HIDDEN_FACTOR = 4  # a product is an input if it has this many times the evidence of one of its factors


class Interaction(NamedTuple):
    """Columns whose product predicts the target, by position, and the z-score of the evidence."""

    columns: tuple[int, ...]
    z: float


@dataclass(frozen=True)
class Elimination:
    ranking: Ranking
    steps: np.ndarray  # (d,) the step at which each column was dropped; 0 if it never entered the network
    history: list[Progress]
    interactions: list[Interaction]
    coverage: list[Coverage]


def name_interactions(products: list[Product], column: np.ndarray) -> list[Interaction]:
    """Each set of columns once, strongest first. `column` (s,) maps sources to columns."""
    strongest: dict[tuple[int, ...], float] = {}
    for product in sorted(products, key=lambda product: -product.z):
        strongest.setdefault(tuple(np.unique(column[list(product.sources)]).tolist()), product.z)
    return [Interaction(columns, z) for columns, z in strongest.items() if len(columns) > 1]


def spread_to_columns(by_unit: np.ndarray, unit_of_column: np.ndarray) -> np.ndarray:
    """(d,) with 0 for the columns that have no unit."""
    return np.append(by_unit, 0)[unit_of_column]


@torch.inference_mode()
def eliminate(problem: Problem, device: torch.device, settings: Settings) -> Elimination:
    """Shapes: n rows, d columns, s sources, q units."""
    rng, d = np.random.default_rng(problem.seed), problem.values.shape[1]
    dense_width = min(d, settings.most_width) if sparse.issparse(problem.values) else d
    problem = thin_rows(problem, max(LEAST_ROWS, int(settings.most_cells / dense_width)), rng)
    n, weights = len(problem.target), weights_of(problem)
    loss = make_loss(problem.target, weights, device)
    width = min(max(2 * problem.k, n // 2, settings.least_width), settings.most_width)

    columns = screen_sparse(problem, loss.residuals, weights, max(width, int(settings.most_cells / 2 / n)))
    sources, unit_of_column = number_units(problem, encode(problem, columns, loss.residuals, weights, rng))
    unit, q = unit_of_column[sources.column], unit_of_column.max() + 1
    forced = np.isin(np.arange(q), unit_of_column[problem.forced])
    if forced.all():
        return Elimination(Ranking(np.arange(d), problem.forced * 1.0), np.zeros(d, int), [], [], [])

    alone = fit_curves(sources, loss.residuals, weights, settings)
    flops = settings.scan_flops + settings.scan_flops_per_cell * sources.levels.size
    products, coverage, unexplained = scan(sources.levels, alone, loss.residuals, weights, flops, rng, device)
    given_others = fit_curves(sources, unexplained, weights, settings)
    # The network learns a product of strong factors by itself, and would overrate it as an input.
    hidden = [p for p in products if p.z**2 > HIDDEN_FACTOR * alone.relevance[list(p.sources)].min()]
    interacts = np.isin(np.arange(q), [unit[source] for product in hidden for source in product.sources])
    relevance = best_by_unit(alone.relevance, unit)
    unmasked = is_clear(best_by_unit(given_others.relevance, unit))
    chosen = shortlist(relevance, forced, interacts | unmasked, width)

    # With far more units than rows the network would fit noise first, so relevance sets the attention.
    prior = (q / (q + n)) ** 2 * np.log(relevance / relevance.max()) * ~forced
    prior = settings.prior * np.where(interacts, HEAD_START, prior)
    inputs = build_inputs(sources.levels, np.where(chosen, chosen.cumsum() - 1, -1)[unit], alone, hidden)
    with torch_threads(1):  # Steps are too small to share, and threads would wait long for a busy core.
        path = anneal(inputs, prior[chosen], forced[chosen], loss, weights, settings, rng)
    steps, scores, left_out = np.zeros(q, int), np.zeros(q), np.flatnonzero(~chosen)
    steps[chosen], scores[chosen] = path.steps, path.peaks
    order = np.r_[
        np.flatnonzero(chosen)[path.order], left_out[np.argsort(-relevance[left_out], kind="stable")]
    ]

    shared = shared_evidence(sources.levels, alone, products, np.flatnonzero(chosen[unit]))
    clear = forced | unmasked | is_clear(np.maximum(relevance, best_by_unit(shared, unit)))
    worthy, doubted = q, max(count_hidden(c.evidence[LINE, ~clear[unit]]) for c in (alone, given_others))
    if settings.demote_noise and doubted < np.inf:
        order, worthy = demote(order, clear, scores, relevance, int(doubted))
    scores[order] = np.sort(scores)[::-1] * (np.arange(q) < worthy)  # importances follow the ranking
    lead = spread_to_columns(q - np.argsort(order), unit_of_column)
    ranking = Ranking(np.argsort(-lead, kind="stable"), spread_to_columns(scores, unit_of_column))
    interactions = name_interactions(products, sources.column)
    return Elimination(
        ranking, spread_to_columns(steps, unit_of_column), path.history, interactions, coverage
    )
