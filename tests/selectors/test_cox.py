"""Every Cox gradient equals autograd's on the textbook partial likelihood."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from lafs.data.responses import Cox
from lafs.data.target import parse_target
from lafs.engine.objectives import PartialLikelihood
from lafs.selectors.paper_network import _make_task_loss

CPU = torch.device("cpu")
N_ROWS = 30


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def target(rng):
    """Heavily tied times, with some censored."""
    return parse_target({"time": rng.integers(6, size=N_ROWS), "event": rng.random(N_ROWS) < 0.7})


def textbook_gradient(target, weights, log_hazards):
    log_hazards = torch.tensor(log_hazards, requires_grad=True)
    weighted_risk_sets = torch.tensor((target.values >= target.values[:, None]) * weights)
    losses = (weighted_risk_sets @ log_hazards.exp()).log() - log_hazards
    (torch.tensor(weights * target.event) @ losses).backward()
    return log_hazards.grad.numpy()


def test_numpys_gradient_on_all_rows(rng, target):
    weights = rng.random(N_ROWS) + 0.1
    log_hazards = rng.standard_normal(N_ROWS)
    gradient, _ = Cox(target, weights).derivatives(log_hazards)
    np.testing.assert_allclose(
        weights * gradient, textbook_gradient(target, weights, log_hazards), atol=1e-10
    )


def test_the_engines_gradient_on_a_batch(rng, target):
    rows = rng.integers(N_ROWS, size=20)
    log_hazards = rng.standard_normal(20)
    gradient = PartialLikelihood(target, np.ones(N_ROWS)).gradient(log_hazards[None, None], rows)
    expected = textbook_gradient(target.take(rows), np.ones(20), log_hazards)
    np.testing.assert_allclose(gradient[0, 0], expected, atol=1e-10)


def test_the_papers_gradient_on_a_weighted_batch(rng, target):
    weights = rng.random(N_ROWS) + 0.1
    rows = rng.permutation(N_ROWS)[:20]
    log_hazards = rng.standard_normal(20)
    task_loss = _make_task_loss(SimpleNamespace(target=target, weights=weights), CPU)
    output = torch.tensor(log_hazards[:, None], requires_grad=True)
    (torch.tensor(weights[rows]) @ task_loss(output, torch.tensor(rows))).backward()
    expected = textbook_gradient(target.take(rows), weights[rows], log_hazards)
    np.testing.assert_allclose(output.grad[:, 0], expected, atol=1e-5)
