"""Adam, with one second moment for all inputs.

A second moment for each input would move the weights of noise as fast as those of signal.
"""

import torch
from torch import Tensor

from .network import Network, Weights
from .settings import Settings

MOMENTUM, SCALE_MEMORY = 0.9, 0.99
FULL_RATE_UNITS = 32  # with more units than this, the first layer learns more slowly


class SharedAdam:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network, self.settings, self.steps = network, settings, 0
        logits, first, head = network.weights
        self.moments = Weights(*map(torch.zeros_like, network.weights))
        self.scales = Weights(logits.new_zeros(()), torch.zeros_like(first[0]), torch.zeros_like(head))

    def step(self, gradient: Weights) -> None:
        self.steps += 1
        weights, rate = self.network.weights, self.settings.rate
        weights.first.mul_(1 - rate * self.settings.decay)
        self.network.second.mul_(1 - rate * self.settings.decay)
        squares = gradient.logits.square().mean(), gradient.first.square().mean(0), gradient.head.square()
        slowing = min(1, (FULL_RATE_UNITS / len(weights.logits)) ** 0.5)
        rates = self.settings.attention_rate, rate * slowing, rate
        unbias = (1 - SCALE_MEMORY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)
        for i, (moment, scale) in enumerate(zip(self.moments, self.scales, strict=True)):
            moment.lerp_(gradient[i], 1 - MOMENTUM)
            scale.lerp_(squares[i], 1 - SCALE_MEMORY)
            typical = scale.sqrt().add_(1e-12)
            if i == 0:
                # Else the strongest of many inputs could lose its attention before its weights turn right.
                typical = torch.maximum(typical, moment.abs().mul_(unbias / self.settings.longest_stride))
            weights[i].addcdiv_(moment, typical, value=-rates[i] * unbias)

    def shrink(self, units: Tensor, inputs: Tensor) -> None:
        self.moments = Weights(self.moments.logits[units], self.moments.first[inputs], self.moments.head)
