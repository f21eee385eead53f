"""Decide which groups to drop: those whose loss would change the network's output least.

Among many inputs, an input's saliency is its mean squared sensitivity times its variance. Among few, only
the variance that the others cannot predict counts, and they take over its weights (Optimal Brain Surgeon).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import inv

from .compiling import kernel
from .inputs import Inputs
from .settings import Settings

PRODUCT_SHARE = 0.5  # of a product's saliency counts for each of its groups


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
        self.prior = prior
        self.live = np.arange(len(inputs.groups))  # positions in `values`
        self.groups = inputs.groups
        self.variance = np.einsum("np,np->p", self.values, self.values).astype(float) / len(self.values)
        self.mean_square = np.zeros(len(self.live))  # of the sensitivities, as a moving average
        # With few inputs, these two (p, p) matrices take the place of the last two vectors.
        self.precision = np.empty((0, 0))
        self.gram = np.empty((0, 0))

    def observe(self, sensitivity: np.ndarray) -> None:
        """Add a batch's (p, B) sensitivities to the moving average."""
        n_inputs, batch_size = sensitivity.shape
        decay = self.settings.ema_decay
        if not self.gram.size and n_inputs <= self.settings.max_obs_inputs:
            values = self.values if n_inputs == self.values.shape[1] else self.values.take(self.live, axis=1)
            covariance = values.T @ values / len(values)
            covariance[np.diag_indices(n_inputs)] += self.settings.ridge * self.variance + 1e-6
            self.precision = np.ascontiguousarray(inv(covariance), np.float32)
            self.gram = np.diag(self.mean_square).astype(np.float32)
        if self.gram.size:
            self.gram *= decay
            self.gram += (sensitivity @ sensitivity.T) * ((1 - decay) / batch_size)
        else:
            self.mean_square *= decay
            self.mean_square += np.einsum("pb,pb->p", sensitivity, sensitivity) * ((1 - decay) / batch_size)

    def cut(self, count: int, gated: np.ndarray) -> Cut:
        """Drop `count` groups. The OBS update changes the (p, E * H) `gated` weights in place."""
        stays = np.ones(len(self.bonus), bool)
        kept = np.ones(len(self.live), bool)
        saliency = self._saliency(kept)
        if self.gram.size:
            # One group at a time, so that the last of several near-copies is seen to be needed.
            dropped = np.empty(count, int)
            for turn in range(count):
                score = self._saliency(kept) + self.bonus + self.prior * self._novelty(kept)
                dropped[turn] = np.where(stays, score, np.inf).argmin()
                stays[dropped[turn]] = False
                obs_update(dropped[turn], self.groups, kept, self.precision, self.gram, gated)
            self.precision = self.precision.compress(kept, axis=0).compress(kept, axis=1)
            self.gram = self.gram.compress(kept, axis=0).compress(kept, axis=1)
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

    def _saliency(self, kept: np.ndarray) -> np.ndarray:
        if self.gram.size:
            squares = self.gram.diagonal() / np.maximum(self.precision.diagonal(), 1e-9)
        else:
            squares = self.mean_square * self.variance
        return np.sqrt(self._sum_by_group(squares, kept))

    def _novelty(self, kept: np.ndarray) -> np.ndarray:
        """Return (q,) from 0, where the other groups predict a group almost wholly, to 1."""
        unpredictable = 1 / np.maximum(self.precision.diagonal(), 1e-9) - self.settings.ridge * self.variance
        share = self._sum_by_group(unpredictable, kept) / (self._sum_by_group(self.variance, kept) + 1e-12)
        return np.minimum(share / self.settings.full_prior_share, 1)

    def _sum_by_group(self, values: np.ndarray, kept: np.ndarray) -> np.ndarray:
        totals = np.zeros(len(self.bonus))
        add_by_group(np.multiply(values, kept, dtype=float), self.groups, totals)
        return totals


@kernel("void(f8[::1], i8[:, ::1], f8[::1])")
def add_by_group(squares: np.ndarray, groups: np.ndarray, totals: np.ndarray) -> None:
    """Add each input's variance or squared saliency (p,) to the (q,) totals of its (p, 4) groups."""
    for j in range(len(squares)):
        square = max(squares[j], 0.0)
        n_groups = 1
        while n_groups < groups.shape[1] and groups[j, n_groups] != groups[j, 0]:
            n_groups += 1
        share = 1.0 if n_groups == 1 else PRODUCT_SHARE
        for position in range(n_groups):
            totals[groups[j, position]] += share * square


@kernel("void(i8, i8[:, ::1], b1[::1], f4[:, ::1], f4[:, ::1], f4[:, ::1])")
def obs_update(
    group: int,
    groups: np.ndarray,
    kept: np.ndarray,
    precision: np.ndarray,
    gram: np.ndarray,
    gated: np.ndarray,
) -> None:
    """Replace each input of a group by its regression on the other inputs. The last four change in place."""
    n_inputs = len(kept)
    for j in range(n_inputs):
        belongs = False
        for position in range(groups.shape[1]):
            belongs |= groups[j, position] == group
        if not (belongs and kept[j]):
            continue
        kept[j] = False
        dropped_precision = precision[j]
        dropped_gram = gram[j]
        dropped_gated = gated[j]
        inverse_pivot = np.float32(1) / precision[j, j]
        for i in range(n_inputs):
            if not kept[i]:
                continue
            slope = -precision[j, i] * inverse_pivot
            cross = -(gram[j, i] + slope * gram[j, j]) * inverse_pivot
            gram_row = gram[i]
            precision_row = precision[i]
            for m in range(n_inputs):
                gram_row[m] += slope * dropped_gram[m] + cross * dropped_precision[m]
                precision_row[m] += slope * dropped_precision[m]
            gated_row = gated[i]
            for h in range(len(gated_row)):
                gated_row[h] += slope * dropped_gated[h]
