import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    """Eight normal columns a to h, and labels that depend on c and f."""
    X = pd.DataFrame(rng.standard_normal((300, 8)), columns=list("abcdefgh"))
    return X, (X["c"] + X["f"] > 0).astype(int)
