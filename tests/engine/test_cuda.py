"""The CUDA path against the CPU's. These tests are skipped on a machine with no GPU."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from lafs import LAFSSelector, PaperLAFSSelector
from lafs.engine.fused import FusedTrainer
from lafs.engine.inputs import Inputs
from lafs.engine.network import TorchTrainer
from lafs.engine.settings import Settings
from lafs.engine.training import Batch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
CAUSES = {"x0", "x1", "x2"}


def planted(rng, task):
    X = pd.DataFrame(rng.standard_normal((1000, 30))).add_prefix("x")
    score = X[sorted(CAUSES)].sum(axis=1) + 0.3 * rng.standard_normal(1000)
    targets = {
        "two classes": score > 0,
        "three classes": pd.qcut(score, 3, labels=False),
        "regression": score,
        "survival": pd.DataFrame({"time": rng.exponential(np.exp(-score)), "event": rng.random(1000) < 0.7}),
    }
    X["x3"] = X["x3"].mask(rng.random(1000) < 0.2)
    return X.assign(colour=rng.choice(["red", "green", "blue"], 1000)), targets[task]


def test_the_steps_on_cuda_equal_the_fused_ones(objective, rng):
    owner = np.tile(np.array([0, 1, 2, 0, 2])[:, None], 4)
    inputs = Inputs(rng.standard_normal((40, 5), np.float32), owner, np.zeros(5, bool))
    batches = [Batch(rng.integers(40, size=25), offset) for offset in range(8)]
    results = []
    for make_trainer in (FusedTrainer, partial(TorchTrainer, device=torch.device("cuda"))):
        trainer = make_trainer(inputs, np.zeros(3), objective, 25, Settings(), np.random.default_rng(0))
        _, sensitivity = trainer.train(batches)
        results.append([sensitivity, trainer.weights.logits, trainer.weights.first])
    for fused, on_cuda in zip(*results, strict=True):
        np.testing.assert_allclose(on_cuda, fused, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("selector_type", [LAFSSelector, PaperLAFSSelector])
@pytest.mark.parametrize("task", ["two classes", "three classes", "regression", "survival"])
def test_a_fit_on_cuda_finds_the_causes_and_keeps_nothing_there(selector_type, task, rng):
    X, y = planted(rng, task)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    selector = selector_type(3, device="cuda", random_state=0).fit(X, y)
    assert torch.cuda.max_memory_allocated() > before
    assert set(selector.get_feature_names_out()) == CAUSES
    assert b"torch" not in pickle.dumps(selector)  # so it opens on a machine with no GPU


def test_a_seed_repeats_the_ranking_on_cuda(rng):
    X, y = planted(rng, "two classes")
    first, second = (LAFSSelector(10, device="cuda", random_state=0).fit(X, y) for _ in range(2))
    assert first.ranking_.tolist() == second.ranking_.tolist()
