"""Bounds on size, width and nesting. Past them a table is refused before it fills the memory."""

from ..errors import InputError
from .memory import free_memory

MAX_COLUMNS = 200_000
MAX_SPARSE_COLUMNS = 10_000_000
MAX_FILES = 100_000
MAX_NESTING = 16
MAX_LINE_BYTES = 64 << 20
BATCH_CELLS = 2_000_000
MIN_BATCH_ROWS = 100
MAX_BATCH_ROWS = 100_000
BYTES_PER_CELL = 24  # at the peak of reading a table, and of selecting from it
MAX_HELD_SAMPLES = 2  # while one is drawn
_REMEDY = "Save it as CSV or Parquet, which are read in parts, or use a larger machine."


def check_memory(needed: float, what: str, remedy: str = _REMEDY) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB are free. {remedy}"
        )


def check_width(columns: int, what: str, limit: int = MAX_COLUMNS) -> None:
    if columns > limit:
        raise InputError(f"{what} has {columns:,} columns and the limit is {limit:,}. Remove some first.")


def check_nesting(depth: int, what: str) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"{what} nests its fields more than {MAX_NESTING} deep. Flatten them first.")


def rows_per_batch(n_columns: int, n_cells: int | None = None) -> int:
    """Return how many rows make a batch of about `n_cells` cells."""
    n_rows = (n_cells or BATCH_CELLS) // max(n_columns, 1)
    return max(MIN_BATCH_ROWS, min(MAX_BATCH_ROWS, n_rows))
