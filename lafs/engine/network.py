"""Softmax attention over the units, in front of a small ensemble of one-layer networks.

Shapes: B rows, p inputs, q units, E members, H hidden units each, C outputs. The backward pass is
written by hand, since autograd's bookkeeping would cost more than the arithmetic.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .inputs import Inputs
from .settings import Settings


class Weights(NamedTuple):
    """The parameters, or anything else of their shapes."""

    logits: Tensor  # (q,)
    first: Tensor  # (p, E * H)
    head: Tensor  # flat: the hidden biases, the output weights and the output biases


class Pass(NamedTuple):
    """What a forward pass leaves for the backward one."""

    x: Tensor  # (B, p)
    log_attention: Tensor  # (q,)
    gate: Tensor  # (p, 1)
    gated: Tensor  # (p, E * H)
    hidden: Tensor  # (E, H, B)
    output: Tensor  # (E, C, B)


class Network:
    def __init__(
        self, inputs: Inputs, logits: np.ndarray, start: Tensor, settings: Settings, rng: np.random.Generator
    ) -> None:
        """`logits` (q,) sets the first attention, and `start` (C,) the first output."""
        E, H, C, straight = settings.members, settings.hidden, len(start), ~inputs.is_curved[:, None]

        def draw(scale: float | np.ndarray, *shape: int) -> Tensor:
            return start.new_tensor(scale * rng.standard_normal(shape))

        self.owner = torch.tensor(inputs.units[:, 0], device=start.device)
        self.entropy_weight = settings.entropy
        head = torch.cat([draw(0.3, E * H), draw(0.5 / H**0.5, E * C * H), start.repeat(E)])
        first = draw(straight / straight.sum() ** 0.5, len(straight), E * H)
        self.weights = Weights(start.new_tensor(logits), first, head)
        bias, second, offset = head.split([E * H, E * C * H, E * C])
        self.bias, self.second, self.offset = bias.view(-1, 1), second.view(E, C, H), offset.view(E, C, 1)

    def gate(self, log_attention: Tensor) -> Tensor:
        """(p, 1) attention times q, so that even attention leaves the inputs as they are."""
        return (log_attention.exp() * len(log_attention)).index_select(0, self.owner)[:, None]

    def forward(self, x: Tensor) -> Pass:
        log_attention = self.weights.logits.log_softmax(0)
        gate = self.gate(log_attention)
        gated = self.weights.first * gate
        hidden = torch.addmm(self.bias, gated.T, x.T).relu_().view(len(self.second), -1, len(x))
        return Pass(x, log_attention, gate, gated, hidden, torch.baddbmm(self.offset, self.second, hidden))

    def _to_hidden(self, state: Pass, at_output: Tensor) -> Tensor:
        """(E * H, B) an (E, C, B) gradient, carried back to before the ReLU."""
        return torch.bmm(self.second.mT, at_output).mul_(state.hidden.sign()).flatten(0, 1)

    def backward(self, state: Pass, at_output: Tensor) -> Weights:
        """The gradient of the loss plus the weighted entropy of the attention."""
        at_hidden = self._to_hidden(state, at_output)
        at_gated = state.x.T @ at_hidden.T
        at_second = torch.bmm(at_output, state.hidden.mT)
        at_head = torch.cat([at_hidden.sum(1), at_second.view(-1), at_output.sum(2).view(-1)])
        attention = state.log_attention.exp()
        at_log = (attention * state.log_attention).mul_(-self.entropy_weight)
        at_log.index_add_(0, self.owner, (at_gated * state.gated).sum(1))
        return Weights(at_log.sub_(attention * at_log.sum()), at_gated.mul_(state.gate), at_head)

    def sensitivity(self, state: Pass, direction: Tensor) -> Tensor:
        """(p, B) how far each input moves the members' mean output along an (E, C, B) direction."""
        return state.gated @ self._to_hidden(state, direction / len(direction))

    def shrink(self, units: Tensor, owner: Tensor, gated: Tensor) -> None:
        """Keep some units, with weights that act as `gated` does under the renormalised attention."""
        self.owner, logits = owner, self.weights.logits[units]
        first = gated / self.gate(logits.log_softmax(0)).clamp_min(1e-2)
        self.weights = Weights(logits, first, self.weights.head)
