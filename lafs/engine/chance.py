"""Tell when the weaker units are nothing but noise, and then keep their chance patterns out of the way.

Among pure noise the network prefers what happens to fit the training rows. A model trained on those
rows overfits exactly these columns, so they are the worst ones with which to fill a subset up to k.
"""

import numpy as np

from .curves import LINE, Curves, read_curves
from .scan import Product

WEAK_EFFECT = 4  # what one is taken to add to a squared z-score
DOUBTED = 5  # at least this many of the best unclear units get the benefit of the doubt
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


def count_hidden(evidence: np.ndarray) -> float:
    """How many weak effects may hide among these squared z-scores; infinite unless they look like noise."""
    excess, error = evidence.sum() - len(evidence), np.sqrt(2 * len(evidence))
    if len(evidence) < LEAST_UNCLEAR or excess > 3 * error:
        return np.inf
    return DOUBTED + max(0, excess - error) / WEAK_EFFECT


def demote(
    order: np.ndarray, clear: np.ndarray, scores: np.ndarray, relevance: np.ndarray, doubted: int
) -> tuple[np.ndarray, int]:
    """Clear units, the `doubted` best of the others, then the noise; and the number of units before it."""
    unclear = ~clear[order] & (scores[order] < scores.max() / 2)
    spared, noise = np.split(order[unclear], [doubted])
    noise = noise[np.argsort(relevance[noise], kind="stable")]  # the least tempting first
    return np.r_[order[~unclear], spared, noise], len(order) - len(noise)
