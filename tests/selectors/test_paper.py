import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from lafs import PaperLAFSSelector
from lafs.data.target import parse_target
from lafs.selectors.design import build_design
from lafs.selectors.paper_network import AttentionNetwork, TorchTrainer
from lafs.selectors.paper_training import NumpyTrainer, Settings


@pytest.mark.parametrize("column_of_input", [[0, 1, 2], [0, 1, 2, 0, 0]])
def test_the_network_computes_the_papers_equations(rng, column_of_input):
    network = AttentionNetwork(np.array(column_of_input), 6, 3, 0.5, rng).eval()
    x = torch.tensor(rng.standard_normal((16, len(column_of_input)), np.float32))
    w1, b1, w2, b2, w3, b3, w4, b4 = network.parameters()
    attention = ((x @ w1.T + b1).relu() @ w2.T + b2).softmax(1)
    logits = ((attention[:, column_of_input] * x) @ w3.T + b3).relu() @ w4.T + b4
    entropy = -(attention * attention.log()).sum(1)
    torch.testing.assert_close(network(x), (logits, entropy))
    torch.testing.assert_close(network.attention(x), attention)
    assert not torch.allclose(network.train().attention(x), attention)


@pytest.mark.parametrize("task", ["classification", "regression", "survival"])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_the_written_gradients_train_as_autograd_does_even_where_it_is_switched_off(table, rng, task, mode):
    X = table[0].assign(a=["p", "q", "r"] * 100)
    y = {
        "classification": rng.integers(3, size=300),
        "regression": rng.normal(size=300),
        "survival": {"time": rng.integers(1, 9, size=300), "event": rng.random(300) < 0.7},
    }[task]
    weights = rng.uniform(0.2, 2, 300)
    problem, _ = PaperLAFSSelector()._build_problem(X, None, parse_target(y, task), weights, None)
    settings = Settings(hidden=16, dropout=0.5, entropy_weight=0.05, learning_rate=0.01, weight_decay=0.01)
    arguments = problem, build_design(problem), settings
    rows = np.arange(300)
    with mode():
        written = NumpyTrainer(*arguments, np.random.default_rng(0))
        reference = TorchTrainer(*arguments, np.random.default_rng(0), "cpu")
        untrained = written.attention(rows)
        for _ in range(4):
            batches = np.array_split(rng.permutation(rows), 7)
            written.train(batches)
            reference.train(batches)
        np.testing.assert_allclose(written.attention(rows), reference.attention(rows), rtol=2e-3)
    assert np.abs(written.attention(rows) - untrained).max() > 0.05


def test_importance_is_the_mean_of_each_rows_attention(table):
    X, y = table
    selector = PaperLAFSSelector(k=2, random_state=0).fit(X.assign(a=["p", "q", "r"] * 100), y)
    assert selector.attention_.shape == (300, 8)
    assert selector.attention_.std(axis=0).max() > 0.01
    np.testing.assert_allclose(selector.attention_.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(selector.attention_.mean(axis=0), selector.feature_importances_, rtol=1e-4)


def test_the_entropy_penalty_sharpens_the_attention(table):
    def peak(weight):
        return PaperLAFSSelector(entropy_weight=weight, random_state=0).fit(*table).attention_.max(1).mean()

    assert peak(0.1) > peak(0) + 0.1


def test_a_fit_on_the_cpu_does_not_import_torch():
    fit = "lafs.PaperLAFSSelector().fit([[0], [1]], [0, 1])"
    code = f"import lafs, sys; {fit}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_first_fit_in_a_process_leaves_the_environment_and_the_random_state_alone():
    code = """
import os, random, torch
from lafs import PaperLAFSSelector
def state():
    return dict(os.environ), random.getstate(), torch.get_rng_state().tolist()
before = state()
PaperLAFSSelector(epochs=1).fit([[0], [1]], [0, 1])
assert state() == before
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TORCHINDUCTOR")}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
