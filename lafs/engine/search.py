"""Quick searches for the products that covary most with a residual.

Pairs take a matrix product. Products of three or four features are far more numerous, so each feature is
cut at its median to one bit a row: a product is then an exclusive or, which does 64 rows at once.

Shapes: w features, n rows, D directions of the residuals, m candidates.
"""

from itertools import combinations
from typing import Any

import numpy as np
from numba.extending import intrinsic

from .compiling import kernel

N_CANDIDATES = 48  # for each order and direction
TILE = 128  # features whose pairs are computed at once
WORD_BITS = 64


def best_pairs(factors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return (m, 2) positions among the (w, n) factors, for (D, n) directions."""
    n_heads = len(factors) - 1
    found = []
    for direction in directions - directions.mean(1, keepdims=True):
        strength = np.empty(n_heads)
        partner = np.empty(n_heads, int)
        for start in range(0, n_heads, TILE):
            tile = slice(start, min(start + TILE, n_heads))
            covariance = (factors[tile] * direction) @ factors[start + 1 :].T
            np.abs(covariance, out=covariance)
            corner = covariance[:, : len(covariance)]
            corner[np.tri(len(corner), k=-1, dtype=bool)] = -1  # each feature pairs with later ones only
            partner[tile] = start + 1 + covariance.argmax(1)
            strength[tile] = covariance.max(1)
        best = np.argsort(-strength, kind="stable")[:N_CANDIDATES]
        found.append(np.column_stack([best, partner[best]]))
    return np.concatenate(found)


def best_sign_products(
    levels: np.ndarray, directions: np.ndarray, order: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (m, order) positions among the (w, n) levels, for (D, n) directions."""
    # Ties are broken at random, so that half of the bits are set also where there are few values.
    signs = above_median(levels + rng.random(levels.shape, np.float32))
    heads = np.array(list(combinations(range(len(levels) - 1), order - 2)))
    found = []
    jitter = 1e-3 * directions.std() * rng.random(directions.shape)
    for direction_signs in above_median(directions + jitter):
        strength = np.full((len(heads), len(levels)), -1)
        partner = np.zeros_like(strength)
        head_signs = np.bitwise_xor.reduce(signs[heads], axis=1) ^ direction_signs
        search_tails(head_signs, heads[:, -1] + 1, signs, levels.shape[1], strength, partner)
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
