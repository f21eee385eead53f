"""The paper's two simulated problems."""

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.target import Target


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


SIMULATIONS = {"xor": simulate_xor, "synth": simulate_synth}


def _labelled(values: np.ndarray, labels: np.ndarray) -> Dataset:
    features = pd.DataFrame(values.astype(np.float32)).add_prefix("x")
    return Dataset(features, Target("classification", labels.astype(int), np.arange(2)), "y")
