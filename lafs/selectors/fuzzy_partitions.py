"""The first stage of FRF-FS: trapezoidal fuzzy sets for every column, tuned by a genetic algorithm."""

from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem
from ..data.responses import weights_of
from .information import dense_chunks, discretize, weighted_entropy

N_BINS = 32  # the search sees each column as this many bins of equal count
N_CUTS = 4
MAX_CATEGORIES = 16
MAX_CHUNK_COLUMNS = 500
MIN_SET_SHARE = 0.002  # of a column's weight, on each side of a cut
UNUSED_CUT = 2.0  # beyond the values, which are scaled to lie between 0 and 1
POPULATION_SIZE = 10
N_GENERATIONS = 12
MUTATION_RATE = 0.15


@dataclass(frozen=True)
class Memberships:
    """A value lies in one set, or between two neighbours with memberships that sum to 1. Set 0 is missing."""

    lower: np.ndarray  # (d, n) uint8: the set, or the lower of the two
    share: np.ndarray  # (d, n) float32: the membership of the set above it


def fuzzify(problem: Problem, rng: np.random.Generator) -> Memberships:
    """Fit each column's fuzzy sets, and return every value's memberships. A category is a crisp set."""
    n, d = problem.values.shape
    result = Memberships(np.empty((d, n), np.uint8), np.empty((d, n), np.float32))
    for chunk, columns in dense_chunks(problem.values, max_columns=MAX_CHUNK_COLUMNS):
        low = np.fmin.reduce(columns, axis=1, keepdims=True)
        high = np.fmax.reduce(columns, axis=1, keepdims=True)
        scaled = (columns - low.astype(float)) / np.where(high > low, high - low, 1)
        counts, centres, edges = _histograms(scaled, problem)
        cuts = _propose_cuts(counts, edges)
        enabled, widths = _evolve(cuts, counts, centres, rng)

        lower = np.ones(columns.shape, np.uint8)
        share = np.zeros(columns.shape, np.float32)
        for cut in range(N_CUTS):
            above = enabled[:, cut, None] * _ramp(scaled, cuts[:, cut, None], widths[:, cut, None])
            lower += above == 1
            share += np.where(above < 1, above, 0)
        categorical = problem.categorical[chunk]
        lower[categorical] = np.fmin(columns[categorical] + 1, MAX_CATEGORIES)
        share[categorical] = 0
        result.lower[chunk] = lower * ~np.isnan(columns)
        result.share[chunk] = share
    return result


def _ramp(x: np.ndarray, cut: np.ndarray, half_width: np.ndarray) -> np.ndarray:
    """Return x's membership, from 0 to 1, of the sets above the cut."""
    return np.clip((x - cut) / (2 * half_width) + 0.5, 0, 1)


def _histograms(scaled: np.ndarray, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the bins' class weights (m, N_BINS, C), centres (m, N_BINS) and lower edges (m, N_BINS)."""
    m = len(scaled)
    n_classes = problem.target.n_classes
    bins = (np.arange(m)[:, None] * (N_BINS + 1) + discretize(scaled, N_BINS)[0]).ravel()
    cells = bins * n_classes + np.tile(problem.target.values, m)
    counts = np.bincount(cells, np.tile(weights_of(problem), m), m * (N_BINS + 1) * n_classes)
    bin_min = np.full(m * (N_BINS + 1), 1.0)
    bin_max = np.zeros(m * (N_BINS + 1))
    np.fmin.at(bin_min, bins, scaled.ravel())
    np.fmax.at(bin_max, bins, scaled.ravel())
    bin_min = bin_min.reshape(m, -1)[:, 1:]
    bin_max = bin_max.reshape(m, -1)[:, 1:]
    edges = (np.roll(np.maximum.accumulate(bin_max, axis=1), 1, axis=1) + bin_min) / 2
    return counts.reshape(m, N_BINS + 1, n_classes)[:, 1:], (bin_min + bin_max) / 2, edges


def _propose_cuts(counts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return (m, N_CUTS) ascending cuts, from an entropy tree that is grown best split first."""
    m = len(counts)
    below = np.concatenate([np.zeros_like(counts[:, :1]), counts.cumsum(axis=1)], axis=1)
    column = np.arange(m)[:, None]
    position = np.arange(N_BINS + 1)
    taken = np.zeros((m, N_BINS + 1), bool)
    min_weight = MIN_SET_SHARE * below[:, -1].sum(axis=1, keepdims=True)
    opens_a_bin = np.pad(counts.any(axis=2), ((0, 0), (0, 1)))
    cuts = np.full((m, N_CUTS), UNUSED_CUT)
    for cut in range(N_CUTS):
        start = np.maximum.accumulate(taken * position, axis=1)
        end = np.minimum.accumulate(np.where(taken, position, N_BINS)[:, ::-1], axis=1)[:, ::-1]
        left = below - below[column, start]
        right = below[column, end] - below
        allowed = opens_a_bin & (np.minimum(left.sum(axis=2), right.sum(axis=2)) > min_weight)
        gain = weighted_entropy(left + right) - weighted_entropy(left) - weighted_entropy(right)
        gain = np.where(allowed, gain, -1)
        found = np.flatnonzero(allowed.any(axis=1))
        best = gain.argmax(axis=1)
        taken[found, best[found]] = True
        cuts[found, cut] = edges[found, best[found]]
    return np.sort(cuts, axis=1)


def _evolve(
    cuts: np.ndarray, counts: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each cut is enabled, and its half-width (m, N_CUTS). Each column has a population."""
    spacing = np.diff(np.minimum(cuts, 1), axis=1, prepend=0, append=1)
    widest = np.minimum(spacing[:, :-1], spacing[:, 1:]) / 2
    column = np.arange(len(cuts))[:, None]
    shape = (len(cuts), POPULATION_SIZE, N_CUTS)

    def half_widths(genes: np.ndarray) -> np.ndarray:
        return np.maximum(genes[..., 1] * widest[:, None], 1e-30)

    def fitness_of(genes: np.ndarray) -> np.ndarray:
        above = _ramp(centres[:, None, None], cuts[:, None, :, None], half_widths(genes)[..., None])
        return _gain_ratio(above @ counts[:, None], genes[..., 0] > 0.5, counts.sum(axis=1))

    genes = rng.random((*shape, 2))  # for each cut: on above 0.5, and the share of its widest half-width
    genes[:, :N_CUTS, :, 0] = np.eye(N_CUTS)  # so that every column starts with a usable partition
    fitness = fitness_of(genes)
    for _ in range(N_GENERATIONS):
        tournaments = rng.integers(POPULATION_SIZE, size=(2, 2, *shape[:2]))
        first_wins = fitness[column, tournaments[0]] >= fitness[column, tournaments[1]]
        mother, father = np.where(first_wins, tournaments[0], tournaments[1])
        children = np.where(rng.random((*shape, 1)) < 0.5, genes[column, mother], genes[column, father])
        children = np.where(rng.random(genes.shape) < MUTATION_RATE, rng.random(genes.shape), children)
        genes = np.concatenate([genes, children], axis=1)
        fitness = np.concatenate([fitness, fitness_of(children)], axis=1)
        fittest = np.argsort(-fitness, axis=1, kind="stable")[:, :POPULATION_SIZE]
        genes = genes[column, fittest]
        fitness = fitness[column, fittest]
    return genes[:, 0, :, 0] > 0.5, half_widths(genes)[:, 0]


def _gain_ratio(above: np.ndarray, enabled: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return each individual's fuzzy gain ratio (m, P), from the class weights above each cut."""
    # A cut that is off takes the weights of the next one that is on, which leaves an empty set between them.
    above = np.maximum.accumulate((above * enabled[..., None])[:, :, ::-1], axis=2)[:, :, ::-1]
    everything = np.broadcast_to(totals[:, None, None], above[:, :, :1].shape)
    sets = np.maximum(-np.diff(above, axis=2, prepend=everything, append=0), 0)
    gain = weighted_entropy(totals)[:, None] - weighted_entropy(sets).sum(axis=2)
    split_entropy = weighted_entropy(sets.sum(axis=3))
    return np.where(split_entropy > 1e-6, gain / np.maximum(split_entropy, 1e-6), -1)
