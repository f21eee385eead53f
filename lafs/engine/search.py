"""Quick searches for the products that covary most with a residual.

Pairs take a matrix product. Products of three or four features are far more numerous, so each feature is
cut at its median to one bit a row: a product is then an exclusive or, which does 64 rows at once.

Shapes: w features, n rows, D directions of the residuals, m candidates.
"""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numba.extending import intrinsic

from .compiling import kernel
from .parallel import blocks, parallel_for, parallel_map

N_CANDIDATES = 48  # for each order and direction
TILE = 128  # features whose pairs are computed at once
WORD_BITS = 64


def best_pairs(factors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return (m, 2) positions among the (w, n) factors, for (D, n) directions."""
    found = [np.empty((0, 2), int)]
    if len(factors) > 1:
        for direction in directions - directions.mean(1, keepdims=True):
            tiles = parallel_map(
                partial(_best_partners, factors, direction), range(0, len(factors) - 1, TILE)
            )
            strength, partner = map(np.concatenate, zip(*tiles, strict=True))
            best = np.argsort(-strength, kind="stable")[:N_CANDIDATES]
            found.append(np.column_stack([best, partner[best]]))
    return np.concatenate(found)


def _best_partners(factors: np.ndarray, direction: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the strength and the position of the best later partner of each factor of a tile."""
    covariance = (factors[:-1][start : start + TILE] * direction) @ factors[start + 1 :].T
    np.abs(covariance, out=covariance)
    corner = covariance[:, : len(covariance)]
    corner[np.tri(len(corner), k=-1, dtype=bool)] = -1
    return covariance.max(1), start + 1 + covariance.argmax(1)


def best_sign_products(
    levels: np.ndarray, directions: np.ndarray, order: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (m, order) positions among the (w, n) levels, for (D, n) directions."""
    # Ties are broken at random, so that half of the bits are set also where there are few values.
    signs = above_median(levels + rng.random(levels.shape, np.float32))
    heads = np.array(list(combinations(range(len(levels) - 1), order - 2)))
    jitter = 1e-3 * directions.std() * rng.random(directions.shape)
    head_signs = np.bitwise_xor.reduce(signs[heads], axis=1)
    first_tail = heads[:, -1] + 1
    strength = np.empty((len(heads), len(levels)), int)
    partner = np.zeros_like(strength)

    def search(direction_signs: np.ndarray, block: slice) -> None:
        tested = head_signs[block] ^ direction_signs
        search_tails(tested, first_tail[block], signs, levels.shape[1], strength[block], partner[block])

    found = []
    for direction_signs in above_median(directions + jitter):
        strength.fill(-1)
        parallel_for(partial(search, direction_signs), blocks(len(heads), signs.size))
        count = min(N_CANDIDATES, strength.size)
        best = np.argpartition(-strength.ravel(), count - 1)[:count]
        head, second = np.unravel_index(best[strength.ravel()[best] >= 0], strength.shape)
        found.append(np.column_stack([heads[head], second, partner[head, second]]))
    return np.concatenate(found)


def above_median(values: np.ndarray) -> np.ndarray:
    """Return (w, words) packed bits that tell which of the (w, n) values are in their upper half."""
    n_rows = values.shape[1]
    middle = (n_rows - 1) // 2
    bits = np.zeros((len(values), n_rows + -n_rows % WORD_BITS), bool)
    bits[:, :n_rows] = values > np.partition(values, middle, axis=1)[:, middle, None]
    return np.packbits(bits, axis=1).view(np.int64)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """The processor's population count, for use in a kernel."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel("void(i8[:, ::1], i8[::1], i8[:, ::1], i8, i8[:, ::1], i8[:, ::1])")
def search_tails(
    head_signs: np.ndarray,
    first_tail: np.ndarray,
    signs: np.ndarray,
    n_rows: int,
    strength: np.ndarray,
    partner: np.ndarray,
) -> None:
    """For each head and later feature, find the still later `partner` whose product is the most lopsided."""
    n_features, n_words = signs.shape
    product = np.empty(n_words, np.int64)
    for head in range(len(head_signs)):
        for second in range(first_tail[head], n_features - 1):
            for word in range(n_words):
                product[word] = head_signs[head, word] ^ signs[second, word]
            best_strength = -1
            best_partner = 0
            for last in range(second + 1, n_features):
                n_set = 0
                for word in range(n_words):
                    differing = product[word] ^ signs[np.uint64(last), word]
                    n_set += count_bits(differing)  # type: ignore[call-arg]
                imbalance = abs(2 * n_set - n_rows)
                if imbalance > best_strength:
                    best_strength = imbalance
                    best_partner = last
            strength[head, second] = best_strength
            partner[head, second] = best_partner
