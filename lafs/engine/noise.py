"""Tell when the weaker groups are nothing but noise, and then keep their chance patterns out of the way.

Among pure noise the network favours what happens to fit the training rows. A model trained on those
rows overfits exactly these columns, so they are the worst ones with which to fill a subset up to k.
"""

import numpy as np

from .curves import LINE, Curves, read_curves
from .parallel import blocks, parallel_sum
from .scan import Product

WEAK_EFFECT = 4  # what one is taken to add to a squared z-score
MIN_SPARED = 5  # this many of the best unclear groups keep their places
MIN_UNCLEAR = 30  # fewer cannot show that they are noise


def shared_evidence(
    levels: np.ndarray, curves: Curves, products: list[Product], asked: np.ndarray
) -> np.ndarray:
    """Return (s,) the evidence that the `asked` features inherit by correlating with factors of products."""
    evidence = np.zeros(len(levels))
    if products:
        factors = np.concatenate([product.features for product in products])
        strength = np.concatenate([[product.z**2] * len(product.features) for product in products])

        def sum_products(rows: slice) -> np.ndarray:
            lines = read_curves(curves, levels, LINE, asked, rows)
            return lines @ read_curves(curves, levels, LINE, factors, rows).T

        covariance = parallel_sum(sum_products, blocks(levels.shape[1], len(asked))) / levels.shape[1]
        variances = np.outer(curves.variance[LINE, asked], curves.variance[LINE, factors])
        evidence[asked] = (covariance**2 / variances * strength).max(1)
    return evidence


def is_clear(evidence: np.ndarray) -> np.ndarray:
    """Return a mask of the squared z-scores above what the best of so many would reach by chance."""
    return evidence > 2 * np.log(len(evidence) + 1) + 3


def count_weak_effects(evidence: np.ndarray) -> float:
    """Return how many weak effects may hide among squared z-scores; infinity unless they look like noise."""
    excess = evidence.sum() - len(evidence)
    error = np.sqrt(2 * len(evidence))
    if len(evidence) < MIN_UNCLEAR or excess > 3 * error:
        return np.inf
    return MIN_SPARED + max(0, excess - error) / WEAK_EFFECT


def demote_noise(
    order: np.ndarray, clear: np.ndarray, saliency: np.ndarray, spurious_relevance: np.ndarray, n_spared: int
) -> tuple[np.ndarray, int]:
    """Return the order with the noise last, the least relevant of it first, and the count of other groups."""
    unclear = ~clear[order] & (saliency[order] < saliency.max() / 2)
    spared, noise = np.split(order[unclear], [n_spared])
    noise = noise[np.argsort(spurious_relevance[noise], kind="stable")]
    return np.r_[order[~unclear], spared, noise], len(order) - len(noise)
