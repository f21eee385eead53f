"""Train the network while dropping units, down to none. The order of dropping is the ranking."""

from typing import NamedTuple

import numpy as np
import torch

from .active import ActiveInputs
from .inputs import Inputs
from .losses import Loss
from .network import Network
from .optimiser import SharedAdam
from .pruning import Cut, Pruner
from .rows import draw_batches
from .settings import Settings

SMALL_TABLE_ROWS = 1000  # past this, batches and steps grow with the cube root of the rows
MOST_GROWTH = 4
NOISE_OFFSETS = 50_000  # each step reads one pool of noise from another place, which is cheaper than drawing


class Progress(NamedTuple):
    step: int
    units: int
    loss: float
    entropy: float


class Path(NamedTuple):
    order: np.ndarray  # (q,) forced units first, then from the last to be dropped to the first
    steps: np.ndarray  # (q,) when each unit was dropped
    peaks: np.ndarray  # (q,) the most that the output ever hung on each
    history: list[Progress]


def units_left(progress: float, q: int, settings: Settings) -> int:
    """How many of q free units are left: all during the warm-up, then geometrically fewer, then none."""
    if progress >= 1:
        return 0
    share = max(0, (progress - settings.warm_up) / (1 - settings.warm_up)) ** settings.haste
    return round((q + 2) * (3 / (q + 2)) ** share) - 2


def apply_cut(cut: Cut, network: Network, optimiser: SharedAdam, table: ActiveInputs) -> None:
    """Shrink the network, its optimiser and its inputs."""
    units, kept, gone, owner = (
        torch.as_tensor(positions, device=network.owner.device)
        for positions in (
            np.flatnonzero(cut.stays),
            np.flatnonzero(cut.kept),
            np.flatnonzero(~cut.kept),
            cut.owner,
        )
    )
    gated = network.weights.first * network.gate(network.weights.logits.log_softmax(0))
    inherited = 0 if cut.handover is None else gated.new_tensor(cut.handover) @ gated[gone]
    network.shrink(units, owner, gated[kept] + inherited)
    optimiser.shrink(units, kept)
    table.keep(kept)


def anneal(
    inputs: Inputs,
    prior: np.ndarray,
    forced: np.ndarray,
    loss: Loss,
    weights: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Path:
    """Drop every unit that is not `forced` (q,), starting from the attention logits `prior` (q,)."""
    device, (n, p), q = loss.start.device, inputs.values.shape, len(prior)
    growth = float(np.clip(np.cbrt(n / SMALL_TABLE_ROWS), 1, MOST_GROWTH))
    size, steps = min(n, round(settings.batch * growth)), round(settings.steps * growth)
    batches = torch.as_tensor(draw_batches(weights, steps, size, rng), device=device)
    noise = settings.noise * torch.as_tensor(
        rng.standard_normal(size * p + NOISE_OFFSETS, np.float32), device=device
    )
    offsets = rng.integers(NOISE_OFFSETS, size=steps).tolist()
    network = Network(inputs, prior, loss.start, settings, rng)
    optimiser, pruner = SharedAdam(network, settings), Pruner(inputs, forced, settings)
    table = ActiveInputs(torch.as_tensor(inputs.values, device=device), size * settings.prune_every)
    active, free = np.arange(q), int((~forced).sum())
    dropped, dropped_at, peaks, history = list[int](), np.full(q, steps), np.zeros(q), []

    for step, (rows, offset) in enumerate(zip(batches, offsets, strict=True), start=1):
        x = table.batch(rows)
        state = network.forward(x.add_(noise[offset : offset + x.numel()].view_as(x)))
        optimiser.step(network.backward(state, loss.gradient(state.output, rows) / (size * settings.members)))
        if step % settings.prune_every and step < steps:
            continue
        entropy = -state.log_attention.exp() @ state.log_attention
        history.append(
            Progress(step, len(active), float(loss.per_row(state.output, rows).mean()), float(entropy))
        )
        pruner.observe(network.sensitivity(state, loss.direction(state.output, rows)), table)
        count = free - len(dropped) - units_left(step / steps, free, settings)
        if count > 0:
            peaks[active] = np.maximum(peaks[active], np.sqrt(pruner.costs()))
            cut = pruner.cut(count)
            dropped += active[cut.dropped].tolist()
            dropped_at[active[cut.dropped]], active = step, active[cut.stays]
            if step < steps:
                apply_cut(cut, network, optimiser, table)
    return Path(np.r_[active, dropped[::-1]], dropped_at, peaks, history)
