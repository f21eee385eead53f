"""A ridge regression on the network's inputs, which scores any set of groups from one Gram matrix.

A score takes no pass over the rows, so a search can afford thousands.

Shapes: n rows, p inputs, q column groups, m inputs of a set, R targets.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ..inputs import Inputs

RIDGE = 0.02  # of each input's variance
RIDGE_ROWS = 10  # on top of that, so that an input which few rows set counts little
MIN_COPY_CORRELATION = 0.99


class Score(NamedTuple):
    value: float  # the share of the variance that the set explains, less what it would by chance
    effects: np.ndarray  # (q,) about what the value loses without a member, or gains with another group
    gains: np.ndarray  # (p,) what each input would add


class Surrogate:
    """A set is a (q,) mask. An input counts if all of its groups are in the set."""

    def __init__(self, inputs: Inputs, targets: np.ndarray, weights: np.ndarray) -> None:
        """`targets` is (n, R). The inputs' values are scaled in place."""
        shares = (weights / weights.sum()).astype(np.float32)
        self.n_rows = 1 / float(shares @ shares)  # the number of equal rows that would tell as much
        values, targets = inputs.values, targets.astype(np.float32)
        for array in (values, targets):
            array -= shares @ array
            array *= np.sqrt(shares)[:, None]
        self.needs = np.zeros((len(inputs.groups), inputs.groups.max() + 1))  # (p, q)
        np.put_along_axis(self.needs, inputs.groups, 1, axis=1)
        self.covariance = (values.T @ targets).astype(float) / (np.linalg.norm(targets) + 1e-30)
        self.gram = (values.T @ values).astype(float)
        self.copies = _find_copies(self.gram, inputs)
        self.gram += np.diag(RIDGE * self.gram.diagonal() + RIDGE_ROWS / self.n_rows)
        self.work = 0.0  # multiplications so far
        self.scores: dict[bytes, Score] = {}

    def score(self, members: np.ndarray) -> Score:
        key = members.tobytes()
        if key not in self.scores:
            self.scores[key] = self._score(members)
        return self.scores[key]

    def chance(self, explained: float) -> float:
        """Return what an input of pure noise adds to a set that explains this much."""
        return (1 - explained) / self.n_rows

    def _score(self, members: np.ndarray) -> Score:
        n_missing = self.needs @ ~members
        live = np.flatnonzero(n_missing == 0)
        rows = self.gram[live]
        self.work += rows.size * len(live) + self.needs.size
        whitening = np.eye(len(live))
        if len(live):
            factor = cholesky(rows[:, live], lower=True, check_finite=False)
            whitening = solve_triangular(factor, whitening, lower=True, check_finite=False)
        projections = whitening @ rows  # (m, p)
        fit = whitening @ self.covariance[live]  # (m, R)
        explained = float(np.square(fit).sum())
        penalty = self.chance(explained)

        unpredictable = self.gram.diagonal() - np.einsum("mp,mp->p", projections, projections)
        gains = np.square(self.covariance - projections.T @ fit).sum(1) / unpredictable.clip(1e-12) - penalty
        losses = np.square(whitening.T @ fit).sum(1) / np.square(whitening).sum(0) - penalty
        effects = np.where(members, losses @ self.needs[live], (gains * (n_missing == 1)) @ self.needs)
        return Score(explained - penalty * len(live), effects, gains * (n_missing > 0))


def _find_copies(gram: np.ndarray, inputs: Inputs) -> np.ndarray:
    """Return a (q, q) mask of the pairs of groups whose lines all repeat each other's.

    The ridge would reward a set for holding both, which tells a model nothing more.
    """
    lines = np.flatnonzero(~inputs.is_curved & (inputs.groups == inputs.groups[:, :1]).all(1))
    spread = np.sqrt(gram.diagonal()[lines])
    is_alike = abs(gram[np.ix_(lines, lines)]) > MIN_COPY_CORRELATION * np.outer(spread, spread)
    owners = np.eye(inputs.groups.max() + 1, dtype=np.float32)[inputs.groups[lines, 0]]
    is_repeated = owners.T @ (is_alike @ owners == 0) == 0
    return is_repeated & is_repeated.T & ~np.eye(len(is_repeated), dtype=bool)
