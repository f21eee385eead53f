"""LAFS as published: per-row softmax attention with an entropy penalty."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..data.problem import Problem, Ranking
from ..data.responses import response, weights_of
from ..engine.device import choose_device, torch_threads
from ..errors import InputError
from .arguments import check_count, check_range
from .base import RankingSelector, by_score
from .design import Design, build_design
from .paper_network import AttentionNetwork

# From a batch's output (B, C), labels (B, L) and weights (B, 1): the gradient (B, C) of its weighted loss.
LossGradient = Callable[[Tensor, Tensor, Tensor], Tensor]


@dataclass(eq=False, repr=False, kw_only=True)
class PaperLAFSSelector(RankingSelector):
    """Trains `ClassNet(a * x)` with `a = softmax(AttnNet(x))` and ranks the columns by their mean attention.

    Parameters
    ----------
    epochs, batch_size, learning_rate, weight_decay : those of Adam's training.
    hidden : the width of each net's one hidden layer.
    dropout : the share of AttnNet's hidden units dropped in training.
    entropy_weight : the paper's lambda.
    device : "auto", "cpu" or "cuda".

    `RankingSelector` describes the other parameters and attributes.

    Attributes
    ----------
    attention_ : (n, d) each training row's attention, with dropout off. A row sums to 1.

    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> PaperLAFSSelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    epochs: int = 50
    batch_size: int = 64
    learning_rate: float = 0.005
    weight_decay: float = 1e-5
    hidden: int = 128
    dropout: float = 0.5
    entropy_weight: float = 0.001
    device: str = "auto"

    def _rank(self, problem: Problem) -> Ranking:
        for name in ("epochs", "batch_size", "hidden"):
            check_count(name, getattr(self, name))
        for name in ("learning_rate", "weight_decay", "entropy_weight"):
            check_range(name, getattr(self, name), 0)
        check_range("dropout", self.dropout, 0, 1)
        device, design = choose_device(self.device), build_design(problem)
        with torch_threads(problem.threads), _without_subnormals(problem.threads), torch.inference_mode():
            attention = self._learn_attention(problem, design, device)
        if not np.isfinite(attention).all():
            raise InputError("Training diverged. Lower learning_rate or entropy_weight.")
        self.attention_ = attention
        return by_score(weights_of(problem) @ attention)

    def _learn_attention(self, problem: Problem, design: Design, device: torch.device) -> np.ndarray:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(device)

        rng = np.random.default_rng(problem.seed)
        label_columns, loss_gradient = _loss(problem)
        inputs, labels, weights = map(tensor, (design.inputs.T, label_columns, weights_of(problem)[:, None]))
        network = AttentionNetwork(design.owner, self.hidden, max(1, problem.target.n_classes), rng, device)
        rescale = np.float32(1 / (1 - self.dropout))
        for _ in range(self.epochs):
            shuffled = torch.from_numpy(rng.permutation(len(inputs))).to(device)
            batches = (part[shuffled].split(self.batch_size) for part in (inputs, labels, weights))
            for x, y, weight in zip(*batches, strict=True):
                kept = rng.random((len(x), self.hidden), np.float32) >= self.dropout
                seen, share = network.forward(x, tensor(kept * rescale)), weight / len(x)
                network.backward(seen, loss_gradient(seen.output, y, share), self.entropy_weight * share)
                network.step(self.learning_rate, self.weight_decay)
        return torch.cat([network.attention(x) for x in inputs.split(4096)]).cpu().numpy()


def _loss(problem: Problem) -> tuple[np.ndarray, LossGradient]:
    """Cross entropy as published. Squared error and the Cox likelihood extend it to the other tasks."""
    target = problem.target
    if target.task == "classification":
        one_hot = target.values[:, None] == np.arange(target.n_classes)
        return one_hot, lambda output, y, weight: output.softmax(1).sub_(y).mul_(weight)
    if target.event is None:
        return response(problem)[:, None], lambda output, y, weight: (output - y).mul_(weight)
    return np.column_stack([np.unique(target.values, return_inverse=True)[1], target.event]), _cox_gradient


def _cox_gradient(output: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    """Among the rows of the batch, with Breslow's handling of ties."""
    time, events = y[:, :1], y[:, 1:] * weight
    log_hazards = (output + weight.clamp_min(1e-30).log()).T
    return torch.where(time <= time.T, log_hazards, -torch.inf).softmax(1).T @ events - events


@contextmanager
def _without_subnormals(threads: int) -> Iterator[None]:
    """Weight decay takes idle weights to subnormal numbers, on which a CPU is many times slower."""
    # Threads started meanwhile would inherit the mode and keep it, so it is for fits that start none.
    switch = threads == 1 and bool(torch.tensor(1e-40, dtype=torch.float32) * 2 > 0)
    if switch:
        torch.set_flush_denormal(True)
    try:
        yield
    finally:
        if switch:
            torch.set_flush_denormal(False)
