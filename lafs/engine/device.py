"""Where torch computes, and with how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import torch

from ..errors import InputError, check_choice

_lock = Lock()
_found_threads: list[int] = []  # one entry for each running fit


def choose_device(name: str) -> torch.device:
    """Return the device. "auto" is the CPU, so that no CUDA context is opened unasked."""
    check_choice("device", name, ("auto", "cpu", "cuda"))
    if name != "cuda":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError("device is 'cuda', but torch finds no CUDA device. Use 'cpu' or 'auto'.")
    return torch.device("cuda")


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Fits that overlap all restore the setting that the first of them found."""
    with _lock:
        _found_threads.append(_found_threads[0] if _found_threads else torch.get_num_threads())
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_found_threads.pop())
