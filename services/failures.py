"""Turning failures that are no fault of the code or the input into `RunError`."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError, RunError
from .tracking.refusals import describe_refusal
from .workspace.paths import Workspace

MIN_FREE_BYTES = 10_000_000
_RUN_AGAIN = "Run again when that is mended: finished folds are kept."


@contextmanager
def known_failures_explained() -> Iterator[None]:
    """Raise RunError, with the remedy, for a full disk or a server that drops out or refuses."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        message = explain_failure(error)
        if message is None:
            raise
        raise RunError(message) from error


def explain_failure(error: BaseException | None) -> str | None:
    """The cause and the remedy of a failure that is no fault of the code, or None for any other.

    It does not import the libraries behind them.
    """
    while error is not None:
        library = type(error).__module__.partition(".")[0]
        if getattr(error, "errno", None) == errno.ENOSPC or "disk is full" in str(error):
            return f"The disk is full; `lafs clean` may free some. {_RUN_AGAIN}"
        if refusal := describe_refusal(error):
            return refusal
        if library == "mlflow" and str(error).startswith("API request to"):
            return f"The MLflow server has stopped answering. {_RUN_AGAIN}"
        if library == "httpx" or type(error).__name__ == "PrefectHTTPStatusError":
            return f"The Prefect server has failed or stopped answering. {_where_to_look()} {_RUN_AGAIN}"
        error = error.__cause__ or error.__context__
    return None


def _where_to_look() -> str:
    """What to check after a Prefect failure. The server reports a full disk as any other error."""
    workspace = Workspace.current()
    if workspace.home.exists() and shutil.disk_usage(workspace.home).free < MIN_FREE_BYTES:
        return "The workspace's disk is full; `lafs clean` may free some."
    return f"See its log, which for the workspace's own server is in {workspace.logs}."
