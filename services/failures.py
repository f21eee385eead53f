"""Turning failures that are no fault of the code or the input into `RunError`."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError, RunError


@contextmanager
def known_failures_explained() -> Iterator[None]:
    """Raise RunError, with the remedy, for a full disk or a server that drops out."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        cause = _known_cause(error)
        if cause is None:
            raise
        raise RunError(f"{cause} Run again when that is mended: finished folds are kept.") from error


def _known_cause(error: BaseException | None) -> str | None:
    """Recognise failures that are no fault of the code, without importing the libraries behind them."""
    while error is not None:
        library = type(error).__module__.partition(".")[0]
        if getattr(error, "errno", None) == errno.ENOSPC or "disk is full" in str(error):
            return "The disk is full; `lafs clean` may free some."
        if library == "mlflow" and str(error).startswith("API request to"):
            return "The MLflow server has stopped answering."
        if library == "httpx" or type(error).__name__ == "PrefectHTTPStatusError":
            return "The Prefect server has failed or stopped answering. Check it, and its free disk space."
        error = error.__cause__ or error.__context__
    return None
