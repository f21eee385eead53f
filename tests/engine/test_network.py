import numpy as np
import pytest
import torch

from lafs.data.target import Target
from lafs.engine.annealing import units_left
from lafs.engine.inputs import Inputs
from lafs.engine.losses import make_loss
from lafs.engine.network import Network
from lafs.engine.optimiser import SharedAdam
from lafs.engine.settings import Settings

SETTINGS = Settings(members=2, hidden=3, entropy=0.3)
OWNER = np.array([0, 1, 2, 0, 2])


def build(rng, start):
    values, none = rng.standard_normal((40, 5)).astype(np.float32), np.zeros(5, bool)
    inputs = Inputs(values, np.tile(OWNER[:, None], 4), none, none)
    return Network(inputs, rng.standard_normal(3), start, SETTINGS, rng), torch.tensor(values)


def test_the_backward_pass_equals_autograds(loss, rng):
    (network, values), rows = build(rng, loss.start), torch.tensor(rng.integers(40, size=25))
    state = network.forward(values[rows])
    by_hand = network.backward(state, loss.gradient(state.output, rows))

    logits, first, head = leaves = [weight.clone().requires_grad_() for weight in network.weights]
    bias, second, offset = head.split([6, 6 * len(loss.start), 2 * len(loss.start)])
    attention = logits.softmax(0)
    hidden = ((values[rows] * 3 * attention[OWNER]) @ first + bias).relu().view(25, 2, 3)
    output = torch.einsum("beh,ech->ecb", hidden, second.view(2, -1, 3)) + offset.view(2, -1, 1)
    total = loss.per_row(output, rows).sum() - 0.3 * attention @ attention.log()
    for ours, theirs in zip(by_hand, torch.autograd.grad(total, leaves), strict=True):
        torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4)


def test_the_residuals_point_against_the_first_gradient(loss):
    gradient = loss.gradient(loss.start[None, :, None].repeat(1, 1, 40), torch.arange(40))
    assert np.corrcoef(gradient[0, -1], loss.residuals[:, -1])[0, 1] == pytest.approx(-1, abs=1e-4)


def test_tied_times_share_one_risk_set():
    target = Target("survival", np.array([1.0, 1, 2, 3]), event=np.array([True, True, False, True]))
    loss = make_loss(target, np.ones(4), torch.device("cpu"))
    found = loss.per_row(torch.tensor([[[1.0, 2, 3, 4]]]).log(), torch.arange(4))
    np.testing.assert_allclose(found[0], np.log([10 / 1, 10 / 2, 1, 4 / 4]), atol=1e-6)


def test_shrinking_keeps_the_output_when_the_dropped_inputs_are_silent(rng):
    network, values = build(rng, torch.zeros(2))
    values[:, 1] = 0
    before, kept = network.forward(values), [0, 2, 3, 4]
    network.shrink(torch.tensor([0, 2]), torch.tensor([0, 1, 0, 1]), before.gated[kept])
    torch.testing.assert_close(network.forward(values[:, kept]).output, before.output)


def test_the_optimiser_moves_an_input_in_proportion_to_its_gradient(rng):
    network, _ = build(rng, torch.zeros(1))
    network.weights.first.zero_()
    gradient = type(network.weights)(*map(torch.ones_like, network.weights))
    gradient.first[0] = 10
    SharedAdam(network, SETTINGS).step(gradient)
    torch.testing.assert_close(network.weights.first[0], 10 * network.weights.first[1])
    assert (network.weights.first < 0).all()


def test_one_steep_gradient_among_many_cannot_shut_its_gate_at_once(rng):
    none = np.zeros(2000, bool)
    inputs = Inputs(np.zeros((1, 2000), np.float32), np.tile(np.arange(2000)[:, None], 4), none, none)
    network = Network(inputs, np.zeros(2000), torch.zeros(1), SETTINGS, rng)
    gradient = type(network.weights)(*map(torch.ones_like, network.weights))
    gradient.logits[0] = 1000
    SharedAdam(network, SETTINGS).step(gradient)
    assert network.weights.logits[0] == pytest.approx(-SETTINGS.longest_stride * SETTINGS.attention_rate)


@pytest.mark.parametrize("q", [1, 2, 7, 2000])
def test_the_schedule_falls_from_all_units_to_none(q):
    left = [units_left(step / 100, q, SETTINGS) for step in range(101)]
    assert (left[0], left[-2], left[-1]) == (q, 1, 0)
    assert left == sorted(left, reverse=True)
