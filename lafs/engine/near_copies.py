"""Among near-copies that serve equally well, put the one with the highest priority first.

The network keeps whichever happens to fit the rows best, and that changes from sample to sample.

Shapes: q column groups, n rows, m groups that rank high or correlate with one that does, R residuals.
"""

from dataclasses import dataclass

import numpy as np

from .curves import LINE, Curves, read_curves
from .settings import Settings

MAX_CANDIDATES = 16  # for each group; those with the highest priority
MAX_SEARCH_ROWS = 400  # propose the candidates, which all rows then test
SEARCH_SLACK = 0.05  # below the least correlation, for the error of so few rows
MIN_CONTEXT = 20  # a group is also compared given this many of the best others
RIDGE = 0.02
MIN_FACTOR_CORRELATION = 0.99  # for a factor of a product, whose value no test of its line can show


@dataclass(frozen=True)
class Candidates:
    """What the comparison needs to know about each of q column groups."""

    feature: np.ndarray  # the group's most relevant feature, or -1 if it cannot be exchanged
    priority: np.ndarray  # the lowest number wins
    strength: np.ndarray  # the z-score of all of its curves on their own
    is_factor: np.ndarray


class LinearTests:
    """Correlations and partial z-scores among the lines of m groups."""

    def __init__(self, lines: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> None:
        root_shares = np.sqrt(weights / weights.sum()).astype(np.float32)
        lines = _normalise(lines * root_shares)
        residuals = (residuals * root_shares[:, None]).astype(np.float32)
        self.correlation = (lines @ lines.T).astype(float)
        self.covariance = (lines @ residuals).astype(float)  # (m, R)
        self.total_variance = float(np.square(residuals).sum())
        self.effective_rows = weights.sum() ** 2 / (weights**2).sum()

    def is_as_good(
        self, incumbent: int, rivals: np.ndarray, context: np.ndarray, margin: float
    ) -> np.ndarray:
        """Return a mask of the rivals that add as much to the `context`, within `margin` standard errors."""
        tested = np.append(incumbent, rivals)
        of_context = self.correlation[context]
        cross = of_context[:, tested]
        gram = of_context[:, context] + RIDGE * np.eye(len(context))
        slopes = np.linalg.solve(gram, np.hstack([cross, self.covariance[context]]))
        on_tested = slopes[:, : len(tested)]
        explained = np.sum(slopes[:, len(tested) :] * self.covariance[context])
        noise = max(self.total_variance - explained, 1e-9) / self.covariance.shape[1] / self.effective_rows

        partial = self.correlation[tested][:, tested] - cross.T @ on_tested
        spread = np.sqrt(partial.diagonal().clip(1e-9))
        covariance = self.covariance[tested] - on_tested.T @ self.covariance[context]
        z = np.linalg.norm(covariance, axis=1) / spread / np.sqrt(noise)
        return _within_margin(z[0] - z[1:], partial[0, 1:] / spread[0] / spread[1:], margin)


def settle_near_copies(
    order: np.ndarray,
    depth: int,
    candidates: Candidates,
    levels: np.ndarray,
    curves: Curves,
    residuals: np.ndarray,
    weights: np.ndarray,
    settings: Settings,
) -> tuple[np.ndarray, list[list[int]]]:
    """Return the order, settled for its first `depth` places, and each set of near-copies by priority."""
    neighbours = _find_neighbours(order[:depth], candidates, levels, curves, settings.min_copy_correlation)
    if not neighbours:
        return order, []
    members = np.unique(np.concatenate([order[:depth], *neighbours.values()]))
    members = members[candidates.feature[members] >= 0]
    position = np.full(len(order), -1)
    position[members] = np.arange(len(members))
    tests = LinearTests(read_curves(curves, levels, LINE, candidates.feature[members]), residuals, weights)

    order = order.copy()
    copy_sets = []
    is_in_set = np.zeros(len(order), bool)
    for place in range(min(depth, len(order))):
        group = order[place]
        if group not in neighbours:
            continue
        is_settled = np.zeros(len(order), bool)
        is_settled[order[:place]] = True
        rivals = neighbours[group][~is_settled[neighbours[group]]]
        correlation = tests.correlation[position[group], position[rivals]]
        least = MIN_FACTOR_CORRELATION if candidates.is_factor[group] else settings.min_copy_correlation
        shortfall = candidates.strength[group] - candidates.strength[rivals]
        rivals = rivals[
            (abs(correlation) >= least) & _within_margin(shortfall, correlation, settings.copy_margin)
        ]
        for end in {place, min(max(place, MIN_CONTEXT), depth)}:
            if len(rivals):
                is_other = (order[:end, None] != [group, *rivals]).all(1)
                context = position[order[:end][is_other]]
                as_good = tests.is_as_good(
                    position[group], position[rivals], context[context >= 0], settings.copy_margin
                )
                rivals = rivals[as_good]

        copies = sorted([group, *rivals], key=lambda member: candidates.priority[member])
        order[order == copies[0]] = group
        order[place] = copies[0]
        if not is_in_set[copies[0]]:
            copy_sets.append([int(member) for member in copies if not is_in_set[member]])
            is_in_set[copies] = True
    return order, [copies for copies in copy_sets if len(copies) > 1]


def _find_neighbours(
    groups: np.ndarray, candidates: Candidates, levels: np.ndarray, curves: Curves, min_correlation: float
) -> dict[int, np.ndarray]:
    """Return, for each of the `groups` that has any, the others that may correlate enough with it."""
    eligible = np.flatnonzero(candidates.feature >= 0)
    eligible = eligible[np.argsort(candidates.priority[eligible])]
    step = -(-levels.shape[1] // MAX_SEARCH_ROWS)
    lines = read_curves(curves, np.ascontiguousarray(levels[:, ::step]), LINE, candidates.feature[eligible])
    lines = _normalise(lines)
    asked = np.flatnonzero(np.isin(eligible, groups))
    is_close = abs(lines[asked] @ lines.T) >= min_correlation - SEARCH_SLACK
    is_close[np.arange(len(asked)), asked] = False
    return {
        int(group): eligible[close][:MAX_CANDIDATES]
        for group, close in zip(eligible[asked], is_close, strict=True)
        if close.any()
    }


def _within_margin(shortfall: np.ndarray, correlation: np.ndarray, margin: float) -> np.ndarray:
    """Whether differences between the z-scores of correlated columns are within `margin` standard errors."""
    return shortfall <= margin * np.sqrt(2 * (1 - abs(correlation)).clip(1e-4))


def _normalise(lines: np.ndarray) -> np.ndarray:
    lines /= np.sqrt(np.einsum("mn,mn->m", lines, lines))[:, None] + 1e-12
    return lines
