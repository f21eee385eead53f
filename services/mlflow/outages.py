"""Recognising that an MLflow server has failed, and waiting for it. MLflow is not imported here."""

import re
import time
from collections.abc import Callable
from textwrap import shorten
from typing import Any

from .refusals import MAX_REASON_LENGTH

_FIRST_PAUSE_SECONDS = 0.5
_STATUS_IN_TEXT = re.compile(r"API request to endpoint \S+ failed with error code (\d+)")
_TOO_SLOW_OR_TOO_MANY = (408, 429)
_NOT_IMPLEMENTED = 501


def describe_outage(error: BaseException) -> str | None:
    """What the server did, or None unless the error is a failure of an MLflow server that may pass.

    MLflow reports an answer in JSON by its error code, any other by its status, and none by the cause.
    """
    if type(error).__module__.partition(".")[0] != "mlflow":
        return None
    if type(error).__name__ == "RestException":
        status = error.get_http_status_code()  # type: ignore[attr-defined]
        answer = f'"{shorten(str(error), MAX_REASON_LENGTH)}"'
    elif found := _STATUS_IN_TEXT.match(str(error)):
        status = int(found[1])
        answer = f"with status {status}"
    else:
        return "does not answer" if str(error).startswith("API request to") else None
    may_pass = status in _TOO_SLOW_OR_TOO_MANY or (status >= 500 and status != _NOT_IMPLEMENTED)
    return f"answers {answer}" if may_pass else None


def retry_during_outage(call: Callable[[], Any], seconds: float, find: Callable[[], list[Any]] = list) -> Any:
    """Try for about `seconds` after the first failure. `find` looks for what a failed try has created."""
    pause = _FIRST_PAUSE_SECONDS
    deadline = None
    while True:
        try:
            return call()
        except Exception as error:
            deadline = deadline or time.monotonic() + seconds
            if describe_outage(error) is None or time.monotonic() >= deadline:
                raise
        time.sleep(pause)
        pause *= 2
        if found := find():
            return found[0]
