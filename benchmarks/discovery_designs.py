"""Tables in which it is known which columns are related to the target. Those come first in each table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.datasets import load_breast_cancer


class Draw(NamedTuple):
    X: Any
    y: Any
    n_related: int
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    is_time_ordered: bool = False


def coin(rng: np.random.Generator, log_odds: np.ndarray) -> np.ndarray:
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def top_rows(score: np.ndarray, count: int) -> np.ndarray:
    return (score >= np.sort(score)[-count]).astype(int)


def shuffled_labels(rng: np.random.Generator) -> Draw:
    X, y = load_breast_cancer(return_X_y=True)
    return Draw(X, rng.permutation(y), 0)


def shuffled_rows(rng: np.random.Generator) -> Draw:
    """200 rows of a real table, beside five copies whose rows are shuffled. All real columns count."""
    X, y = load_breast_cancer(return_X_y=True)
    rows = rng.permutation(len(y))[:200]
    copies = [rng.permutation(X[rows]) for _ in range(5)]
    return Draw(np.hstack([X[rows], *copies]), y[rows], X.shape[1])


def strong_and_weak(rng: np.random.Generator) -> Draw:
    X = rng.standard_normal((500, 200))
    return Draw(X, X[:, :20] @ np.geomspace(1.5, 0.1, 20) + rng.standard_normal(500), 20)


def shapes(rng: np.random.Generator) -> Draw:
    """A U, a wave, a tail, a step, a line, a product of two, and a column that sets the noise's spread."""
    X = rng.standard_normal((1000, 100))
    y = 0.25 * X[:, 0] ** 2 + 0.4 * np.sin(3 * X[:, 1]) + 1.2 * (X[:, 2] > 1.8) + 0.4 * (X[:, 3] > 0.3)
    y += X[:, 4] + 0.4 * X[:, 5] * X[:, 6] + np.exp(0.25 * X[:, 7]) * rng.standard_normal(1000)
    return Draw(X, y, 8)


def xor(rng: np.random.Generator) -> Draw:
    """An XOR of two columns and a parity of three others."""
    X = rng.standard_normal((1000, 100))
    signs = np.sign(X)
    return Draw(X, coin(rng, 1.5 * signs[:, :2].prod(1) + 1.5 * signs[:, 2:5].prod(1)), 5)


def rare_class(rng: np.random.Generator) -> Draw:
    """20 positives. Half of the noise columns are set in only 1% of the rows."""
    X = rng.standard_normal((2000, 200))
    X[:, 100:] = rng.random((2000, 100)) < 0.01
    return Draw(X, top_rows(X[:, :5].sum(1) + 1.5 * rng.standard_normal(2000), 20), 5)


def five_positives(rng: np.random.Generator) -> Draw:
    X = rng.lognormal(size=(500, 200))
    X[:, 100:] *= rng.random((500, 100)) < 0.02
    return Draw(X, top_rows(np.log(X[:, 0]) + 0.5 * rng.standard_normal(500), 5), 1)


def mixed_types(rng: np.random.Generator) -> Draw:
    """Cauchy and log-normal numbers, categories of 3 to 300 levels, missing values, and noise of t(2)."""
    n_rows = 1000
    columns = {}
    y = rng.standard_t(2, n_rows)
    for j in range(100):
        if j % 4 == 0:
            values = rng.standard_cauchy(n_rows)
            effect = 0.3 * np.arcsinh(values)
        elif j % 4 == 1:
            values = rng.lognormal(0, 2, n_rows)
            effect = 0.2 * np.log(values)
            values[rng.random(n_rows) < 0.3] = np.nan
        elif j % 4 == 2:
            n_levels = (3, 30, 300)[j // 4 % 3]
            shares = 1 / np.arange(1, n_levels + 1)
            codes = rng.choice(n_levels, n_rows, p=shares / shares.sum())
            effect = 0.6 * rng.permutation(np.linspace(-1, 1, n_levels))[codes]
            values = pd.Categorical(codes.astype(str))
        else:
            is_missing = rng.random(n_rows) < 0.1
            effect = 1.0 * is_missing
            values = np.where(is_missing, np.nan, rng.standard_normal(n_rows))
        columns[f"x{j}"] = values
        if j < 12:
            y += effect
    return Draw(pd.DataFrame(columns), y, 12)


def correlated_noise(rng: np.random.Generator) -> Draw:
    """The noise comes in blocks of 19 columns that correlate 0.8."""
    X = rng.standard_normal((500, 200))
    X[:, 10:] = 0.2**0.5 * X[:, 10:] + 0.8**0.5 * rng.standard_normal((500, 10)).repeat(19, axis=1)
    return Draw(X, coin(rng, X[:, :10] @ np.linspace(1.2, 0.3, 10)), 10)


def survival(rng: np.random.Generator) -> Draw:
    """Half of the rows are censored, the sooner the higher the last noise column is."""
    X = rng.standard_normal((500, 100))
    time = rng.exponential(np.exp(-X[:, :8] @ np.linspace(0.8, 0.2, 8)))
    censoring = rng.exponential(np.exp(-X[:, -1]))
    return Draw(X, pd.DataFrame({"time": np.minimum(time, censoring), "event": time < censoring}), 8)


def grouped(rng: np.random.Generator) -> Draw:
    """80 subjects of 2 to 15 rows. A subject shifts the target, and each column by a share of its own."""
    groups = np.repeat(np.arange(80), rng.integers(2, 16, 80))
    shared = np.tile([0, 0.3, 0.7, 1], 25)
    X = shared**0.5 * rng.standard_normal((80, 100))[groups]
    X += (1 - shared) ** 0.5 * rng.standard_normal(X.shape)
    y = 0.5 * X[:, :8].sum(1) + rng.standard_normal(80)[groups] + rng.standard_normal(len(groups))
    return Draw(X, y, 8, groups=groups)


def wide(rng: np.random.Generator) -> Draw:
    y = np.arange(100) % 2
    X = rng.standard_normal((100, 10_000))
    X[:, :20] += y[:, None] * np.linspace(1.5, 0.7, 20)
    return Draw(X, y, 20)


def five_classes(rng: np.random.Generator) -> Draw:
    y = rng.choice(5, 600, p=[0.5, 0.25, 0.15, 0.08, 0.02])
    X = rng.standard_normal((600, 200))
    X[:, :10] += 0.35 * rng.standard_normal((5, 10))[y]
    return Draw(X, y, 10)


def weighted(rng: np.random.Generator) -> Draw:
    """Log-normal row weights, which 20 of the noise columns follow."""
    X = rng.standard_normal((2000, 100))
    log_weights = rng.standard_normal(2000)
    X[:, -20:] = 0.3 * X[:, -20:] + log_weights[:, None]
    return Draw(X, coin(rng, X[:, :8] @ np.linspace(0.8, 0.2, 8)), 8, weights=np.exp(log_weights))


def sparse_counts(rng: np.random.Generator) -> Draw:
    """Word counts: each column is set in 0.1% to 5% of the rows, and the causes in 3%."""
    rates = np.r_[np.full(15, 0.03), np.geomspace(0.001, 0.05, 2985)]
    X = rng.poisson(rates, (2000, 3000))
    return Draw(sparse.csr_array(X), coin(rng, X[:, :15] @ np.linspace(2.5, 1, 15) - 3), 15)


def time_series(rng: np.random.Generator, memory: float = 0.9) -> Draw:
    """Each column, and the target's noise, is an autoregression."""
    series = lfilter([1], [1, -memory], rng.standard_normal((2000, 101)), axis=0)
    X = series[:, :100]
    return Draw(X, X[:, :5].sum(1) + series[:, 100], 5, is_time_ordered=True)


def random_walks(rng: np.random.Generator) -> Draw:
    return time_series(rng, memory=1)


def noisy_walks_and_classes(rng: np.random.Generator) -> Draw:
    """Each column, and the log odds, drift beneath their noise."""
    walks = rng.standard_normal((2000, 101)).cumsum(0) / 10
    X = walks[:, :100] + rng.standard_normal((2000, 100))
    log_odds = 0.5 * X[:, :5].sum(1) + walks[:, 100]
    return Draw(X, coin(rng, log_odds - np.median(log_odds)), 5, is_time_ordered=True)


DESIGNS = {
    design.__name__.replace("_", " "): design
    for design in (
        shuffled_labels,
        shuffled_rows,
        strong_and_weak,
        shapes,
        xor,
        rare_class,
        mixed_types,
        correlated_noise,
        survival,
        grouped,
        wide,
        five_positives,
        five_classes,
        weighted,
        sparse_counts,
        time_series,
        random_walks,
        noisy_walks_and_classes,
    )
}
