import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import Target


def _mixed(task="classification", rows=400, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    plan = rng.integers(3, size=rows)
    days = rng.integers(300, size=rows)
    features = pd.DataFrame(
        {
            "x [m]": np.where(rng.random(rows) < 0.05, np.nan, 50 + 10 * x),
            "plan": pd.Categorical(np.array(["basic", "gold", "plus"])[plan]),
            "shop": pd.Categorical([f"s{n}" if n else None for n in rng.integers(20, size=rows)]),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "flag": rng.random(rows) < 0.5,
        }
    )
    signal = x + 2 * (plan == 1) + days / 150 + 0.5 * rng.normal(size=rows) - 1.6
    targets = {
        "classification": Target("classification", (signal > 0) * 1, np.array(["no", "yes"])),
        "multiclass": Target("classification", np.digitize(signal, [-0.7, 0.7]), np.array([3, 5, 7])),
        "regression": Target("regression", 100 + 20 * signal),
        "survival": Target("survival", np.exp(-signal), event=rng.random(rows) < 0.8),
    }
    return Dataset(features, targets[task], "y")


@pytest.fixture(scope="session")
def mixed():
    """Makes a table with every type of column and some missing values."""
    return _mixed
