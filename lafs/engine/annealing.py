"""Train the network while dropping units, down to none. The order of dropping is the ranking."""

from typing import NamedTuple

import numpy as np
import torch

from .inputs import Inputs
from .losses import Loss
from .network import Network
from .optimiser import SharedAdam
from .pruning import Pruner
from .rows import draw_batches
from .settings import Settings

SMALL_TABLE_ROWS = 4000  # past this, batches and steps grow with the rows
MOST_GROWTH = 4


class Drop(NamedTuple):
    unit: int
    step: int
    cost: float


class Progress(NamedTuple):
    step: int
    units: int
    loss: float
    entropy: float


def units_left(progress: float, q: int, settings: Settings) -> int:
    """How many of q free units are left: all during the warm-up, then geometrically fewer, then none."""
    if progress >= 1:
        return 0
    share = max(0, (progress - settings.warm_up) / (1 - settings.warm_up)) ** settings.haste
    return round((q + 2) * (3 / (q + 2)) ** share) - 2


def anneal(
    inputs: Inputs,
    prior: np.ndarray,
    forced: np.ndarray,
    loss: Loss,
    weights: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[list[Drop], list[Progress]]:
    """Drop every unit that is not `forced` (q,), starting from the attention logits `prior` (q,)."""
    device, (n, p) = loss.start.device, inputs.values.shape

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=device)

    growth = float(np.clip((n / SMALL_TABLE_ROWS) ** 0.4, 1, MOST_GROWTH))
    size, steps = min(n, round(settings.batch * growth)), round(settings.steps * growth)
    batches = tensor(draw_batches(weights, steps, size, rng))
    level = settings.noise * (n / 500) ** -settings.noise_pow
    noise = tensor(np.float32(level) * rng.standard_normal(size * p + 50_000, np.float32))
    offsets = rng.integers(50_000, size=steps).tolist()
    if settings.drop:
        mask = tensor(
            (rng.random(size * p + 50_000) > settings.drop).astype(np.float32) / np.float32(1 - settings.drop)
        )
    network = Network(
        tensor(settings.prior * prior).float(),
        tensor(inputs.units[:, 0]),
        loss.start,
        settings,
        rng,
        inputs.is_line,
    )
    optimiser = SharedAdam(network, settings)
    pruner = Pruner(inputs, np.where(forced, np.inf, np.exp(settings.lean * prior)), settings)
    values, active, free = tensor(inputs.values), np.arange(len(prior)), int((~forced).sum())
    drops: list[Drop] = []
    history: list[Progress] = []

    for step, (rows, offset) in enumerate(zip(batches, offsets, strict=True), start=1):
        x = values.index_select(0, rows)
        if settings.drop:
            x.mul_(mask[offset : offset + x.numel()].view_as(x))
        state = network.forward(x.add_(noise[offset : offset + x.numel()].view_as(x)))
        optimiser.step(network.backward(state, loss.gradient(state.output, rows) / (size * settings.members)))
        if step % settings.prune_every and step < steps:
            continue
        entropy = -state.log_attention.exp() @ state.log_attention
        history.append(
            Progress(step, len(active), float(loss.per_row(state.output, rows).mean()), float(entropy))
        )
        direction = loss.direction(state.output, rows)
        if settings.fisher and direction.shape[1] > 1:
            pr = (-loss.per_row(state.output, rows)).exp().mean(0)
            direction = direction * (pr * (1 - pr) if settings.fisher > 0 else (1 - pr) ** 2) ** (
                abs(settings.fisher) / 2
            )
        pruner.observe(network.sensitivity(state, direction), values)
        count = free - len(drops) - units_left(step / steps, free, settings)
        if count <= 0:
            continue
        cut = pruner.cut(count)
        drops += [Drop(*drop) for drop in zip(active[cut.dropped], [step] * count, cut.costs, strict=True)]
        if len(drops) == free:
            break
        stays, kept = np.delete(np.arange(len(active)), cut.dropped), tensor(np.flatnonzero(cut.kept_inputs))
        gated = network.weights.first * network.gate(network.weights.logits.log_softmax(0))
        inherited = (
            0 if cut.handover is None else tensor(cut.handover).float() @ gated[tensor(~cut.kept_inputs)]
        )
        network.shrink(tensor(stays), tensor(pruner.units[:, 0]), gated[kept] + inherited)
        optimiser.shrink(tensor(stays), kept)
        values, active = values.index_select(1, kept), active[stays]
    return drops, history
