"""Compare a few sets of columns by the held-out errors of small boosted trees.

The trees see what the surrogate cannot: any interaction, and what fails on other groups or later rows.
"""

import numpy as np

from ...data.problem import Problem
from ...data.responses import weights_of
from ..encoding import encode
from ..objectives import PointwiseObjective, SquaredError, make_objective
from ..rows import thin_rows
from ..sizing import MAX_ROWS, MIN_STANDARD_ERRORS, standard_error
from ..trees import boost, draw_features


class Validation:
    """On the problem's `splits`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = thin_rows(problem, MAX_ROWS, np.random.default_rng(problem.seed))
        assert self.problem.splits is not None
        self.splits = self.problem.splits[np.all(self.problem.splits.any(axis=2), axis=1)]
        self.weights = weights_of(self.problem)
        objective = make_objective(self.problem.target, self.weights)
        self.residuals = objective.residuals
        if not isinstance(objective, PointwiseObjective):  # For survival, the trees fit the residuals.
            objective = SquaredError(objective.residuals[:, 0], self.weights)
        self.objective = objective
        self._losses: dict[bytes, np.ndarray] = {}

    def first_as_good(self, candidates: list[np.ndarray]) -> np.ndarray:
        """Return the first of these lists of columns that is not measurably worse than the best."""
        if len({np.sort(columns).tobytes() for columns in candidates}) == 1 or not len(self.splits):
            return candidates[0]
        is_tested = self.splits[:, 1].any(axis=0)
        row_groups = self.problem.row_groups
        clusters = np.flatnonzero(is_tested) if row_groups is None else row_groups[is_tested]
        losses = np.array([self.losses(columns)[is_tested] for columns in candidates])
        gaps = losses - losses[losses.sum(1).argmin()]
        is_as_good = [gap.mean() <= MIN_STANDARD_ERRORS * standard_error(gap, clusters) for gap in gaps]
        return candidates[np.argmax(is_as_good)]

    def losses(self, columns: np.ndarray) -> np.ndarray:
        """Return (n,) weighted squared errors, which are 0 for a row that no split holds out."""
        columns = np.sort(columns)
        if columns.tobytes() not in self._losses:
            total = np.zeros(len(self.weights))
            for train, test in self.splits:
                errors = self._predict(columns, train)[:, test] - self.objective.targets[:, test]
                total[test] += np.square(errors).sum(0)
            self._losses[columns.tobytes()] = total * self.weights / self.splits[:, 1].sum(0).clip(1)
        return self._losses[columns.tobytes()]

    def _predict(self, columns: np.ndarray, train: np.ndarray) -> np.ndarray:
        """Return (C, n) predictions. Only the rows of the mask `train` give the categories their means."""
        rng = np.random.default_rng(self.problem.seed)
        levels = encode(self.problem, columns, self.residuals, self.weights * train, rng).levels
        if not len(levels):
            levels = np.zeros((1, len(train)), np.uint8)
        rows = np.flatnonzero(train), np.flatnonzero(~train)
        return boost(levels, self.objective, self.weights, *rows, draw_features(len(levels), rng)).predictions
