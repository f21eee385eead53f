"""Turning failures that are no fault of the code or the input into `RunError`."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten
from typing import Any

from ..errors import InputError, RunError
from .mlflow.outages import describe_outage
from .mlflow.refusals import MAX_REASON_LENGTH, describe_refusal
from .workspace.paths import DISK_FULL, Workspace, is_disk_full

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
        if refusal := describe_refusal(error):
            return refusal
        if outage := describe_outage(error):
            return f"The MLflow server {outage}. {_RUN_AGAIN}"
        if type(error).__name__ == "RestException":
            return f'The MLflow server refuses a request: "{shorten(str(error), MAX_REASON_LENGTH)}"'
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(error):
            return f"{DISK_FULL} {_RUN_AGAIN}"
        is_from_prefect = library == "httpx" or type(error).__name__ == "PrefectHTTPStatusError"
        if (is_from_prefect or library == "sqlite3") and is_disk_full(Workspace.current().home):
            return f"{DISK_FULL} {_RUN_AGAIN}"  # Both report it as some other error.
        if is_from_prefect:
            return _explain_prefect_failure(getattr(error, "response", None))
        error = error.__cause__ or error.__context__
    return None


def _explain_prefect_failure(response: Any) -> str:
    if response is not None and response.is_client_error:
        reason = shorten(response.text, MAX_REASON_LENGTH)
        return f'The Prefect server refuses a request, with status {response.status_code}: "{reason}".'
    return (
        "The Prefect server has failed or stopped answering. See its log, which for the workspace's own "
        f"server is in {Workspace.current().logs}. {_RUN_AGAIN}"
    )
