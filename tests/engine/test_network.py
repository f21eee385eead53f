from functools import partial

import numpy as np
import pytest
import torch

from lafs.data.target import Target
from lafs.engine.annealing import anneal, groups_left, plan_batches
from lafs.engine.fused import FusedTrainer
from lafs.engine.guidance import Guidance
from lafs.engine.inputs import Inputs
from lafs.engine.losses import make_loss
from lafs.engine.network import TorchTrainer
from lafs.engine.objectives import SquaredError, make_objective
from lafs.engine.settings import Settings
from lafs.engine.training import Batch

CPU = torch.device("cpu")
SETTINGS = Settings(members=2, hidden=3, entropy_weight=0.3, steps=30, steps_per_cut=5)
OWNER = np.array([0, 1, 2, 0, 2])
TRAINERS = [FusedTrainer, partial(TorchTrainer, device=CPU)]
ALL_ROWS = [Batch(np.arange(40), 0)]


def make_inputs(values, owner=OWNER):
    return Inputs(values.astype(np.float32), np.tile(owner[:, None], 4), np.zeros(len(owner), bool))


def test_the_fused_steps_equal_autograds_also_after_a_cut(objective, rng):
    inputs = make_inputs(rng.standard_normal((40, 5)))
    logits = rng.standard_normal(3)
    batches = [Batch(rng.integers(40, size=25), offset) for offset in range(8)]
    results = []
    for make_trainer in TRAINERS:
        trainer = make_trainer(inputs, logits, objective, 25, SETTINGS, np.random.default_rng(0))
        before_cut = trainer.train(batches[:4])
        trainer.shrink(np.arange(3) != 1, OWNER != 1, trainer.weights.first * trainer.gates())
        after_cut = trainer.train(batches[4:])
        # Cox's loss ignores a shift of the output, so Adam moves the biases by rounding errors alone.
        results.append([before_cut[1], after_cut[1], trainer.weights.logits, trainer.weights.first])
        results[-1].append(after_cut[0] - after_cut[0].mean(2, keepdims=True))
    for fused, reference in zip(*results, strict=True):
        np.testing.assert_allclose(fused, reference, rtol=1e-3, atol=1e-4)


def test_both_trainers_give_the_same_path(rng):
    values = rng.standard_normal((200, 5))
    objective = SquaredError(values @ [1, 4, 0, 0, 2], np.ones(200))
    arguments = (
        make_inputs(values),
        Guidance(np.zeros(3), np.zeros(3), np.zeros(3), objective, np.ones(200)),
    )
    with torch.inference_mode():
        fused, reference = [anneal(*arguments, make, SETTINGS, np.random.default_rng(0)) for make in TRAINERS]
    assert fused.order.tolist() == reference.order.tolist()
    np.testing.assert_allclose(fused.history, reference.history, atol=1e-3)


def test_the_losses_and_their_gradients_equal_autograds(objective, rng):
    rows = rng.integers(40, size=25)
    output = rng.standard_normal((2, len(objective.baseline), 25), np.float32)
    leaf = torch.tensor(output, requires_grad=True)
    losses = make_loss(objective, CPU)(leaf, torch.tensor(rows))
    losses.sum().backward()
    np.testing.assert_allclose(objective.losses(output, rows), losses.detach(), atol=1e-5)
    np.testing.assert_allclose(objective.gradient(output, rows), leaf.grad, atol=1e-5)


def test_the_residuals_point_against_the_first_gradient(objective):
    gradient = objective.gradient(np.tile(objective.baseline[None, :, None], 40), np.arange(40))
    assert np.corrcoef(gradient[0, -1], objective.residuals[:, -1])[0, 1] == pytest.approx(-1, abs=1e-4)


def test_tied_times_share_one_risk_set():
    target = Target("survival", np.array([1.0, 1, 2, 3]), event=np.array([True, True, False, True]))
    found = make_objective(target, np.ones(4)).losses(np.log([[[1.0, 2, 3, 4]]]), np.arange(4))
    np.testing.assert_allclose(found[0], np.log([10 / 1, 10 / 2, 1, 4 / 4]), atol=1e-6)


def test_shrinking_keeps_the_output_when_the_dropped_inputs_are_silent(objective, rng):
    inputs = make_inputs(rng.standard_normal((40, 5)) * (OWNER != 1))
    frozen = Settings(learning_rate=0, attention_rate=0, input_noise=0)
    trainer = FusedTrainer(inputs, rng.standard_normal(3), objective, 40, frozen, rng)
    before, _ = trainer.train(ALL_ROWS)
    trainer.shrink(np.arange(3) != 1, OWNER != 1, trainer.weights.first * trainer.gates())
    np.testing.assert_allclose(trainer.train(ALL_ROWS)[0], before, atol=1e-5)


def test_the_optimiser_moves_an_input_in_proportion_to_its_gradient(objective, rng):
    inputs = make_inputs(rng.standard_normal((40, 1)) * [10, 1], np.arange(2))
    trainer = FusedTrainer(inputs, np.zeros(2), objective, 40, Settings(input_noise=0), rng)
    trainer.weights.first[:] = 0
    trainer.train(ALL_ROWS)
    assert trainer.weights.first.any()
    np.testing.assert_allclose(trainer.weights.first[0], 10 * trainer.weights.first[1], atol=1e-5)


def test_one_steep_gradient_among_many_cannot_shut_its_gate_at_once(objective, rng):
    inputs = make_inputs(rng.standard_normal((40, 1)) * (np.arange(2000) == 0), np.arange(2000))
    trainer = FusedTrainer(inputs, np.zeros(2000), objective, 40, Settings(input_noise=0), rng)
    trainer.train(ALL_ROWS)
    assert abs(trainer.weights.logits[0]) == pytest.approx(SETTINGS.max_logit_step * SETTINGS.attention_rate)


@pytest.mark.parametrize("q", [1, 2, 7, 2000])
def test_the_schedule_falls_from_all_groups_to_none(q):
    left = [groups_left(step / 100, q, SETTINGS) for step in range(101)]
    assert (left[0], left[-2], left[-1]) == (q, 1, 0)
    assert left == sorted(left, reverse=True)


@pytest.mark.parametrize(
    ("n_rows", "n_groups", "n_steps"),
    [(80, 300, 100), (80, 20, 200), (256, 500, 200), (1000, 20, 200), (10**5, 20, 800)],
)
def test_the_steps_grow_with_the_rows_and_fall_on_a_tiny_wide_table(rng, n_rows, n_groups, n_steps):
    assert len(plan_batches(np.ones(n_rows), n_groups, Settings(), rng)) == n_steps
