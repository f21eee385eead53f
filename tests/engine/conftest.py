import numpy as np
import pytest

from lafs.data.problem import Problem
from lafs.data.target import parse_target
from lafs.engine.compiling import load_kernels
from lafs.engine.elimination import eliminate  # noqa: F401 (importing it registers every kernel)
from lafs.engine.objectives import make_objective


@pytest.fixture(autouse=True)
def kernels():
    load_kernels()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def pose():
    def build(X, y, **changes):
        d = X.shape[1]
        plain = {"categorical": np.zeros(d, bool), "forced": np.zeros(d, bool), "groups": np.arange(d)}
        rest = {"weights": None, "k": 1, "seed": 0, "threads": 1}
        return Problem(X.astype(np.float32), target=parse_target(y), **plain | rest | changes)

    return build


@pytest.fixture(params=["two classes", "three classes", "regression", "survival"])
def objective(request, rng):
    """An objective over 40 rows. The survival times are heavily tied."""
    survival = np.rec.fromarrays([rng.random(40) < 0.7, rng.integers(1, 8, 40) * 1.0], names="event,time")
    classes = np.arange(40)
    y = {"two classes": classes % 2, "three classes": classes % 3, "regression": rng.standard_normal(40)}
    return make_objective(parse_target(y.get(request.param, survival)), np.ones(40))
