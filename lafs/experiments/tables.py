"""The tables of an experiment, with their splits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.target import Target
from ..errors import InputError
from ..evaluation.results import Fold
from ..evaluation.sizes import default_sizes
from ..evaluation.splits import make_folds
from .settings import BenchmarkConfig
from .sources import read_table


@dataclass(frozen=True)
class Table:
    """A table and its splits, by repetition. A simulation is drawn anew for each, and so has one split."""

    name: str
    dataset: Dataset
    folds: dict[int, Fold]
    ks: list[int]
    relevant: list[int]  # the positions of the columns that decide the label, where they are known


def simulate_xor(n: int, d: int, rng: np.random.Generator) -> tuple[Dataset, list[int]]:
    """The label is the sign of three normal columns' product. Also returns their positions.

    The positions are random, so that a method whose ties go to the first columns cannot seem to find them.
    """
    values = rng.normal(size=(n, d))
    relevant = rng.choice(d, 3, replace=False)
    return _labelled(values, values[:, relevant].prod(axis=1) > 0), relevant.tolist()


def simulate_synth(n: int, d: int, rng: np.random.Generator) -> tuple[Dataset, list[int]]:
    """A linear threshold on columns that all correlate 0.5. All matter a little, so none is listed."""
    values = rng.normal(size=(n, 1)) + rng.normal(size=(n, d))
    return _labelled(values, values @ rng.uniform(-1, 1, d) > 0), []


# The paper's two simulated problems.
SIMULATIONS = {"xor": simulate_xor, "synth": simulate_synth}


def _labelled(values: np.ndarray, labels: np.ndarray) -> Dataset:
    features = pd.DataFrame(values.astype(np.float32)).add_prefix("x")
    return Dataset(features, Target("classification", labels.astype(int), np.arange(2)), "y")


def simulated_tables(config: BenchmarkConfig) -> Iterator[Table]:
    """One table for each number of rows and repetition.

    Each depends only on the seed, its size and its number, so a longer run reuses a shorter one's results.
    """
    ks = sorted(set(config.k)) or default_sizes(config.columns)
    for n in sorted(set(config.rows)):
        fold = Fold(0, np.arange(n), np.arange(n, n + config.test_rows))
        for repetition in range(_max_repetitions(config)):
            rng = np.random.default_rng([config.seed, n, repetition])
            dataset, relevant = SIMULATIONS[config.experiment](n + config.test_rows, config.columns, rng)
            yield Table(f"n={n}", dataset, {repetition: fold}, ks, relevant)


def real_tables(config: BenchmarkConfig, files: dict[str, Path]) -> Iterator[Table]:
    """A repetition is one fold. More repetitions than folds repeat the cross-validation."""
    repetitions = _max_repetitions(config)
    repeats = math.ceil(repetitions / config.folds)
    for name, path in files.items():
        try:
            dataset = read_table(path)
            folds = make_folds(dataset, config.folds, repeats, config.seed)
        except InputError as error:
            raise InputError(f"Table {name!r}: {error}") from None
        d = len(dataset.names)
        ks = sorted({min(k, d) for k in config.k}) or default_sizes(d)
        yield Table(name, dataset, dict(enumerate(folds[:repetitions])), ks, [])


def _max_repetitions(config: BenchmarkConfig) -> int:
    return max(map(config.repetitions_of, config.methods))
