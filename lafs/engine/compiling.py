"""Compile the engine's inner loops with Numba, once for each installation."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any

import numba
from filelock import FileLock
from numba.core import event

# These let sums be vectorised. NaN and infinity keep their meaning.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
CACHED_NOTICE = (
    "Compiling a part of the LAFS engine. This takes some seconds, and happens once for each part."
)
UNCACHED_NOTICE = (
    "Compiling the LAFS engine. Every process must do so, since no cache folder is writable. "
    "Set NUMBA_CACHE_DIR to one that is."
)

_pending: list[tuple[Any, str]] = []  # kernels that this process has not loaded, with their signatures
_thread_lock = Lock()


def kernel(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """Mark a function for `load_kernels` to compile, with this Numba signature.

    Numba's cache notices changes to the function's own file only, so a kernel uses no imported constant.
    A loop that sums floats must not also write to an array. It would be vectorised or not, and so rounded
    differently, depending on where the arrays happen to lie in memory.
    """

    def register(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(nogil=True, fastmath=FAST_MATH, error_model="numpy")(function)
        _pending.append((dispatcher, signature))
        return dispatcher

    return register


def load_kernels() -> None:
    """Load the kernels from the cache. Compile those that it lacks, and say so on standard error."""
    with _thread_lock:
        if not _pending:
            return
        cache = _enable_cache()
        notice = _Notice(CACHED_NOTICE if cache else UNCACHED_NOTICE)
        # Of workers that start together, one compiles, and the others wait and then read its result.
        process_lock: AbstractContextManager[Any] = nullcontext()
        if cache:
            process_lock = FileLock(cache / "kernels.lock")
        with process_lock, event.install_listener("numba:compile", notice):
            for dispatcher, signature in _pending:
                dispatcher.compile(signature)
        _pending.clear()


def _enable_cache() -> Path | None:
    """Return Numba's cache folder: NUMBA_CACHE_DIR, beside the source, or the user's. None if read-only."""
    try:
        for dispatcher, _ in _pending:
            dispatcher.enable_caching()
    except RuntimeError:
        return None
    return Path(dispatcher.stats.cache_path)


class _Notice(event.Listener):
    """Prints a message when the first compilation starts."""

    def __init__(self, message: str) -> None:
        self.message = message
        self.printed = False

    def on_start(self, _: event.Event) -> None:
        if not self.printed:
            print(self.message, file=sys.stderr, flush=True)
        self.printed = True

    def on_end(self, _: event.Event) -> None:
        pass
