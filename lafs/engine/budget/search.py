"""A local search for the set within the budget that the surrogate scores highest.

A move forces groups in or out. The set then sheds its worst value for money until it fits, and buys the
best value for money until nothing more does. So one move can swap a dear column for several cheap ones, or
one bundle for another.

A set is a (q,) mask of column groups.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...data.costs import Costs, is_within
from .surrogate import Surrogate

MAX_PASSES = 3
MAX_WORK = 2e9  # multiplications for the moves, which bounds the time that a large set takes
N_TRIED = 6  # additions in a pass, by each measure of promise
BUNDLE_SIZES = (1, 3, 9)  # how many of its best groups a bundle is tried with
GROUPS_PER_STEP = 16  # a set changes by one group, and by one more for each so many, between two scores


class GroupPrices:
    """`Costs` for q column groups, beyond what the forced columns cost."""

    def __init__(self, costs: Costs, group_of_column: np.ndarray, forced: np.ndarray) -> None:
        """`group_of_column` (d,) is -1 for the columns of no group. `forced` is a (d,) mask."""
        columns = np.flatnonzero(group_of_column >= 0)
        shape = (group_of_column.max() + 1, len(forced))
        members = sparse.csr_array((np.ones(len(columns)), (group_of_column[columns], columns)), shape)
        touches = ((members @ costs.touches) > 0).tocsc()
        amounts = costs.amounts * ~costs.paid(np.flatnonzero(forced))
        n_groups = touches.sum(axis=0) * (amounts > 0)
        self.sunk = costs.total(np.flatnonzero(forced))
        self.sizes = np.bincount(group_of_column[columns])
        self.own = touches @ (amounts * (n_groups == 1))
        self.bundles = touches[:, n_groups > 1].toarray().T.astype(float)  # (b, q)
        self.fees = amounts[n_groups > 1]

    def total(self, members: np.ndarray) -> float:
        """What the set costs with the forced columns."""
        return self.sunk + self.own @ members + self.fees @ (self.bundles @ members > 0)

    def marginal(self, members: np.ndarray) -> np.ndarray:
        """Return (q,): what each other group would add to the set's cost."""
        return self.own + (self.fees * (self.bundles @ members == 0)) @ self.bundles

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Return (q,) costs, with each bundle's fee split in proportion to the values of its groups."""
        return self.own + values * ((self.fees / (self.bundles @ values).clip(1e-30)) @ self.bundles)


class Search:
    """For sets that hold the `forced` groups, cost at most `budget`, and have at most `k` columns."""

    def __init__(
        self, surrogate: Surrogate, prices: GroupPrices, forced: np.ndarray, budget: float, k: float
    ) -> None:
        self.surrogate = surrogate
        self.prices = prices
        self.forced = forced
        self.budget = budget
        self.spare = max(budget - prices.total(forced), 1e-30)
        self.k = max(k, prices.sizes @ forced)
        self.nothing = np.zeros_like(forced)
        # What a unit of cost must add. It is next to nothing, and makes the cheaper of equal sets win.
        self.thrift = surrogate.chance(0) / self.spare

    def run(self, start: np.ndarray) -> np.ndarray:
        """Return the best set found, from the forced groups alone or from `start`."""
        self.surrogate.scores.clear()  # to bound the memory
        starts = (self.forced, self.shed(start | self.forced, self.forced))
        best = max((self._grow(members, self.nothing) for members in starts), key=self._value)
        work_limit = self.surrogate.work + MAX_WORK
        for _ in range(MAX_PASSES):
            before = best
            for added, removed in self._moves(before):
                if self.surrogate.work < work_limit and ((added & ~best) | (removed & best)).any():
                    members = self.shed((best | added) & ~removed, self.forced | added)
                    best = max(best, self._grow(self._grow(members, removed), self.nothing), key=self._value)
            if best is before:
                break
        return best

    def shed(self, members: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """Drop the least loss for the cost, until the set fits and has no copies. `fixed` groups must fit."""
        members = members.copy()
        while True:
            losses = self.surrogate.score(members).effects.clip(1e-12)
            for _ in range(1 + members.sum() // GROUPS_PER_STEP):
                excess = members & ~fixed & (self._is_copy(members) | (not self._fits(members)))
                if not excess.any():
                    return members
                # A fixed group bears all of its bundle's fee, which no other's leaving would save.
                costs = self.prices.shares(np.where(fixed, 1e6, losses) * members)
                members[np.where(excess, losses / self._burden(costs), np.inf).argmin()] = False

    def _grow(self, members: np.ndarray, barred: np.ndarray) -> np.ndarray:
        """Add the most gain for the cost, while any group fits and is worth its cost."""
        members = members.copy()
        while True:
            gains = self.surrogate.score(members).effects
            for turn in range(1 + members.sum() // GROUPS_PER_STEP):
                costs = self.prices.marginal(members)
                is_open = ~members & ~barred & ~self._is_copy(members) & (gains > self.thrift * costs)
                is_open &= self._has_room(members, costs)
                if is_open.any():
                    members[np.where(is_open, gains / self._burden(costs), -np.inf).argmax()] = True
                elif turn == 0:
                    return members

    def _moves(self, members: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield masks of the groups to force in, and of those to force out."""
        singles = np.eye(len(members), dtype=bool)
        bundles = self.prices.bundles > 0
        is_paid = bundles @ members
        score = self.surrogate.score(members)
        is_open = ~members & self._has_room(self.forced, self.prices.marginal(self.forced))
        # A group that would replace members adds little to them, and much on its own.
        alone = self.surrogate.score(self.forced).effects
        promises = (score.effects, score.effects / self._burden(self.prices.marginal(members)), alone)
        additions = [singles[group] for promise in promises for group in _best(promise, is_open, N_TRIED)]
        products = _best(score.gains, self.surrogate.needs.sum(1) > 1, N_TRIED)
        additions += list(self.surrogate.needs[products] > 0)
        for bundle in bundles[~is_paid]:  # Its fee may be worth paying only for several of its groups.
            groups = _best(score.effects, bundle & is_open, max(BUNDLE_SIZES))
            additions += [singles[groups[:size]].any(0) for size in BUNDLE_SIZES]
        for added in {added.tobytes(): added for added in additions}.values():
            if self._fits(added | self.forced):
                yield added, self.nothing
        for removed in [*bundles[is_paid], *singles[_best(-score.effects, members, len(members))]]:
            yield self.nothing, removed & ~self.forced

    def _value(self, members: np.ndarray) -> float:
        return self.surrogate.score(members).value - self.thrift * self.prices.total(members)

    def _fits(self, members: np.ndarray) -> bool:
        return is_within(self.prices.total(members), self.budget) and self.prices.sizes @ members <= self.k

    def _has_room(self, members: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Return a (q,) mask of the groups that the set could take, at these marginal costs."""
        sizes = self.prices.sizes
        return is_within(self.prices.total(members) + costs, self.budget) & (
            sizes @ members + sizes <= self.k
        )

    def _is_copy(self, members: np.ndarray) -> np.ndarray:
        return self.surrogate.copies[members].any(0)

    def _burden(self, costs: np.ndarray) -> np.ndarray:
        """Return (q,): the share of the budget and the share of k that each group takes."""
        return costs / self.spare + self.prices.sizes / self.k + 1e-9


def _best(values: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the largest values within the mask `among`, largest first."""
    return np.flatnonzero(among)[np.argsort(-values[among], kind="stable")[:count]]
