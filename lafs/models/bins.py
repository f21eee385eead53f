"""Where trees may split a column: at its quantiles, and more finely in its tails."""

import numpy as np

TAIL_RATIO = 0.75  # Each bin of a tail has this share of the rows of the one before.
MIN_TAIL_ROWS = 3
MAX_SAMPLE_ROWS = 200_000


def bin_edges(matrix: np.ndarray, bins: int) -> np.ndarray:
    """Return (edges, d) values of each column, padded with NaN, from which a library takes its bins."""
    sample = matrix[:: 1 + len(matrix) // MAX_SAMPLE_ROWS]
    tail = TAIL_RATIO ** np.arange(1, 40) * 2 / bins
    tail = tail[tail * len(sample) >= MIN_TAIL_ROWS]
    levels = np.sort(np.concatenate([np.linspace(0, 1, bins + 1), tail, 1 - tail]))
    edges = np.full((len(levels) + 1, matrix.shape[1]), np.nan, dtype=np.float32)
    for position, column in enumerate(sample.T):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) > len(levels):
            # A frequent value, such as zero, needs one bin and must not use up the others.
            cumulative = np.minimum(counts, len(sample) // bins + 1).cumsum()
            values = values[np.unique(np.searchsorted(cumulative, levels * cumulative[-1]))]
        edges[: len(values), position] = values
    return edges
