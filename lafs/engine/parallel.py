"""Share work among threads, with the same result for any number of them.

The shapes alone decide how work is cut into blocks, and the blocks' results are combined in order. The
threads of BLAS would not do: their number changes how sums are rounded, and so the ranking.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_CELLS = 2**18
MIN_BLOCK = 16

# A worker does not inherit the pool, so a block that has blocks of its own runs them itself.
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def blocks(count: int, cells_each: int) -> list[slice]:
    """Return slices of `count` items that are small enough to stay in the processor's cache."""
    return slices(count, max(MIN_BLOCK, BLOCK_CELLS // max(1, cells_each)))


@contextmanager
def worker_threads(threads: int) -> Iterator[None]:
    """Give the calling thread so many workers, until the end of the `with` statement."""
    pool = ThreadPoolExecutor(threads, "lafs") if threads > 1 else None
    token = _pool.set(pool)
    try:
        yield
    finally:
        _pool.reset(token)
        if pool:
            pool.shutdown(cancel_futures=True)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the results in the order of the items. The function must draw no random numbers."""
    items = list(items)
    pool = _pool.get()
    return pool.map(function, items) if pool and len(items) > 1 else map(function, items)


def parallel_for(function: Callable[[Item], Any], items: Iterable[Item]) -> None:
    """Call a function that fills its own part of an array for each item."""
    for _ in parallel_map(function, items):
        pass


def parallel_sum(function: Callable[[Item], np.ndarray], items: Iterable[Item]) -> np.ndarray:
    return reduce(np.add, parallel_map(function, items))
