"""The network as a torch module, trained with autograd: the reference for `fused.py`, and the CUDA path."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .losses import make_loss
from .settings import Settings
from .training import BETA_1, BETA_2, EPSILON, Batch, Trainer, Weights, split_head


class AttentionEnsemble(nn.Module):
    """Softmax attention over the groups, in front of an ensemble of networks with one hidden layer.

    Shape
    -----
    - Input: (batch_size, n_inputs)
    - Output: (n_members, n_outputs, batch_size)
    """

    def __init__(self, weights: Weights, owner: np.ndarray, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.owner = nn.Buffer(torch.tensor(owner))
        self.logits = nn.Parameter(torch.tensor(weights.logits))
        self.first = nn.Parameter(torch.tensor(weights.first))
        self.head = nn.Parameter(torch.tensor(weights.head))

    def forward(self, x: Tensor) -> Tensor:
        hidden_bias, output_weights, output_bias = split_head(self.head, self.settings)
        gates = len(self.logits) * self.logits.softmax(0)[self.owner]
        hidden = ((gates * x) @ self.first).view(len(x), *hidden_bias.shape)
        hidden = (hidden + hidden_bias).relu()
        return torch.einsum("beh,ech->ecb", hidden, output_weights) + output_bias[:, :, None]

    def entropy(self) -> Tensor:
        return -self.logits.softmax(0) @ self.logits.log_softmax(0)


class TorchTrainer(Trainer):
    """The table stays on the device. The weights come back after each run of steps, for the pruning."""

    def __init__(self, *arguments: Any, device: torch.device) -> None:
        super().__init__(*arguments)
        self.device = device
        self.loss = make_loss(self.objective, device)
        self.device_values = self._to_device(self.values)
        self.device_noise = self._to_device(self.noise)

    @torch.inference_mode(False)  # the caller may have switched autograd off
    @torch.enable_grad()
    def train(self, batches: list[Batch]) -> tuple[np.ndarray, np.ndarray]:
        network = AttentionEnsemble(self.weights, self.owner, self.settings).to(self.device)
        means = {name: self._to_device(array) for name, array in vars(self.mean).items()}
        squares = {name: self._to_device(array) for name, array in vars(self.square).items()}
        live = self._to_device(self.live)
        for batch in batches:
            rows = self._to_device(batch.rows)
            x = self.device_values[rows[:, None], live]
            x += self.device_noise[batch.noise_offset :][: x.numel()].view_as(x)
            output = network(x.requires_grad_())
            if batch is batches[-1]:
                direction = self._to_device(self.objective.direction(_to_numpy(output), batch.rows))
                [sensitivity] = torch.autograd.grad(output, x, direction / len(output), retain_graph=True)
            loss = self.loss(output, rows).mean() + self.settings.entropy_weight * network.entropy()
            network.zero_grad()
            loss.backward()
            self._update(network, means, squares)
        self.weights = Weights(**{name: _to_numpy(value) for name, value in network.named_parameters()})
        self.mean = Weights(**{name: _to_numpy(value) for name, value in means.items()})
        self.square = Weights(**{name: _to_numpy(value) for name, value in squares.items()})
        return _to_numpy(output), _to_numpy(sensitivity.T)

    @torch.no_grad()
    def _update(
        self, network: AttentionEnsemble, means: dict[str, Tensor], squares: dict[str, Tensor]
    ) -> None:
        """Take one step of AdamW, in which all inputs share a second moment."""
        rates = self.next_rates()
        _, output_weights, _ = split_head(network.head, self.settings)
        output_weights *= rates.shrinkage
        network.first.mul_(rates.shrinkage)
        for name, parameter in network.named_parameters():
            assert parameter.grad is not None
            square = parameter.grad.square()
            if name != "head":
                square = square.mean(0, keepdim=name == "logits")
            means[name].lerp_(parameter.grad, 1 - BETA_1)
            squares[name].lerp_(square, 1 - BETA_2)
            step = getattr(rates, name) * means[name] / (squares[name].sqrt() + EPSILON)
            if name == "logits":
                # Else the strongest of many inputs could lose its attention before its weights turn right.
                step = step.clamp(-rates.max_logit_step, rates.max_logit_step)
            parameter.sub_(step)

    def _to_device(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)


def _to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
