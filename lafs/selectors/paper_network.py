"""The published network in torch: `output = ClassNet(a * x)`, with `a = softmax(AttnNet(x))`.

It is the reference, and runs on CUDA. `paper_training.py` does the same arithmetic on the CPU.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..data.problem import Problem
from ..data.responses import response, weights_of
from ..engine.device import choose_device
from ..engine.losses import CoxLikelihood
from .design import Design
from .paper_training import Settings, dropout_mask, initial_layer

MIN_WEIGHT = 1e-30  # keeps a weight's logarithm finite in float32
COMPILER_CACHE_VARIABLE = "TORCHINDUCTOR_CACHE_DIR"

# From a batch's output (batch_size, n_outputs) and row numbers (batch_size,): each row's loss.
TaskLoss = Callable[[Tensor, Tensor], Tensor]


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
        attention = log_attention.exp()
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
        return x * torch.from_numpy(dropout_mask(tuple(x.shape), self.rate, self.rng)).to(x.device)


def seeded_linear(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> nn.Linear:
    """Return an `nn.Linear` whose initial weights come from `rng`."""
    initial = torch.from_numpy(initial_layer(n_inputs, n_outputs, rng))
    layer = nn.Linear(n_inputs, n_outputs, device="meta")  # on "meta", torch draws no numbers of its own
    layer.weight = nn.Parameter(initial[:-1].T.clone())
    layer.bias = nn.Parameter(initial[-1].clone())
    return layer


class TorchTrainer:
    """Trains the network by autograd, also where the caller has switched that off."""

    @torch.inference_mode(False)
    def __init__(
        self, problem: Problem, design: Design, settings: Settings, rng: np.random.Generator, device: str
    ) -> None:
        self.device = choose_device(device)
        self.entropy_weight = settings.entropy_weight
        self.x = _as_tensor(design.inputs.T, self.device)
        self.row_weights = _as_tensor(weights_of(problem), self.device)
        self.task_loss = _make_task_loss(problem, self.device)
        n_outputs = max(1, problem.target.n_classes)
        self.network = AttentionNetwork(design.owner, settings.hidden, n_outputs, settings.dropout, rng)
        self.network.to(self.device)
        with _restore_compiler_cache_variable():
            self.optimizer = torch.optim.Adam(
                self.network.parameters(),
                lr=settings.learning_rate,
                weight_decay=settings.weight_decay,
                fused=True,
            )

    @torch.inference_mode(False)
    @torch.enable_grad()
    def train(self, batches: list[np.ndarray]) -> None:
        self.network.train()
        shuffled = torch.from_numpy(np.concatenate(batches)).to(self.device)
        for rows in shuffled.split([len(batch) for batch in batches]):
            output, entropy = self.network(self.x[rows])
            losses = self.task_loss(output, rows) + self.entropy_weight * entropy
            self.optimizer.zero_grad()
            (self.row_weights[rows] * losses).mean().backward()
            self.optimizer.step()

    @torch.no_grad()
    def attention(self, rows: np.ndarray) -> np.ndarray:
        return self.network.eval().attention(self.x[rows]).cpu().numpy()


def _make_task_loss(problem: Problem, device: torch.device) -> TaskLoss:
    """Return cross-entropy, as published, or for the other tasks squared error or the Cox likelihood."""
    target = problem.target
    if target.task == "classification":
        labels = torch.tensor(target.values, dtype=torch.long, device=device)
        return lambda output, rows: cross_entropy(output, labels[rows], reduction="none")
    if target.task == "regression":
        y = _as_tensor(response(problem), device)
        return lambda output, rows: (output[:, 0] - y[rows]).square() / 2

    cox = CoxLikelihood(target, device)
    log_weights = _as_tensor(weights_of(problem), device).clamp_min(MIN_WEIGHT).log()

    def cox_loss(output: Tensor, rows: Tensor) -> Tensor:
        # The offset makes each row count in the risk sets by its weight.
        log_hazards = output[:, 0] + log_weights[rows]
        return cox.per_row(log_hazards.view(1, 1, -1), rows)[0]

    return cox_loss


def _as_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(device)


@contextmanager
def _restore_compiler_cache_variable() -> Iterator[None]:
    """Unset the environment variable that torch sets when a process makes its first optimiser."""
    was_set = COMPILER_CACHE_VARIABLE in os.environ
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(COMPILER_CACHE_VARIABLE, None)
