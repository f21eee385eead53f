from threading import current_thread
from threading import enumerate as running_threads

import numpy as np
import pandas as pd
import pytest

from lafs import LAFSSelector
from lafs.engine import parallel
from lafs.engine.parallel import blocks, parallel_for, parallel_map, worker_threads
from lafs.selectors import annealed


@pytest.fixture
def table(rng):
    """Numbers, gaps, categories and a near-copy, with a main effect and an interaction."""
    X = pd.DataFrame(rng.standard_normal((5000, 24))).add_prefix("x")
    signal = X.x0 + X.x1 * X.x2 + abs(X.x3) + rng.standard_normal(5000)
    X["x4"] = X.x0 + 0.05 * X.x4
    X["x5"] = X.x5.where(X.x6 < 1)
    X["kind"] = pd.Categorical(rng.integers(12, size=5000))
    return X, signal.to_numpy()


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("two classes", {"k": 4}),
        ("three classes", {"k": 4}),
        ("survival", {"k": 4}),
        ("regression", {"k": "auto", "cv": 2}),
        ("regression", {"fdr": 0.1}),
        ("two classes", {"costs": {"x0": 3, "*": 1}, "budget": 4, "cv": 2}),
    ],
)
def test_the_fit_is_identical_for_any_number_of_threads(table, rng, monkeypatch, task, params):
    # So that a small table is cut into as many blocks as a large one.
    monkeypatch.setattr(annealed, "MIN_CELLS_FOR_THREADS", 0)
    monkeypatch.setattr(parallel, "BLOCK_CELLS", 2**13)
    X, signal = table
    y = {
        "two classes": signal > 1,
        "three classes": np.digitize(signal, [0, 2]),
        "survival": {"time": np.exp(-signal), "event": rng.random(len(X)) < 0.8},
        "regression": signal,
    }[task]
    weights = rng.random(len(X)) + 0.5
    one, *others = (
        LAFSSelector(**params, steps=40, random_state=0, n_jobs=n_jobs).fit(X, y, weights)
        for n_jobs in (1, 2, 5)
    )
    assert one.get_support()[[1, 2]].all()
    for other in others:
        for name in (name for name in vars(one) if name.endswith("_")):
            expected, found = getattr(one, name), getattr(other, name)
            assert found.equals(expected) if isinstance(found, pd.DataFrame) else np.all(found == expected)


def test_a_large_fit_uses_threads_and_leaves_none_running(rng, monkeypatch):
    names = set()

    class Recording(parallel.ThreadPoolExecutor):
        def submit(self, function, *arguments):
            return super().submit(lambda: names.add(current_thread().name) or function(*arguments))

    monkeypatch.setattr(parallel, "ThreadPoolExecutor", Recording)
    X = rng.standard_normal((30_000, 40), np.float32)
    one, two = (LAFSSelector(1, steps=10, random_state=0, n_jobs=n).fit(X, X[:, 7] > 0) for n in (1, 2))
    assert one.feature_importances_.tolist() == two.feature_importances_.tolist()
    assert len(names) == 2 and not names & {thread.name for thread in running_threads()}


def test_a_repeated_fit_is_identical_wherever_its_arrays_lie_in_memory(table, rng):
    X, signal = table
    clutter, losses = [], set()
    for _ in range(8):
        clutter += [np.empty(size, np.float32) for size in rng.integers(1, 300, size=50)]
        losses.add(tuple(LAFSSelector(random_state=0).fit(X[:1000], signal[:1000]).history_["loss"]))
    assert len(losses) == 1


def test_blocks_may_have_blocks_of_their_own():
    with worker_threads(2):
        sums = parallel_map(lambda count: sum(parallel_map(abs, range(count))), range(6))
        assert list(sums) == [0, 0, 1, 3, 6, 10]


def test_an_error_in_a_block_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), worker_threads(2):
        parallel_for(lambda block: 1 / block.start, blocks(100, 10**6))
