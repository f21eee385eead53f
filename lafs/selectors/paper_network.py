"""The published network. B rows of a batch, p inputs, d columns, H hidden units, C outputs.

At these sizes autograd costs more than the arithmetic, so the backward pass is written out.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam


class Layer(NamedTuple):
    weight: Tensor
    bias: Tensor
    weight_gradient: Tensor
    bias_gradient: Tensor

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)

    def record_gradient(self, inputs: Tensor, output_gradient: Tensor) -> None:
        torch.mm(inputs.T, output_gradient, out=self.weight_gradient)
        torch.sum(output_gradient, 0, out=self.bias_gradient)


class Pass(NamedTuple):
    """What the backward pass needs of the forward one."""

    inputs: Tensor  # (B, p)
    dropout: Tensor  # (B, H) 0, or 1 over the share that is kept
    attention_hidden: Tensor  # (B, H)
    log_attention: Tensor  # (B, d)
    attention: Tensor  # (B, d)
    gated: Tensor  # (B, p)
    hidden: Tensor  # (B, H)
    output: Tensor  # (B, C)


class AttentionNetwork:
    """`output = ClassNet(softmax(AttnNet(x)) * x)`, with all weights in one buffer for a fused Adam step."""

    def __init__(
        self, owner: np.ndarray, hidden: int, outputs: int, rng: np.random.Generator, device: torch.device
    ) -> None:
        p, d = len(owner), int(owner.max()) + 1
        self.owner = None if p == d else torch.tensor(owner, device=device)
        shapes = [*pairwise((p, hidden, d)), *pairwise((p, hidden, outputs))]
        # As in torch.nn.Linear: uniform within 1 / sqrt(inputs).
        drawn = [(2 * rng.random((i + 1) * o, np.float32) - 1) / np.float32(np.sqrt(i)) for i, o in shapes]
        self.weights = torch.from_numpy(np.concatenate(drawn)).to(device)
        self.gradient, self._mean, self._variance = (torch.zeros_like(self.weights) for _ in range(3))
        self._steps = torch.zeros((), device=device)
        self.layers = []
        sizes = [len(part) for part in drawn]
        for (_, o), *parts in zip(shapes, self.weights.split(sizes), self.gradient.split(sizes), strict=True):
            weights, gradient = (part.view(-1, o) for part in parts)
            self.layers.append(Layer(weights[:-1], weights[-1], gradient[:-1], gradient[-1]))

    def attention(self, inputs: Tensor) -> Tensor:
        """(B, d) with dropout off."""
        return self.layers[1].forward(self.layers[0].forward(inputs).relu_()).softmax(1)

    def forward(self, inputs: Tensor, dropout: Tensor) -> Pass:
        attention_in, attention_out, class_in, class_out = self.layers
        attention_hidden = attention_in.forward(inputs).relu_().mul_(dropout)
        log_attention = attention_out.forward(attention_hidden).log_softmax(1)
        attention = log_attention.clamp_min(-60).exp_()  # smaller shares would be slow subnormal numbers
        gated = inputs * (attention if self.owner is None else attention[:, self.owner])
        hidden = class_in.forward(gated).relu_()
        output = class_out.forward(hidden)
        return Pass(inputs, dropout, attention_hidden, log_attention, attention, gated, hidden, output)

    def backward(self, seen: Pass, output_gradient: Tensor, entropy_weight: Tensor | float) -> None:
        """Fill `gradient` for the task's loss plus each row's entropy times `entropy_weight` (B, 1)."""
        attention_in, attention_out, class_in, class_out = self.layers
        class_out.record_gradient(seen.hidden, output_gradient)
        by_hidden = (output_gradient @ class_out.weight.T).mul_(seen.hidden.sign())
        class_in.record_gradient(seen.gated, by_hidden)

        by_attention = (by_hidden @ class_in.weight.T).mul_(seen.inputs)
        if self.owner is not None:
            by_attention = torch.zeros_like(seen.attention).index_add_(1, self.owner, by_attention)
        by_logit = by_attention.sub_(seen.log_attention * entropy_weight).mul_(seen.attention)
        by_logit.addcmul_(seen.attention, by_logit.sum(1, keepdim=True), value=-1)
        attention_out.record_gradient(seen.attention_hidden, by_logit)
        by_hidden = (by_logit @ attention_out.weight.T).mul_(seen.attention_hidden.sign()).mul_(seen.dropout)
        attention_in.record_gradient(seen.inputs, by_hidden)

    def step(self, learning_rate: float, weight_decay: float) -> None:
        adam(
            [self.weights],
            [self.gradient],
            [self._mean],
            [self._variance],
            [],
            [self._steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=weight_decay,
            eps=1e-8,
            maximize=False,
        )
