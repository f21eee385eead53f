"""The first stage of FRF-FS: trapezoidal fuzzy sets for every column, tuned by a genetic algorithm."""

from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem
from ..data.responses import weights_of
from .information import dense_chunks, discretize, entropy_mass

GRID = 32  # the search sees each column as this many bins of equal count
CUTS = 4
MAX_CATEGORIES = 16
POPULATION, GENERATIONS, MUTATION = 10, 12, 0.15


@dataclass(frozen=True)
class Memberships:
    """A value lies in one set, or between two neighbours with memberships that sum to 1. Set 0 is missing."""

    lower: np.ndarray  # (d, n) uint8: the set, or the lower of the two
    share: np.ndarray  # (d, n) float32: the membership of the set above it


def fuzzify(problem: Problem, rng: np.random.Generator) -> Memberships:
    n, d = problem.values.shape
    result = Memberships(np.empty((d, n), np.uint8), np.empty((d, n), np.float32))
    for at, columns in dense_chunks(problem.values, most_columns=500):
        low, high = (extreme.reduce(columns, axis=1, keepdims=True) for extreme in (np.fmin, np.fmax))
        scaled = (columns - low.astype(float)) / np.where(high > low, high - low, 1)
        counts, centres, edges = _histograms(scaled, problem)
        cuts = _propose_cuts(counts, edges)
        on, widths = _evolve(cuts, counts, centres, rng)

        lower, share = np.ones(columns.shape, np.uint8), np.zeros(columns.shape, np.float32)
        for cut in range(CUTS):
            above = on[:, cut, None] * _ramp(scaled, cuts[:, cut, None], widths[:, cut, None])
            lower += above == 1
            share += np.where(above < 1, above, 0)
        named = problem.categorical[at]
        lower[named], share[named] = np.fmin(columns[named] + 1, MAX_CATEGORIES), 0
        result.lower[at], result.share[at] = lower * ~np.isnan(columns), share
    return result


def _ramp(x: np.ndarray, cut: np.ndarray, half_width: np.ndarray) -> np.ndarray:
    """How far x belongs above the cut."""
    return np.clip((x - cut) / (2 * half_width) + 0.5, 0, 1)


def _histograms(scaled: np.ndarray, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Class weights (m, GRID, C) and centres (m, GRID) of the bins, and the edge below each (m, GRID)."""
    m, classes = len(scaled), problem.target.n_classes
    bins = (np.arange(m)[:, None] * (GRID + 1) + discretize(scaled, GRID)[0]).ravel()
    cells = bins * classes + np.tile(problem.target.values, m)
    counts = np.bincount(cells, np.tile(weights_of(problem), m), m * (GRID + 1) * classes)
    least, most = np.full(m * (GRID + 1), 1.0), np.zeros(m * (GRID + 1))
    np.fmin.at(least, bins, scaled.ravel())
    np.fmax.at(most, bins, scaled.ravel())
    least, most = least.reshape(m, -1)[:, 1:], most.reshape(m, -1)[:, 1:]
    edges = (np.roll(np.maximum.accumulate(most, axis=1), 1, axis=1) + least) / 2
    return counts.reshape(m, GRID + 1, classes)[:, 1:], (least + most) / 2, edges


def _propose_cuts(counts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(m, CUTS) ascending, from an entropy tree grown best split first. Unused cuts lie beyond 1."""
    m = len(counts)
    below = np.concatenate([np.zeros_like(counts[:, :1]), counts.cumsum(axis=1)], axis=1)
    column, position = np.arange(m)[:, None], np.arange(GRID + 1)
    taken = np.zeros((m, GRID + 1), bool)
    smallest = 0.002 * below[:, -1].sum(axis=1, keepdims=True)
    opens_a_bin = np.pad(counts.any(axis=2), ((0, 0), (0, 1)))
    cuts = np.full((m, CUTS), 2.0)
    for cut in range(CUTS):
        start = np.maximum.accumulate(taken * position, axis=1)
        end = np.minimum.accumulate(np.where(taken, position, GRID)[:, ::-1], axis=1)[:, ::-1]
        left, right = below - below[column, start], below[column, end] - below
        allowed = opens_a_bin & (np.minimum(left.sum(axis=2), right.sum(axis=2)) > smallest)
        gain = np.where(allowed, entropy_mass(left + right) - entropy_mass(left) - entropy_mass(right), -1)
        found, best = np.flatnonzero(allowed.any(axis=1)), gain.argmax(axis=1)
        taken[found, best[found]], cuts[found, cut] = True, edges[found, best[found]]
    return np.sort(cuts, axis=1)


def _evolve(
    cuts: np.ndarray, counts: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each cut's on/off bit and half-width (m, CUTS). All m populations advance together."""
    gaps = np.diff(np.minimum(cuts, 1), axis=1, prepend=0, append=1)
    widest = np.minimum(gaps[:, :-1], gaps[:, 1:]) / 2
    column, shape = np.arange(len(cuts))[:, None], (len(cuts), POPULATION, CUTS)

    def half_widths(genes: np.ndarray) -> np.ndarray:
        return np.maximum(genes[..., 1] * widest[:, None], 1e-30)

    def fitness_of(genes: np.ndarray) -> np.ndarray:
        above = _ramp(centres[:, None, None], cuts[:, None, :, None], half_widths(genes)[..., None])
        return _gain_ratio(above @ counts[:, None], genes[..., 0] > 0.5, counts.sum(axis=1))

    genes = rng.random((*shape, 2))  # for each cut: on above 0.5, and the share of its widest half-width
    genes[:, :CUTS, :, 0] = np.eye(CUTS)  # so that every column starts with a usable partition
    fitness = fitness_of(genes)
    for _ in range(GENERATIONS):
        rivals = rng.integers(POPULATION, size=(2, 2, *shape[:2]))
        mother, father = np.where(fitness[column, rivals[0]] >= fitness[column, rivals[1]], *rivals)
        children = np.where(rng.random((*shape, 1)) < 0.5, genes[column, mother], genes[column, father])
        children = np.where(rng.random(genes.shape) < MUTATION, rng.random(genes.shape), children)
        genes = np.concatenate([genes, children], axis=1)
        fitness = np.concatenate([fitness, fitness_of(children)], axis=1)
        fittest = np.argsort(-fitness, axis=1, kind="stable")[:, :POPULATION]
        genes, fitness = genes[column, fittest], fitness[column, fittest]
    return genes[:, 0, :, 0] > 0.5, half_widths(genes)[:, 0]


def _gain_ratio(above: np.ndarray, on: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """(m, P) fuzzy information gain over partition entropy, from the class weights above each cut."""
    # A cut that is off takes the weights of the next one that is on, which leaves an empty set between them.
    above = np.maximum.accumulate((above * on[..., None])[:, :, ::-1], axis=2)[:, :, ::-1]
    everything = np.broadcast_to(totals[:, None, None], above[:, :, :1].shape)
    sets = np.maximum(-np.diff(above, axis=2, prepend=everything, append=0), 0)
    gain = entropy_mass(totals)[:, None] - entropy_mass(sets).sum(axis=2)
    spread = entropy_mass(sets.sum(axis=3))
    return np.where(spread > 1e-6, gain / np.maximum(spread, 1e-6), -1)
