import numpy as np
import pytest
import torch

from lafs import PaperLAFSSelector
from lafs.data.responses import Cox
from lafs.data.target import parse_target
from lafs.selectors.paper import _cox_gradient
from lafs.selectors.paper_network import AttentionNetwork


@pytest.mark.parametrize("owner", [[0, 1, 2], [0, 1, 2, 0, 0]])
def test_training_steps_equal_those_of_autograd_and_torchs_adam(rng, owner):
    network = AttentionNetwork(np.array(owner), 6, 3, rng, torch.device("cpu"))
    layers = [[part.clone().requires_grad_() for part in layer[:2]] for layer in network.layers]
    optimiser = torch.optim.Adam([part for layer in layers for part in layer], 0.01, weight_decay=0.1)
    x, y = torch.tensor(rng.standard_normal((16, len(owner)), np.float32)), torch.arange(16) % 3
    dropout = 2.0 * torch.tensor(rng.random((16, 6)) < 0.5)
    (w1, b1), (w2, b2), (w3, b3), (w4, b4) = layers
    for _ in range(3):
        attention = (((x @ w1 + b1).relu() * dropout) @ w2 + b2).softmax(1)
        logits = ((attention[:, owner] * x) @ w3 + b3).relu() @ w4 + b4
        entropy = -(attention * attention.log()).sum(1).mean()
        optimiser.zero_grad()
        (torch.nn.functional.cross_entropy(logits, y) + 0.3 * entropy).backward()
        optimiser.step()

        seen = network.forward(x, dropout)
        network.backward(seen, (seen.output.softmax(1) - torch.eye(3)[y]) / 16, 0.3 / 16)
        network.step(0.01, 0.1)
        for ours, (weight, bias) in zip(network.layers, layers, strict=True):
            torch.testing.assert_close(tuple(ours), (weight.data, bias.data, weight.grad, bias.grad))


def test_the_cox_gradient_of_a_batch_is_that_of_the_partial_likelihood(rng):
    time, event, weights, risks = rng.integers(4, size=12), rng.random(12) < 0.7, *rng.random((2, 12))
    cox = Cox(parse_target({"time": time, "event": event}), weights)
    batch = (
        torch.tensor(part) for part in (risks[:, None], np.column_stack([time, event]), weights[:, None])
    )
    np.testing.assert_allclose(_cox_gradient(*batch)[:, 0], weights * (cox.expected_events(risks) - event))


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
