"""Limits NumPy's threads for the length of a fit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limits = ExitStack()
_n_running_fits = 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")  # the search takes longer than a small fit


@contextmanager
def blas_threads(threads: int) -> Iterator[None]:
    """Limit the threads of BLAS inside the block.

    The limit applies to the whole process. When fits overlap, the first sets it and the last restores it.
    """
    global _n_running_fits
    with _lock:
        if _n_running_fits == 0:
            _limits.enter_context(_blas().limit(limits=threads))
        _n_running_fits += 1
    try:
        yield
    finally:
        with _lock:
            _n_running_fits -= 1
            if _n_running_fits == 0:
                _limits.close()
