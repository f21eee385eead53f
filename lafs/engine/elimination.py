"""The whole engine: encode, weigh each column alone, scan for products, shortlist, anneal."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from ..selectors.problem import Problem, Ranking
from ..selectors.responses import weights_of
from . import encoding
from .annealing import Progress, anneal
from .curves import fit_curves
from .encoding import encode
from .inputs import build_inputs
from .losses import make_loss
from .rows import thin_rows
from .scan import Coverage, Product, scan
from .screening import screen_sparse, shortlist
from .settings import Settings
from .units import number_units

LEAST_ROWS = 20_000  # a table is never thinned below this
PRODUCT_HEAD_START = 1.0  # added to the attention logit of a unit in a significant product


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


@torch.inference_mode()
def eliminate(problem: Problem, device: torch.device, settings: Settings) -> Elimination:
    encoding.TAILS[0] = settings.tails
    rng, d = np.random.default_rng(problem.seed), problem.values.shape[1]
    dense_width = min(d, settings.most_width) if sparse.issparse(problem.values) else d
    problem = thin_rows(problem, max(LEAST_ROWS, int(settings.most_cells / dense_width)), rng)
    n = len(problem.target)
    weights = weights_of(problem)
    loss = make_loss(problem.target, weights, device)
    width = min(max(2 * problem.k, n // 2, settings.least_width), settings.most_width)

    columns = screen_sparse(problem, loss.residuals, weights, max(width, int(settings.most_cells / n)))
    sources, unit_of_column = number_units(problem, encode(problem, columns, loss.residuals, weights, rng))
    unit, q = unit_of_column[sources.column], unit_of_column.max() + 1
    curves = fit_curves(sources.levels, loss.residuals, weights, settings)
    flops = settings.scan_flops + settings.scan_flops_per_cell * sources.levels.size
    products, coverage = scan(sources.levels, curves, loss.residuals, weights, flops, rng, device)

    # One more slot, the last, stands for the columns that have no unit.
    relevance, scores, steps, turn = np.zeros((4, q + 1))
    np.maximum.at(relevance, unit, curves.relevance)
    forced = np.isin(np.arange(q), unit_of_column[problem.forced])
    interacts = np.isin(np.arange(q), [unit[source] for product in products for source in product.sources])
    chosen = shortlist(relevance[:q], forced | interacts, width)
    history: list[Progress] = []
    if (chosen & ~forced).any():
        inputs = build_inputs(
            sources.levels, np.where(chosen, chosen.cumsum() - 1, -1)[unit], curves, products, settings
        )
        prior = max(settings.prior_floor, min(1, q / n)) * np.log(relevance[:q] / relevance.max())
        prior = np.where(interacts, PRODUCT_HEAD_START, np.where(forced, 0, prior))
        drops, history = anneal(inputs, prior[chosen], forced[chosen], loss, weights, settings, rng)
        positions, drop_steps, costs = zip(*drops, strict=True)
        dropped = np.flatnonzero(chosen)[list(positions)]
        turn[dropped], steps[dropped] = np.arange(1, len(drops) + 1), drop_steps
        scores[dropped] = np.maximum.accumulate(np.sqrt(costs))
    scores[:q][forced], turn[:q][forced], steps[:q][forced] = scores.max(), q + 1, steps.max()
    order = np.lexsort((unit_of_column, -relevance[unit_of_column], -turn[unit_of_column]))
    ranking = Ranking(order, scores[unit_of_column])
    interactions = name_interactions(products, sources.column)
    return Elimination(ranking, steps[unit_of_column].astype(int), history, interactions, coverage)
