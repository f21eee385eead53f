"""The published network's training on the CPU, with the gradients written out.

On batches this small, autograd's bookkeeping costs several times as much as the arithmetic.
Shapes: B rows of a batch, p inputs, d columns, C outputs. A layer's last row is its bias.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..data.problem import Problem
from ..data.responses import Cox, response, weights_of
from ..engine.compiling import kernel, load_kernels
from .design import Design

# Weight decay and a sharp softmax lead to subnormal numbers, on which a CPU is many times slower. These
# limits are too small to change a sum in float32, and keep products out of that range.
MIN_LOG_SHARE = -35
NEGLIGIBLE = np.float32(1e-15)
BETA_1, BETA_2, EPSILON = map(np.float32, (0.9, 0.999, 1e-8))  # Adam's usual constants
ZERO, ONE = np.float32(0), np.float32(1)

# From a batch's output (B, C) and row numbers (B,): the loss's gradient (B, C), per unit of row weight.
TaskGradient = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Settings(NamedTuple):
    hidden: int
    dropout: float
    entropy_weight: float
    learning_rate: float
    weight_decay: float


class Trainer(Protocol):
    def train(self, batches: list[np.ndarray]) -> None:
        """Take one step of Adam on each batch of row numbers."""

    def attention(self, rows: np.ndarray) -> np.ndarray:
        """Return the (B, d) attention of these rows, with dropout off."""


class NumpyTrainer:
    def __init__(
        self, problem: Problem, design: Design, settings: Settings, rng: np.random.Generator
    ) -> None:
        load_kernels()
        self.settings = settings
        self.rng = rng
        self.x = np.ascontiguousarray(design.inputs.T, np.float32)
        self.owner = design.owner.astype(np.int64)
        self.row_weights = weights_of(problem).astype(np.float32)[:, None]
        self.task_gradient = _make_task_gradient(problem)
        n_inputs, hidden = len(self.owner), settings.hidden
        n_columns, n_outputs = problem.values.shape[1], max(1, problem.target.n_classes)
        shapes = [(n_inputs, hidden), (hidden, n_columns), (n_inputs, hidden), (hidden, n_outputs)]
        initial = [initial_layer(*shape, rng) for shape in shapes]
        # The layers are views of one array, which Adam updates in one pass.
        self.parameters = np.concatenate([layer.ravel() for layer in initial])
        self.gradient, self.mean, self.mean_square = np.zeros((3, len(self.parameters)), np.float32)
        self.layers = _views_like(initial, self.parameters)
        self.layer_gradients = _views_like(initial, self.gradient)
        self.steps = 0

    def train(self, batches: list[np.ndarray]) -> None:
        for rows in batches:
            self._backpropagate(rows)
            self.steps += 1
            _adam_step(
                self.parameters,
                self.gradient,
                self.mean,
                self.mean_square,
                self.settings.learning_rate / (1 - float(BETA_1) ** self.steps),
                1 / (1 - float(BETA_2) ** self.steps),
                self.settings.weight_decay,
            )

    def attention(self, rows: np.ndarray) -> np.ndarray:
        hidden = np.maximum(self._forward(0, self.x[rows]), 0)
        return np.exp(_log_softmax(self._forward(1, hidden)))

    def _backpropagate(self, rows: np.ndarray) -> None:
        """Set `gradient` to that of the batch's mean weighted loss."""
        x = self.x[rows]
        attention_hidden = self._forward(0, x)
        gate = dropout_mask(attention_hidden.shape, self.settings.dropout, self.rng) * (attention_hidden > 0)
        attention_hidden *= gate
        log_attention = _log_softmax(self._forward(1, attention_hidden))
        attention = np.exp(log_attention)
        attended = attention.take(self.owner, axis=1) * x
        class_hidden = np.maximum(self._forward(2, attended), 0)
        output = self._forward(3, class_hidden)

        shares = self.row_weights[rows] / len(rows)
        by_output = shares * self.task_gradient(output, rows)
        by_hidden = self._backward(3, class_hidden, by_output) * (class_hidden > 0)
        by_input = self._backward(2, attended, by_hidden) * x
        # The entropy's gradient, but for a constant that the softmax cancels.
        by_attention = -np.float32(self.settings.entropy_weight) * shares * log_attention
        _add_by_column(by_input, self.owner, by_attention)
        by_logit = attention * (by_attention - (attention * by_attention).sum(axis=1, keepdims=True))
        self._set_gradient(0, x, self._backward(1, attention_hidden, by_logit) * gate)

    def _forward(self, layer: int, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs @ self.layers[layer][:-1]
        outputs += self.layers[layer][-1]
        return outputs

    def _backward(self, layer: int, inputs: np.ndarray, by_output: np.ndarray) -> np.ndarray:
        """Set the layer's gradient, and return that of its inputs."""
        self._set_gradient(layer, inputs, by_output)
        return by_output @ self.layers[layer][:-1].T

    def _set_gradient(self, layer: int, inputs: np.ndarray, by_output: np.ndarray) -> None:
        np.matmul(inputs.T, by_output, out=self.layer_gradients[layer][:-1])
        by_output.sum(axis=0, out=self.layer_gradients[layer][-1])


def initial_layer(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> np.ndarray:
    """Return (n_inputs + 1, n_outputs) weights within 1 / sqrt(n_inputs), as `torch.nn.Linear` starts."""
    uniform = 2 * rng.random((n_inputs + 1, n_outputs), np.float32) - 1
    return uniform / np.float32(np.sqrt(n_inputs))


def dropout_mask(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(shape, np.float32) >= rate) * np.float32(1 / (1 - rate))


def _views_like(arrays: list[np.ndarray], flat: np.ndarray) -> list[np.ndarray]:
    parts = np.split(flat, np.cumsum([array.size for array in arrays[:-1]]))
    return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = np.maximum(logits - logits.max(axis=1, keepdims=True), MIN_LOG_SHARE)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _make_task_gradient(problem: Problem) -> TaskGradient:
    """Of cross-entropy, as published, or for the other tasks of squared error or the Cox likelihood."""
    target = problem.target
    if target.task == "classification":
        classes = np.arange(target.n_classes)
        return lambda output, rows: np.exp(_log_softmax(output)) - (target.values[rows, None] == classes)
    if target.task == "regression":
        y = response(problem).astype(np.float32)[:, None]
        return lambda output, rows: output - y[rows]
    weights = weights_of(problem)

    def cox_gradient(output: np.ndarray, rows: np.ndarray) -> np.ndarray:
        gradient, _ = Cox(target.take(rows), weights[rows]).derivatives(output[:, 0])
        return gradient.astype(np.float32)[:, None]

    return cox_gradient


@kernel("void(f4[:, ::1], i8[::1], f4[:, ::1])")
def _add_by_column(by_input: np.ndarray, owner: np.ndarray, by_column: np.ndarray) -> None:
    for row in range(len(by_input)):
        for position in range(len(owner)):
            by_column[row, owner[position]] += by_input[row, position]


@kernel("void(f4[::1], f4[::1], f4[::1], f4[::1], f4, f4, f4)")
def _adam_step(
    parameters: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    mean_square: np.ndarray,
    rate: float,
    square_correction: float,
    weight_decay: float,
) -> None:
    for i in range(len(parameters)):
        slope = gradient[i] + weight_decay * parameters[i]
        slope = ZERO if abs(slope) < NEGLIGIBLE else slope
        first = BETA_1 * mean[i] + (ONE - BETA_1) * slope
        second = BETA_2 * mean_square[i] + (ONE - BETA_2) * slope * slope
        updated = parameters[i] - rate * first / (np.sqrt(square_correction * second) + EPSILON)
        mean[i] = ZERO if abs(first) < NEGLIGIBLE * NEGLIGIBLE else first
        mean_square[i] = ZERO if second < NEGLIGIBLE * NEGLIGIBLE else second
        parameters[i] = ZERO if abs(updated) < NEGLIGIBLE else updated
