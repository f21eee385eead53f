"""Decide which groups to drop: those whose loss would change the network's output least.

Among many inputs, an input's saliency is its mean squared sensitivity times its variance. Among few, only
the variance that the others cannot predict counts, and they take over its weights (Optimal Brain Surgeon).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import sgemm
from scipy.linalg.lapack import spotrf, spotri

from .compiling import kernel
from .inputs import Inputs, gram_matrix, take_inputs
from .parallel import blocks, parallel_sum
from .settings import Settings

PRODUCT_SHARE = 0.5  # of a product's saliency counts for each of its groups
MIN_PRECISION = 1e-9


class Cut(NamedTuple):
    """Positions and masks are among the groups and inputs that were active before the cut."""

    dropped: np.ndarray  # groups, the least useful first
    groups: np.ndarray  # mask of those that stay
    inputs: np.ndarray  # mask of those that stay
    saliency: np.ndarray  # (q,) before the cut: by how much the output would change, as a root mean square


class Pruner:
    """Shapes: p active inputs, q active groups, B rows of a batch."""

    def __init__(self, inputs: Inputs, bonus: np.ndarray, prior: np.ndarray, settings: Settings) -> None:
        """`bonus` and `prior` (q,) are as in `Guidance`."""
        self.settings = settings
        self.values = inputs.values
        self.bonus = bonus.astype(float)
        self.prior = prior.astype(float)
        self.live = np.arange(len(inputs.groups))  # positions in `values`
        self.groups = inputs.groups
        squares = parallel_sum(
            lambda rows: np.einsum("np,np->p", self.values[rows], self.values[rows]),
            blocks(*self.values.shape),
        )
        self.variance = squares.astype(float) / len(self.values)
        self.mean_square = np.zeros(len(self.live))  # of the sensitivities, as a moving average
        # With few inputs, these two (p, p) matrices take the place of the last two vectors.
        self.precision = np.empty((0, 0))
        self.gram = np.empty((0, 0))

    def observe(self, sensitivity: np.ndarray) -> None:
        """Add a batch's (p, B) sensitivities to the moving average."""
        n_inputs, batch_size = sensitivity.shape
        decay = self.settings.ema_decay
        if not self.gram.size and n_inputs <= self.settings.max_obs_inputs:
            live = None if n_inputs == self.values.shape[1] else self.live
            covariance = gram_matrix(self.values, live) / len(self.values)
            covariance[np.diag_indices(n_inputs)] += self.settings.ridge * self.variance + 1e-6
            upper, _ = spotri(spotrf(covariance)[0])
            self.precision = np.ascontiguousarray(upper + np.triu(upper, 1).T)
            self.gram = np.diag(self.mean_square).astype(np.float32)
        if self.gram.size:
            self.gram = _add_product(self.gram, sensitivity.T, sensitivity.T, (1 - decay) / batch_size, decay)
        else:
            self.mean_square *= decay
            self.mean_square += np.einsum("pb,pb->p", sensitivity, sensitivity) * ((1 - decay) / batch_size)

    def cut(self, count: int, gated: np.ndarray) -> Cut:
        """Drop `count` groups. The OBS update changes the (p, E * H) `gated` weights in place."""
        stays = np.ones(len(self.bonus), bool)
        kept = np.ones(len(self.live), bool)
        if self.gram.size:
            squares = self.gram.diagonal() / np.maximum(self.precision.diagonal(), MIN_PRECISION)
        else:
            squares = self.mean_square * self.variance
        saliency = np.sqrt(sum_by_group(squares.astype(float), self.groups, kept, len(stays)))
        if self.gram.size:
            dropped = self._drop_in_turn(count, stays, kept, gated)
        else:
            dropped = np.argsort(saliency + self.bonus + self.prior, kind="stable")[:count]
            stays[dropped] = False
            kept = stays[self.groups].all(1)
        self.groups = (stays.cumsum() - 1)[self.groups[kept]]
        self.bonus = self.bonus[stays]
        self.prior = self.prior[stays]
        self.live = self.live[kept]
        self.variance = self.variance[kept]
        self.mean_square = self.mean_square[kept]
        return Cut(dropped, stays, kept, saliency)

    def _drop_in_turn(self, count: int, stays: np.ndarray, kept: np.ndarray, gated: np.ndarray) -> np.ndarray:
        """Drop one group at a time, so that the last of several near-copies is seen to be needed.

        The choice needs only the matrices' diagonals. Their other updates wait, and are then two products.
        """
        diagonals = np.array([self.precision.diagonal(), self.gram.diagonal()])
        updates = np.empty((3, *self.gram.shape), np.float32)
        evidence = (
            self.variance,
            self.bonus,
            self.prior,
            self.settings.ridge,
            self.settings.full_prior_share,
        )
        dropped = np.empty(count, int)
        for turn in range(count):
            dropped[turn] = weakest = find_weakest(stays, self.groups, kept, diagonals, *evidence)
            stays[weakest] = False
            obs_update(weakest, self.groups, kept, self.precision, self.gram, diagonals, updates, gated)

        left = np.flatnonzero(kept)
        slopes, of_precision, of_gram = (take_inputs(part[: len(kept) - len(left)], left) for part in updates)
        self.precision = _add_product(take_inputs(self.precision[left], left), slopes, of_precision)
        both = np.vstack([slopes, of_gram]), np.vstack([of_gram, slopes])
        self.gram = _add_product(take_inputs(self.gram[left], left), *both)
        return dropped


def _add_product(
    total: np.ndarray, a: np.ndarray, b: np.ndarray, scale: float = 1, decay: float = 1
) -> np.ndarray:
    """Return `decay * total + scale * a.T @ b` in the place of `total`, with no temporary matrices."""
    return sgemm(scale, b.T, a.T, decay, total.T, trans_b=True, overwrite_c=True).T if total.size else total


@kernel("f8[::1](f8[::1], i8[:, ::1], b1[::1], i8)")
def sum_by_group(squares: np.ndarray, groups: np.ndarray, kept: np.ndarray, n_totals: int) -> np.ndarray:
    """Return (q,) totals of the kept inputs' variances or squared saliencies (p,), by their (p, 4) groups."""
    totals = np.zeros(n_totals)
    for j in range(len(squares)):
        if not kept[j]:
            continue
        n_groups = 1
        while n_groups < groups.shape[1] and groups[j, n_groups] != groups[j, 0]:
            n_groups += 1
        share = 1.0 if n_groups == 1 else PRODUCT_SHARE
        for position in range(n_groups):
            totals[groups[j, position]] += share * max(squares[j], 0.0)
    return totals


@kernel("i8(b1[::1], i8[:, ::1], b1[::1], f4[:, ::1], f8[::1], f8[::1], f8[::1], f8, f8)")
def find_weakest(
    stays: np.ndarray,
    groups: np.ndarray,
    kept: np.ndarray,
    diagonals: np.ndarray,
    variance: np.ndarray,
    bonus: np.ndarray,
    prior: np.ndarray,
    ridge: float,
    full_prior_share: float,
) -> int:
    """Return the group of least score. Its prior counts as far as the other groups cannot predict it."""
    squares = np.empty(len(kept))
    unpredictable = np.empty(len(kept))
    for j in range(len(kept)):
        partial_variance = 1 / max(diagonals[0, j], MIN_PRECISION)
        squares[j] = diagonals[1, j] * partial_variance
        unpredictable[j] = partial_variance - ridge * variance[j]
    squares = sum_by_group(squares, groups, kept, len(stays))
    unpredictable = sum_by_group(unpredictable, groups, kept, len(stays))
    total = sum_by_group(variance, groups, kept, len(stays))
    weakest, least = -1, np.inf
    for u in range(len(stays)):
        novelty = min(unpredictable[u] / (total[u] + 1e-12) / full_prior_share, 1.0)
        score = np.sqrt(squares[u]) + bonus[u] + prior[u] * novelty
        if stays[u] and (weakest < 0 or score < least):
            weakest, least = u, score
    return weakest


@kernel("void(i8, i8[:, ::1], b1[::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, :, ::1], f4[:, ::1])")
def obs_update(
    group: int,
    groups: np.ndarray,
    kept: np.ndarray,
    precision: np.ndarray,
    gram: np.ndarray,
    diagonals: np.ndarray,
    updates: np.ndarray,
    gated: np.ndarray,
) -> None:
    """Replace each input of a group by its regression on the other inputs.

    `precision` and `gram` stay as they are. Each dropped input adds three vectors to `updates` (3, p, p):
    its slopes s, and u and v such that the precision is due to gain s uᵀ, and the Gram matrix s vᵀ + v sᵀ.
    """
    n_inputs = len(kept)
    turn = 0
    for j in range(n_inputs):
        turn += not kept[j]
    slopes, of_precision, of_gram = updates[0], updates[1], updates[2]
    for j in range(n_inputs):
        belongs = False
        for position in range(groups.shape[1]):
            belongs |= groups[j, position] == group
        if not (belongs and kept[j]):
            continue
        kept[j] = False
        s, u, v = slopes[turn], of_precision[turn], of_gram[turn]
        for i in range(n_inputs):
            u[i] = precision[j, i]
            v[i] = gram[j, i]
        for earlier in range(turn):
            slope, cross = slopes[earlier, j], of_gram[earlier, j]
            for i in range(n_inputs):
                u[i] += slope * of_precision[earlier, i]
            for i in range(n_inputs):
                v[i] += slope * of_gram[earlier, i] + cross * slopes[earlier, i]
        inverse_pivot, half_square = np.float32(1) / u[j], v[j] / np.float32(2)
        for i in range(n_inputs):
            s[i] = -u[i] * inverse_pivot if kept[i] else np.float32(0)
            v[i] += half_square * s[i]
            diagonals[0, i] += s[i] * u[i]
            diagonals[1, i] += np.float32(2) * s[i] * v[i]
        for i in range(n_inputs):
            if kept[i]:
                slope, row, dropped_row = s[i], gated[i], gated[j]
                for h in range(len(row)):
                    row[h] += slope * dropped_row[h]
        turn += 1
