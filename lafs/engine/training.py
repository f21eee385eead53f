"""The network's parameters, the optimiser's state, and the interface of the two trainers.

`network.py` trains with torch's autograd: read it first. `fused.py` does the same arithmetic with Numba.

Shapes: n rows, B rows of a batch, p inputs, q column groups, E members, H hidden neurons each, C outputs.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .inputs import Inputs
from .objectives import Objective
from .settings import Settings

BETA_1 = 0.9
BETA_2 = 0.99
EPSILON = 1e-12
MAX_FULL_RATE_GROUPS = 32  # with more groups than this, the first layer learns more slowly
MIN_GATE = 1e-2  # bounds the weights that make up for a nearly closed gate
NOISE_OFFSETS = 10_000  # each step reads one pool of noise from another place, which is cheaper than drawing


@dataclass
class Weights:
    """The parameters, or one of Adam's moments for them."""

    logits: np.ndarray  # (q,) of the attention
    first: np.ndarray  # (p, E * H)
    head: np.ndarray  # flat: (E * H,) hidden biases, (E, C, H) output weights and (E, C) output biases


class Rates(NamedTuple):
    """The step sizes of one step, with Adam's bias correction."""

    logits: float
    first: float
    head: float
    max_logit_step: float
    shrinkage: float  # weight decay multiplies the weights by this


class Batch(NamedTuple):
    rows: np.ndarray  # (B,)
    noise_offset: int


class Trainer(ABC):
    """Trains the network on the inputs that have not been dropped."""

    def __init__(
        self,
        inputs: Inputs,
        logits: np.ndarray,
        objective: Objective,
        batch_size: int,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.objective = objective
        self.settings = settings
        self.values = inputs.values
        self.live = np.arange(len(inputs.groups))  # (p,) positions in `values`
        self.owner = inputs.groups[:, 0].copy()  # (p,) the group whose attention gates each input
        self.noise = rng.standard_normal(batch_size * len(self.live) + NOISE_OFFSETS, np.float32)
        self.noise *= settings.input_noise
        self.weights = _initial_weights(inputs, logits, objective.baseline, settings, rng)
        self.n_steps = 0
        self.mean = Weights(*map(np.zeros_like, vars(self.weights).values()))
        # All inputs share a second moment. With one each, the weights of noise move as fast as the signal's.
        self.square = Weights(
            logits=np.zeros(1, np.float32),
            first=np.zeros_like(self.weights.first[0]),
            head=np.zeros_like(self.weights.head),
        )

    @abstractmethod
    def train(self, batches: list[Batch]) -> tuple[np.ndarray, np.ndarray]:
        """Take one step for each batch, and return the last one's output and sensitivities.

        The output is (E, C, B). The sensitivities are (p, B): how far each input moves the members' mean
        output in the objective's direction. Both are from before the last update.
        """

    def next_rates(self) -> Rates:
        """Count a step, and return its rates."""
        settings = self.settings
        self.n_steps += 1
        correction = (1 - BETA_2**self.n_steps) ** 0.5 / (1 - BETA_1**self.n_steps)
        slowing = min(1, (MAX_FULL_RATE_GROUPS / len(self.weights.logits)) ** 0.5)
        return Rates(
            logits=settings.attention_rate * correction,
            first=settings.learning_rate * correction * slowing,
            head=settings.learning_rate * correction,
            max_logit_step=settings.attention_rate * settings.max_logit_step,
            shrinkage=1 - settings.learning_rate * settings.weight_decay,
        )

    def attention(self) -> np.ndarray:
        """Return the (q,) attention."""
        odds = np.exp(self.weights.logits - self.weights.logits.max())
        return odds / odds.sum()

    def gates(self) -> np.ndarray:
        """Return (p, 1) the attention times q, so that even attention leaves the inputs as they are."""
        return len(self.weights.logits) * self.attention()[self.owner, None]

    def shrink(self, groups: np.ndarray, inputs: np.ndarray, gated: np.ndarray) -> None:
        """Keep the masked groups and inputs. Under the new attention, their weights act as `gated` does."""
        self.owner = (groups.cumsum() - 1)[self.owner[inputs]]
        self.weights.logits = self.weights.logits[groups]
        self.weights.first = gated[inputs] / np.maximum(self.gates(), MIN_GATE)
        self.mean.logits = self.mean.logits[groups]
        self.mean.first = self.mean.first[inputs]
        self.live = self.live[inputs]


def _initial_weights(
    inputs: Inputs, logits: np.ndarray, baseline: np.ndarray, settings: Settings, rng: np.random.Generator
) -> Weights:
    n_neurons = settings.members * settings.hidden
    is_straight = ~inputs.is_curved[:, None]
    first = rng.standard_normal((len(is_straight), n_neurons), np.float32) * is_straight
    first /= np.sqrt(is_straight.sum())
    hidden_bias = 0.3 * rng.standard_normal(n_neurons)
    output_weights = 0.5 / np.sqrt(settings.hidden) * rng.standard_normal(n_neurons * len(baseline))
    head = np.concatenate([hidden_bias, output_weights, np.tile(baseline, settings.members)])
    return Weights(logits.astype(np.float32), first, head.astype(np.float32))


def split_head(head: Any, settings: Settings) -> tuple[Any, Any, Any]:
    """Return views of the hidden biases (E, H), the output weights (E, C, H) and the output biases (E, C)."""
    members = settings.members
    n_neurons = members * settings.hidden
    n_outputs = (len(head) - n_neurons) // (n_neurons + members)
    end = n_neurons * (1 + n_outputs)
    return (
        head[:n_neurons].reshape(members, -1),
        head[n_neurons:end].reshape(members, n_outputs, -1),
        head[end:].reshape(members, -1),
    )
