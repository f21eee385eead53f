"""How many workers fit in the memory that is free."""

from ...io.memory import free_memory
from ...progress import progress

# The peak of a worker with the built-in methods and models: its libraries, and a share for the table.
WORKER_BYTES = 400_000_000
WORKER_BYTES_PER_CELL = 16


def count_affordable_workers(wanted: int, n_cells: int) -> int:
    """As many of the `wanted` workers as fit, and at least one. It says so if they are fewer."""
    free = free_memory()
    needed = WORKER_BYTES + WORKER_BYTES_PER_CELL * n_cells
    count = min(wanted, max(1, free // needed))
    if count < wanted:
        progress.say(
            f"Starting {count} of {wanted} workers, since each may need {needed / 1e9:,.1f} GB of memory "
            f"and {free / 1e9:,.1f} GB are free."
        )
    return count
