"""The CPU's trainer: the arithmetic of `network.py` as two matrix products and a few compiled loops.

On matrices this small, autograd's bookkeeping costs several times as much as the arithmetic.
Shapes are as in `training.py`.
"""

import numpy as np

from .compiling import kernel
from .inputs import take_inputs
from .parallel import parallel_map
from .training import BETA_1, BETA_2, EPSILON, Batch, Trainer, Weights, split_head

ADAM = (BETA_1, BETA_2, EPSILON)
ZERO = np.float32(0)
MAX_HALVED_CELLS = 32_000_000  # A copy of half of more inputs would set the fit's peak memory,
LARGE_COPY_SHARE = 1 / 32  # so they are copied only once this share is left.


class FusedTrainer(Trainer):
    def train(self, batches: list[Batch]) -> tuple[np.ndarray, np.ndarray]:
        self._compact_values()
        weights = self.weights
        hidden_bias, output_weights, output_bias = split_head(weights.head, self.settings)
        head_gradient = np.empty_like(weights.head)
        head_gradients = split_head(head_gradient, self.settings)
        batch_size = len(batches[0].rows)
        attention = np.empty_like(weights.logits)
        logit_gradient = np.empty_like(weights.logits)
        gated = np.empty_like(weights.first)
        first_gradient = np.empty_like(weights.first)
        hidden = np.empty((*hidden_bias.shape, batch_size), np.float32)
        hidden_gradient = np.empty_like(hidden)
        flat_hidden = hidden.reshape(-1, batch_size)
        flat_hidden_gradient = hidden_gradient.reshape(-1, batch_size)
        output = np.empty((*output_bias.shape, batch_size), np.float32)
        gradients = Weights(logit_gradient, first_gradient, head_gradient)
        logit_state, first_state, head_state = (
            [getattr(part, name).ravel() for part in (weights, gradients, self.mean, self.square)]
            for name in ("logits", "first", "head")
        )

        # With threads, the next batches are fetched from memory while this one trains.
        for batch, x in zip(batches, parallel_map(self._read_batch, batches), strict=True):
            apply_attention(weights.logits, self.owner, weights.first, attention, gated)
            np.matmul(gated.T, x.T, out=flat_hidden)
            forward_head(hidden, hidden_bias, output_weights, output_bias, output)
            if batch is batches[-1]:
                direction = self.objective.direction(output, batch.rows) / len(output)
                backward_head(direction, hidden, output_weights, hidden_gradient, *head_gradients)
                sensitivity = gated @ flat_hidden_gradient

            output_gradient = self.objective.gradient(output, batch.rows)
            output_gradient /= batch_size * len(output)
            backward_head(output_gradient, hidden, output_weights, hidden_gradient, *head_gradients)
            np.matmul(x.T, flat_hidden_gradient.T, out=first_gradient)
            backward_attention(
                first_gradient, gated, attention, self.owner, self.settings.entropy_weight, logit_gradient
            )

            rates = self.next_rates()
            output_weights *= rates.shrinkage
            adam_step(*logit_state, rates.logits, rates.max_logit_step, 1.0, *ADAM)
            adam_step(*first_state, rates.first, np.inf, rates.shrinkage, *ADAM)
            adam_step(*head_state, rates.head, np.inf, 1.0, *ADAM)
        return output, sensitivity

    def _read_batch(self, batch: Batch) -> np.ndarray:
        x = np.empty((len(batch.rows), len(self.live)), np.float32)
        gather_batch(self.values, batch.rows, self.live, self.noise[batch.noise_offset :], x)
        return x

    def _compact_values(self) -> None:
        """Copy the live inputs once half have gone. A copy at every cut would cost more than training."""
        share = 1 / 2 if self.values.size <= MAX_HALVED_CELLS else LARGE_COPY_SHARE
        if len(self.live) <= share * self.values.shape[1]:
            self.values = take_inputs(self.values, self.live)
            self.live = np.arange(len(self.live))


@kernel("void(f4[:, ::1], i8[::1], i8[::1], f4[::1], f4[:, ::1])")
def gather_batch(
    values: np.ndarray, rows: np.ndarray, live: np.ndarray, noise: np.ndarray, x: np.ndarray
) -> None:
    """Fill x (B, p) with the live inputs of some rows, plus noise."""
    last = len(rows) - 1
    # Four rows at once, so that their waits for memory overlap. An unsigned index needs no test of its sign.
    for a in range(0, len(rows), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        row_a, row_b, row_c, row_d = values[rows[a]], values[rows[b]], values[rows[c]], values[rows[d]]
        for j in range(len(live)):
            column = np.uint64(live[j])
            x[a, j], x[b, j], x[c, j], x[d, j] = row_a[column], row_b[column], row_c[column], row_d[column]
    cells = x.ravel()
    for cell in range(len(cells)):
        cells[cell] += noise[cell]


@kernel("void(f4[::1], i8[::1], f4[:, ::1], f4[::1], f4[:, ::1])")
def apply_attention(
    logits: np.ndarray, owner: np.ndarray, first: np.ndarray, attention: np.ndarray, gated: np.ndarray
) -> None:
    """Fill `attention` (q,) with the softmax, and `gated` (p, E * H) with the weights times their gates."""
    n_groups = len(logits)
    largest = logits[0]
    for u in range(n_groups):
        largest = max(largest, logits[u])
    for u in range(n_groups):
        attention[u] = np.exp(logits[u] - largest)
    total = ZERO
    for u in range(n_groups):
        total += attention[u]
    for u in range(n_groups):
        attention[u] /= total
    for j in range(len(owner)):
        gate = np.float32(n_groups) * attention[owner[j]]
        for h in range(first.shape[1]):
            gated[j, h] = gate * first[j, h]


@kernel("void(f4[:, :, ::1], f4[:, ::1], f4[:, :, ::1], f4[:, ::1], f4[:, :, ::1])")
def forward_head(
    hidden: np.ndarray,
    hidden_bias: np.ndarray,
    output_weights: np.ndarray,
    output_bias: np.ndarray,
    output: np.ndarray,
) -> None:
    """Apply the bias and the ReLU to `hidden` (E, H, B) in place, and fill `output` (E, C, B)."""
    n_members, n_outputs, batch_size = output.shape
    for e in range(n_members):
        for h in range(hidden.shape[1]):
            bias = hidden_bias[e, h]
            for b in range(batch_size):
                hidden[e, h, b] = max(hidden[e, h, b] + bias, ZERO)
        for c in range(n_outputs):
            bias = output_bias[e, c]
            for b in range(batch_size):
                output[e, c, b] = bias
            for h in range(hidden.shape[1]):
                weight = output_weights[e, c, h]
                for b in range(batch_size):
                    output[e, c, b] += weight * hidden[e, h, b]


@kernel(
    "void(f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], f4[:, ::1], f4[:, :, ::1], f4[:, ::1])"
)
def backward_head(
    output_gradient: np.ndarray,
    hidden: np.ndarray,
    output_weights: np.ndarray,
    hidden_gradient: np.ndarray,
    hidden_bias_gradient: np.ndarray,
    output_weights_gradient: np.ndarray,
    output_bias_gradient: np.ndarray,
) -> None:
    """Carry an (E, C, B) gradient back to before the ReLU, and fill the last four arguments."""
    n_members, n_outputs, batch_size = output_gradient.shape
    for e in range(n_members):
        for c in range(n_outputs):
            total = ZERO
            for b in range(batch_size):
                total += output_gradient[e, c, b]
            output_bias_gradient[e, c] = total
        for h in range(hidden.shape[1]):
            for b in range(batch_size):
                hidden_gradient[e, h, b] = ZERO
            for c in range(n_outputs):
                total = ZERO
                for b in range(batch_size):
                    total += output_gradient[e, c, b] * hidden[e, h, b]
                output_weights_gradient[e, c, h] = total
                weight = output_weights[e, c, h]
                for b in range(batch_size):
                    passed = weight * output_gradient[e, c, b]
                    hidden_gradient[e, h, b] += passed if hidden[e, h, b] > 0 else ZERO
            total = ZERO
            for b in range(batch_size):
                total += hidden_gradient[e, h, b]
            hidden_bias_gradient[e, h] = total


@kernel("void(f4[:, ::1], f4[:, ::1], f4[::1], i8[::1], f8, f4[::1])")
def backward_attention(
    gradient: np.ndarray,
    gated: np.ndarray,
    attention: np.ndarray,
    owner: np.ndarray,
    entropy_weight: float,
    logit_gradient: np.ndarray,
) -> None:
    """Turn the gated weights' gradient into that of the weights, in place, and fill `logit_gradient` (q,)."""
    n_groups = len(attention)
    for u in range(n_groups):
        logit_gradient[u] = -entropy_weight * attention[u] * np.log(attention[u] + np.float32(1e-30))
    for j in range(len(owner)):
        gate = np.float32(n_groups) * attention[owner[j]]
        total = ZERO
        for h in range(gradient.shape[1]):
            total += gradient[j, h] * gated[j, h]
        for h in range(gradient.shape[1]):
            gradient[j, h] *= gate
        logit_gradient[owner[j]] += total
    total = ZERO
    for u in range(n_groups):
        total += logit_gradient[u]
    for u in range(n_groups):
        logit_gradient[u] -= attention[u] * total


@kernel("void(f4[::1], f4[::1], f4[::1], f4[::1], f8, f8, f8, f8, f8, f8)")
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: float,
    max_step: float,
    shrinkage: float,
    beta_1: float,
    beta_2: float,
    epsilon: float,
) -> None:
    """Take one step of AdamW on a flattened matrix whose rows share the second moment `square`."""
    width = len(square)
    n_rows = len(weights) // width
    scale = np.empty(width, np.float32)
    share = np.float32((1 - beta_2) / n_rows)
    for h in range(width):
        square[h] *= np.float32(beta_2)
    for j in range(n_rows):
        row = gradient[j * width :]
        for h in range(width):
            square[h] += share * row[h] * row[h]
    for h in range(width):
        scale[h] = np.float32(rate) / (np.sqrt(square[h]) + np.float32(epsilon))
    limit = np.float32(max_step)
    for j in range(n_rows):
        for h in range(width):
            i = np.uint64(j * width + h)
            mean[i] += np.float32(1 - beta_1) * (gradient[i] - mean[i])
            step = min(max(scale[h] * mean[i], -limit), limit)
            weights[i] = np.float32(shrinkage) * weights[i] - step
