"""Limits NumPy's threads for the length of a fit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limits = ExitStack()
_running = 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")  # the search takes longer than a small fit


@contextmanager
def blas_threads(threads: int) -> Iterator[None]:
    """The setting is the process's, so of overlapping fits the first sets it and the last restores it."""
    global _running
    with _lock:
        if _running == 0:
            _limits.enter_context(_blas().limit(limits=threads))
        _running += 1
    try:
        yield
    finally:
        with _lock:
            _running -= 1
            if _running == 0:
                _limits.close()
