"""Train the network while dropping column groups, down to none. The order of dropping is the ranking."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from .fused import FusedTrainer
from .guidance import Guidance
from .inputs import Inputs
from .pruning import Pruner
from .rows import draw_batches
from .settings import Settings
from .training import NOISE_OFFSETS, Batch, Trainer

SMALL_TABLE_ROWS = 1000  # past this, batches and steps grow with the cube root of the rows
MAX_GROWTH = 4
MAX_WIDE_PASSES = 0.5  # over the rows, for each of `steps`, where the groups outnumber the rows


class Progress(NamedTuple):
    step: int
    units: int  # the column groups left, under the name that `history_` has
    loss: float
    entropy: float


class EliminationPath(NamedTuple):
    order: np.ndarray  # (q,) forced groups first, then from the last to be dropped to the first
    dropped_at: np.ndarray  # (q,) steps
    peak_saliency: np.ndarray  # (q,)
    history: list[Progress]


def choose_trainer(device: str) -> Callable[..., Trainer]:
    """Return the trainer's class. Only "cuda" loads torch."""
    if device != "cuda":
        return FusedTrainer
    from .device import choose_device
    from .network import TorchTrainer

    return partial(TorchTrainer, device=choose_device(device))


def groups_left(progress: float, n_groups: int, settings: Settings) -> int:
    """Return how many free groups are left: all during the warm-up, then geometrically fewer, then none."""
    if progress >= 1:
        return 0
    share = max(0, (progress - settings.warm_up) / (1 - settings.warm_up)) ** settings.schedule_exponent
    return round((n_groups + 2) * (3 / (n_groups + 2)) ** share) - 2


def plan_batches(
    weights: np.ndarray, n_groups: int, settings: Settings, rng: np.random.Generator
) -> list[Batch]:
    """Return one batch for each step, from the (n,) row weights."""
    n_rows = len(weights)
    growth = float(np.clip(np.cbrt(n_rows / SMALL_TABLE_ROWS), 1, MAX_GROWTH))
    batch_size = min(n_rows, round(settings.batch_size * growth))
    n_steps = round(settings.steps * growth)
    if n_groups > n_rows:  # The network soon fits every row, and further passes teach it nothing.
        n_steps = min(n_steps, ceil(MAX_WIDE_PASSES * settings.steps * n_rows / batch_size))
    rows = draw_batches(weights, n_steps, batch_size, rng)
    offsets = rng.integers(NOISE_OFFSETS, size=n_steps).tolist()
    return list(map(Batch, rows, offsets))


def anneal(
    inputs: Inputs,
    guidance: Guidance,
    make_trainer: Callable[..., Trainer],
    settings: Settings,
    rng: np.random.Generator,
) -> EliminationPath:
    """Drop every group that is not forced."""
    objective = guidance.objective
    n_groups = len(guidance.logits)
    batches = plan_batches(guidance.weights, n_groups, settings, rng)
    trainer = make_trainer(inputs, guidance.logits, objective, len(batches[0].rows), settings, rng)
    pruner = Pruner(inputs, guidance.bonus, guidance.prior, settings)
    n_steps = len(batches)
    n_free = int(np.isfinite(guidance.bonus).sum())
    active = np.arange(n_groups)
    dropped: list[int] = []
    dropped_at = np.full(n_groups, n_steps)
    peak_saliency = np.zeros(n_groups)
    history = []

    for start in range(0, n_steps, settings.steps_per_cut):
        step = min(start + settings.steps_per_cut, n_steps)
        output, sensitivity = trainer.train(batches[start:step])
        pruner.observe(sensitivity)
        loss = objective.losses(output, batches[step - 1].rows).mean()
        history.append(Progress(step, len(active), float(loss), float(entr(trainer.attention()).sum())))
        count = n_free - len(dropped) - groups_left(step / n_steps, n_free, settings)
        if count <= 0:
            continue
        gated = trainer.weights.first * trainer.gates()
        cut = pruner.cut(count, gated)
        peak_saliency[active] = np.maximum(peak_saliency[active], cut.saliency)
        dropped += active[cut.dropped].tolist()
        dropped_at[active[cut.dropped]] = step
        active = active[cut.groups]
        if step < n_steps:
            trainer.shrink(cut.groups, cut.inputs, gated)
    return EliminationPath(np.r_[active, dropped[::-1]], dropped_at, peak_saliency, history)
