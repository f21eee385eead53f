"""A bounded random sample of rows that arrive in batches."""

import numpy as np
import pandas as pd

MAX_ROWS = 10_000
MAX_CELLS = 4_000_000


class RowSample:
    """Keeps the rows with the lowest random priorities, in their order, whatever the batches."""

    def __init__(self, max_rows: int = MAX_ROWS, max_cells: int = MAX_CELLS) -> None:
        self.rows = pd.DataFrame()
        self.n_rows = 0  # of all batches
        self._max_rows = max_rows
        self._max_cells = max_cells
        self._priorities = np.empty(0)
        self._rng = np.random.default_rng(0)

    def add(self, batch: pd.DataFrame) -> None:
        """Take in the next rows."""
        size = min(self._max_rows, self._max_cells // max(batch.shape[1], 1))
        priorities = np.concatenate([self._priorities, self._rng.random(len(batch))])
        kept = np.sort(np.argsort(priorities)[:size])
        n_old = len(self._priorities)
        new = batch.iloc[kept[kept >= n_old] - n_old]
        parts = [self.rows.iloc[kept[kept < n_old]], new] if n_old else [new]
        self.rows = pd.concat(parts, ignore_index=True)
        self._priorities = priorities[kept]
        self.n_rows += len(batch)
