"""The process's environment and logging, which LAFS changes only for the length of a call."""

import gc
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# The dependencies read these when they are imported or used. A user's own setting wins.
LIBRARY_DEFAULTS = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "OMP_WAIT_POLICY": "PASSIVE",  # Threads that spin make a fit many times slower when one core is busy.
}
_RARE_GC_THRESHOLD = 2_000_000  # new objects; more than all of a run's imports make
_USUAL_GC_THRESHOLD = 2_000

_variables_lock = threading.RLock()
_calls_lock = threading.Lock()
_open_calls = 0
_restore = ExitStack()


def set_library_defaults() -> None:
    """Turn off the dependencies' telemetry and progress output, for good."""
    for name, value in LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)


@contextmanager
def process_state_restored() -> Iterator[None]:
    """Set the library defaults for one call, and afterwards put back the environment and the logging.

    It also undoes what the dependencies change when they are imported. Calls may nest, or overlap in
    threads: the first one saves the state, and the last one restores it.
    """
    global _open_calls
    with _calls_lock:
        if _open_calls == 0:
            _restore.enter_context(_environment_restored())
            _restore.enter_context(logging_restored())
            set_library_defaults()
        _open_calls += 1
    try:
        yield
    finally:
        with _calls_lock:
            _open_calls -= 1
            if _open_calls == 0:
                _restore.close()


@contextmanager
def environment(**variables: str | None) -> Iterator[None]:
    """Set variables for a moment; None unsets. Threads take turns, so that none restores another's values."""
    with _variables_lock:
        before = {name: os.environ.get(name) for name in variables}
        _set_variables(variables)
        try:
            yield
        finally:
            _set_variables(before)


def _set_variables(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextmanager
def logging_restored() -> Iterator[None]:
    """Put back the level and handlers of every logger that exists now, apart from Prefect's own."""
    named = logging.root.manager.loggerDict.copy()
    loggers: list[logging.Logger] = [logging.root]
    for name, logger in named.items():
        if isinstance(logger, logging.Logger) and name.partition(".")[0] != "prefect":
            loggers.append(logger)
    saved = [(each, each.level, list(each.handlers), each.propagate, each.disabled) for each in loggers]
    try:
        yield
    finally:
        for logger, level, handlers, propagate, disabled in saved:
            logger.setLevel(level)
            logger.handlers = handlers
            logger.propagate = propagate
            logger.disabled = disabled


def collect_garbage_rarely() -> None:
    """For LAFS's own processes. Imports make millions of lasting objects, and sweeping them costs seconds."""
    gc.set_threshold(_RARE_GC_THRESHOLD)


def collect_garbage_as_usual() -> None:
    """End `collect_garbage_rarely` once the imports are done. What exists by now is never swept."""
    gc.freeze()
    gc.set_threshold(_USUAL_GC_THRESHOLD)


@contextmanager
def _environment_restored() -> Iterator[None]:
    before = dict(os.environ)
    import_path = list(sys.path)
    try:
        yield
    finally:
        sys.path[:] = import_path
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
