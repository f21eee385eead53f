"""LAFS as published: per-row softmax attention with an entropy penalty."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..data.problem import Problem, Ranking
from ..data.responses import weights_of
from ..errors import InputError
from .base import RankingSelector, by_score
from .checks import Check, check_count, check_fraction, check_non_negative, one_of
from .design import build_design
from .docstrings import fill_docstring
from .paper_training import NumpyTrainer, Settings, Trainer

EVAL_BATCH_SIZE = 4096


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
        rng = np.random.default_rng(problem.seed)
        design = build_design(problem)
        settings = Settings(
            self.hidden, self.dropout, self.entropy_weight, self.learning_rate, self.weight_decay
        )
        trainer: Trainer
        if self.device == "cuda":
            from .paper_network import TorchTrainer  # late, since torch takes seconds to import

            trainer = TorchTrainer(problem, design, settings, rng, self.device)
        else:
            trainer = NumpyTrainer(problem, design, settings, rng)

        n_rows = len(problem.target)
        with np.errstate(over="ignore", invalid="ignore"):  # Divergence is reported below.
            for _ in range(self.epochs):
                trainer.train(_in_batches(rng.permutation(n_rows), int(self.batch_size)))
            batches = _in_batches(np.arange(n_rows), EVAL_BATCH_SIZE)
            attention = np.concatenate([trainer.attention(rows) for rows in batches])
        if not np.isfinite(attention).all():
            raise InputError("Training diverged. Lower learning_rate or entropy_weight.")
        self.attention_ = attention
        return by_score(weights_of(problem) @ attention)


def _in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
