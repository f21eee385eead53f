"""LAFS as published: per-row softmax attention with an entropy penalty."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..data.problem import Problem, Ranking
from ..data.responses import response, weights_of
from ..engine.device import choose_device, torch_threads
from ..engine.losses import CoxLikelihood
from ..errors import InputError
from .base import RankingSelector, by_score
from .checks import Check, check_count, check_fraction, check_non_negative, one_of
from .design import build_design
from .docstrings import fill_docstring
from .paper_network import AttentionNetwork

EVAL_BATCH_SIZE = 4096
MIN_WEIGHT = 1e-30  # keeps a weight's logarithm finite in float32
SUBNORMAL = 1e-40  # in float32
COMPILER_CACHE_VARIABLE = "TORCHINDUCTOR_CACHE_DIR"

# From a batch's output (batch_size, n_outputs) and row numbers (batch_size,): each row's loss.
TaskLoss = Callable[[Tensor, Tensor], Tensor]


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class PaperLAFSSelector(RankingSelector):
    """Select columns by their mean attention in the published network. This is the method `lafs-paper`.

    On standardised x, it trains `ClassNet(a * x)` with `a = softmax(AttnNet(x))`. The loss is the task's
    loss plus `entropy_weight` times the mean entropy of `a`.

    Parameters
    ----------
    {shared_parameters}
    epochs : int, default=50
        Passes over the training rows.
    batch_size : int, default=64
        Rows in each step.
    learning_rate : float, default=0.005
        Adam's learning rate.
    weight_decay : float, default=1e-5
        Adam's L2 penalty.
    hidden : int, default=128
        The width of each network's one hidden layer.
    dropout : float, default=0.5
        The dropout rate of AttnNet's hidden layer.
    entropy_weight : float, default=0.001
        The paper's lambda. Larger values concentrate the attention on fewer columns.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to train. "auto" is the CPU.

    Attributes
    ----------
    {shared_attributes}
    attention_ : ndarray of shape (n_samples, n_features)
        The attention of each training row of positive weight, with dropout off. A row sums to 1.

    Examples
    --------
    >>> import numpy as np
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

    _parameter_checks: ClassVar[dict[str, Check]] = {
        **RankingSelector._parameter_checks,
        "epochs": check_count,
        "batch_size": check_count,
        "learning_rate": check_non_negative,
        "weight_decay": check_non_negative,
        "hidden": check_count,
        "dropout": check_fraction,
        "entropy_weight": check_non_negative,
        "device": one_of("auto", "cpu", "cuda"),
    }

    def _rank(self, problem: Problem) -> Ranking:
        with (
            torch_threads(problem.threads),
            _flush_subnormals(problem.threads),
            _restore_compiler_cache_variable(),
            torch.inference_mode(False),  # the caller may have switched autograd off
            torch.enable_grad(),
        ):
            attention = self._learn_attention(problem, choose_device(self.device))
        if not np.isfinite(attention).all():
            raise InputError("Training diverged. Lower learning_rate or entropy_weight.")
        self.attention_ = attention
        return by_score(weights_of(problem) @ attention)

    def _learn_attention(self, problem: Problem, device: torch.device) -> np.ndarray:
        """Train the network, and return the (n, d) attention of the training rows."""
        rng = np.random.default_rng(problem.seed)
        design = build_design(problem)
        x = _as_tensor(design.inputs.T, device)
        weights = _as_tensor(weights_of(problem), device)
        task_loss = _make_task_loss(problem, device)
        n_outputs = max(1, problem.target.n_classes)
        network = AttentionNetwork(design.owner, self.hidden, n_outputs, self.dropout, rng).to(device)
        optimizer = torch.optim.Adam(
            network.parameters(), lr=self.learning_rate, weight_decay=self.weight_decay, fused=True
        )

        for _ in range(self.epochs):
            shuffled = torch.from_numpy(rng.permutation(len(x))).to(device)
            for rows in shuffled.split(int(self.batch_size)):
                output, entropy = network(x[rows])
                losses = task_loss(output, rows) + self.entropy_weight * entropy
                loss = (weights[rows] * losses).mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()

        network.eval()
        with torch.no_grad():
            attention = torch.cat([network.attention(batch) for batch in x.split(EVAL_BATCH_SIZE)])
        return attention.cpu().numpy()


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
def _flush_subnormals(threads: int) -> Iterator[None]:
    """Treat subnormal numbers as zero. Weight decay produces them, and they make a CPU many times slower."""
    already_flushing = bool(torch.tensor(SUBNORMAL, dtype=torch.float32) * 2 == 0)
    # Threads started meanwhile would inherit the mode and keep it, so it is for fits that start none.
    if threads > 1 or already_flushing:
        yield
        return
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def _restore_compiler_cache_variable() -> Iterator[None]:
    """Unset the environment variable that torch sets when a process makes its first optimiser."""
    was_set = COMPILER_CACHE_VARIABLE in os.environ
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(COMPILER_CACHE_VARIABLE, None)
