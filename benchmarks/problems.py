"""Planted problems. Each builds the target from its first few columns and says how many those are."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Rng = np.random.Generator
Planted = tuple[np.ndarray, Any, int]


def flip(y: np.ndarray, share: float, rng: Rng) -> np.ndarray:
    return y ^ (rng.random(len(y)) < share)


def parity(order: int, n: int, d: int, noise: float = 0) -> Callable[[Rng], Planted]:
    def build(rng: Rng) -> Planted:
        X = rng.standard_normal((n, d))
        return X, flip(X[:, :order].prod(1) > 0, noise, rng), order

    return build


def uneven_thresholds(rng: Rng) -> Planted:
    X = rng.standard_normal((1000, 100))
    return X, (X[:, 0] > 0.8) ^ (X[:, 1] > -0.5) ^ (X[:, 2] > 0.2), 3


def skewed_and_correlated(rng: Rng) -> Planted:
    z = rng.standard_normal((600, 200)) + rng.standard_normal((600, 10))[:, np.arange(200) % 10]
    return np.exp(1.5 * z), z[:, :5] @ [1, -1, 1, 0.7, -0.7] + rng.standard_normal(600) > 0, 5


def noisy_labels(rng: Rng) -> Planted:
    X = rng.standard_normal((1000, 300))
    return X, flip(X[:, :5].sum(1) > 0, 0.25, rng), 5


def rare_class(rng: Rng) -> Planted:
    X = rng.standard_normal((3000, 200))
    risk = X[:, 0] + X[:, 1] + 1.5 * abs(X[:, 2]) - X[:, 3] + 0.5 * rng.standard_normal(3000)
    return X, risk > np.quantile(risk, 0.98), 4


def five_classes(rng: Rng) -> Planted:
    X = rng.standard_normal((1000, 200))
    scores = np.c_[X[:, 0], X[:, 1], X[:, 2] ** 2 - 1, 1.5 * X[:, 3] * X[:, 4], -X[:, 5]]
    return X, (scores + 0.3 * rng.gumbel(size=scores.shape)).argmax(1), 6


def masked_interaction(rng: Rng) -> Planted:
    X = rng.standard_normal((1000, 200))
    return X, 4 * X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.standard_normal(1000) > 0, 3


def few_rows(rng: Rng) -> Planted:
    X = rng.standard_normal((60, 100))
    return X, X[:, :3].sum(1) + 0.3 * rng.standard_normal(60) > 0, 3


def narrow_bands(rng: Rng) -> Planted:
    X = rng.random((2000, 100))
    return X, flip((abs(X[:, 0] - 0.3) < 0.03) | (np.sin(40 * X[:, 1]) > 0.5), 0.05, rng), 2


def checkerboard(rng: Rng) -> Planted:
    X = rng.random((2000, 50))
    return X, (4 * X[:, :2]).astype(int).sum(1) % 2, 2


def informative_missingness(rng: Rng) -> Planted:
    X = rng.standard_normal((1000, 100))
    missing = rng.random((1000, 100)) < 0.2
    y = X[:, 0] + 1.5 * missing[:, 1] - 1.5 * missing[:, 2] + rng.standard_normal(1000) > 0
    return np.where(missing, np.nan, X), y, 3


def friedman(rng: Rng) -> Planted:
    X = rng.random((300, 500))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, y + rng.standard_normal(300), 5


def nonlinear_hazard(rng: Rng) -> Planted:
    X = rng.standard_normal((1000, 100))
    time = rng.exponential(np.exp(-(0.7 * X[:, 0] + 0.7 * X[:, 1] ** 2 + X[:, 2] * X[:, 3])))
    censoring = rng.exponential(2, 1000)
    tied = np.ceil(100 * np.minimum(time, censoring))
    return X, pd.DataFrame({"time": tied, "event": time <= censoring}), 4


PROBLEMS: dict[str, Callable[[Rng], Planted]] = {
    "parity of 3, 100 x 20": parity(3, 100, 20),
    "parity of 3, 2000 x 100, 20% flipped": parity(3, 2000, 100, 0.2),
    "parity of 3, 1000 x 400": parity(3, 1000, 400),
    "parity of 4, 2000 x 20": parity(4, 2000, 20),
    "uneven thresholds": uneven_thresholds,
    "skewed and correlated": skewed_and_correlated,
    "25% of labels flipped": noisy_labels,
    "rare class (2%)": rare_class,
    "five classes": five_classes,
    "interaction beside a main effect": masked_interaction,
    "60 rows": few_rows,
    "narrow bands": narrow_bands,
    "4 x 4 checkerboard": checkerboard,
    "informative missingness": informative_missingness,
    "Friedman 1, 300 x 500": friedman,
    "non-linear hazard": nonlinear_hazard,
}


def plant(name: str, seed: int) -> tuple[np.ndarray, Any, np.ndarray]:
    """X with its columns shuffled, y, and the positions of the planted columns."""
    rng = np.random.default_rng([seed, 1])  # apart from the stream of a selector with the same seed
    X, y, count = PROBLEMS[name](rng)
    order = rng.permutation(X.shape[1])
    return X[:, order], y, np.flatnonzero(order < count)
