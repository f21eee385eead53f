"""Tell when the weaker units are nothing but noise, and then keep their chance patterns out of the way.

Among pure noise the network prefers what happens to fit the training rows. A model trained on those
rows overfits exactly these columns, so they are the worst ones with which to fill a subset up to k.
"""

import numpy as np

from .curves import LINE, Curves, read_curves
from .scan import Product

DOUBTED = 5  # this many of the best unclear units get the benefit of the doubt
LEAST_UNCLEAR = 30  # fewer cannot show that they are noise


def shared_evidence(
    levels: np.ndarray, curves: Curves, products: list[Product], asked: np.ndarray
) -> np.ndarray:
    """(s,) the evidence that the `asked` sources inherit by correlating with the factors of products."""
    evidence = np.zeros(len(levels))
    if products:
        factors = np.concatenate([product.sources for product in products])
        strength = np.concatenate([[product.z**2] * len(product.sources) for product in products])
        lines, factor_lines = (read_curves(curves, levels, LINE, which) for which in (asked, factors))
        covariance = lines @ factor_lines.T / levels.shape[1]
        squared_correlation = covariance**2 / np.outer(
            curves.variance[LINE, asked], curves.variance[LINE, factors]
        )
        evidence[asked] = (squared_correlation * strength).max(1)
    return evidence


def is_clear(evidence: np.ndarray) -> np.ndarray:
    """Mask of the squared z-scores that are above what the best of so many would reach by chance."""
    return evidence > 2 * np.log(len(evidence) + 1) + 3


def is_noise(evidence: np.ndarray) -> bool:
    """Whether squared z-scores are, taken together, no larger than chance makes them."""
    return len(evidence) >= LEAST_UNCLEAR and evidence.mean() < 1 + 2 * np.sqrt(2 / len(evidence))


def demote(
    order: np.ndarray, clear: np.ndarray, scores: np.ndarray, relevance: np.ndarray
) -> tuple[np.ndarray, int]:
    """`order` with the noise last, the least tempting first, and the number of units before it."""
    unclear = ~clear[order] & (scores[order] < scores.max() / 2)
    doubted, noise = np.split(order[unclear], [DOUBTED])
    noise = noise[np.argsort(relevance[noise], kind="stable")]
    return np.r_[order[~unclear], doubted, noise], len(order) - len(noise)
