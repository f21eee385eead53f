"""Turning failures that are no fault of the code or the input into `RunError`."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError, RunError
from .workspace.paths import Workspace

MIN_FREE_BYTES = 10_000_000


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
            return f"The Prefect server has failed or stopped answering. {_where_to_look()}"
        error = error.__cause__ or error.__context__
    return None


def _where_to_look() -> str:
    """What to check after a Prefect failure. The server reports a full disk as any other error."""
    workspace = Workspace.current()
    if workspace.home.exists() and shutil.disk_usage(workspace.home).free < MIN_FREE_BYTES:
        return "The workspace's disk is full; `lafs clean` may free some."
    return f"See its log, which for the workspace's own server is in {workspace.logs}."
