"""Settings of the running process."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set variables for a while."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def collect_garbage_rarely() -> None:
    """For LAFS's own processes. Imports make millions of lasting objects, and sweeping them costs seconds."""
    gc.set_threshold(200_000)
