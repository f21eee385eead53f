"""The published network: `output = ClassNet(a * x)`, with `a = softmax(AttnNet(x))`."""

import numpy as np
import torch
from torch import Tensor, nn

MIN_LOG_ATTENTION = -60  # smaller shares lead to subnormal numbers, on which a CPU is slow


class AttentionNetwork(nn.Module):
    """Two ReLU MLPs. AttnNet weighs the columns of each row, and ClassNet predicts from the weighted row.

    Parameters
    ----------
    column_of_input : ndarray of shape (n_inputs,)
        The column that each input encodes. The indicators of one column share its attention.
    n_hidden : int
        The width of each MLP's hidden layer.
    n_outputs : int
        The number of classes, or 1.
    dropout : float
        The dropout rate of AttnNet's hidden layer.
    rng : Generator
        Draws the initial weights and the dropout masks, so that torch's global generator is never used.

    Shape
    -----
    - Input: (batch_size, n_inputs)
    - Output: predictions (batch_size, n_outputs), and the attention's entropy (batch_size,)
    """

    def __init__(
        self,
        column_of_input: np.ndarray,
        n_hidden: int,
        n_outputs: int,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        n_inputs = len(column_of_input)
        n_columns = int(column_of_input.max()) + 1
        self.column_of_input = nn.Buffer(torch.from_numpy(column_of_input))
        self.attention_net = nn.Sequential(
            seeded_linear(n_inputs, n_hidden, rng),
            nn.ReLU(),
            SeededDropout(dropout, rng),
            seeded_linear(n_hidden, n_columns, rng),
        )
        self.class_net = nn.Sequential(
            seeded_linear(n_inputs, n_hidden, rng),
            nn.ReLU(),
            seeded_linear(n_hidden, n_outputs, rng),
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        log_attention = self.attention_net(x).log_softmax(dim=1)
        attention = log_attention.clamp_min(MIN_LOG_ATTENTION).exp()
        entropy = -(attention * log_attention).sum(dim=1)
        if attention.shape != x.shape:  # some columns have several inputs
            attention = attention.index_select(1, self.column_of_input)
        return self.class_net(attention * x), entropy

    def attention(self, x: Tensor) -> Tensor:
        """Return each row's attention, of shape (batch_size, n_columns)."""
        return self.attention_net(x).softmax(dim=1)


class SeededDropout(nn.Module):
    """`nn.Dropout` with masks from a NumPy generator."""

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.rate = rate
        self.rng = rng

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        kept = self.rng.random(tuple(x.shape), np.float32) >= self.rate
        mask = kept * np.float32(1 / (1 - self.rate))
        return x * torch.from_numpy(mask).to(x.device)


def seeded_linear(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> nn.Linear:
    """Return an `nn.Linear` whose usual initial weights, within 1 / sqrt(n_inputs), come from `rng`."""
    uniform = 2 * rng.random((n_inputs + 1, n_outputs), np.float32) - 1
    initial = torch.from_numpy(uniform / np.float32(np.sqrt(n_inputs)))
    layer = nn.Linear(n_inputs, n_outputs, device="meta")  # on "meta", torch draws no numbers of its own
    layer.weight = nn.Parameter(initial[:-1].T.clone())
    layer.bias = nn.Parameter(initial[-1].clone())
    return layer
