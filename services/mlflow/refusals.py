"""Recognising a 401 or 403 from an MLflow server, and passing on its reason. MLflow is not imported here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten

from ...errors import RunError

MAX_REASON_LENGTH = 300
RIGHTS_NEEDED = (
    "`run` and `retrain` need EDIT on the model and on the experiment of the same name, `promote` and "
    "`rollback` need EDIT on the model, and all need READ on both. Ask the server's administrator."
)
_LOGIN_REMEDY = (
    "Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN. A second server "
    "takes its login in its address: MLFLOW_REGISTRY_URI=https://USER:PASSWORD@HOST."
)
_STATUS_OF_ERROR_CODE = {"UNAUTHENTICATED": 401, "CUSTOMER_UNAUTHORIZED": 401, "PERMISSION_DENIED": 403}
# Files travel outside MLflow's REST client, whose errors alone have a code.
_REFUSED_TRANSFER = re.compile(r"(40[13]) Client Error.*/mlflow-artifacts/")
_ENDPOINT = re.compile(r"to endpoint /api/[\d.]+/mlflow/(\S+)")
_RESPONSE_BODY = re.compile(r"Response (?:body|text): '?(.*?)['\")]*$", re.DOTALL)


class RefusalError(RunError):
    """The MLflow server answered 401 or 403."""


def refusal_status(error: BaseException) -> int | None:
    """401 or 403 if the error is such an answer from an MLflow server, and otherwise None."""
    if type(error).__module__.partition(".")[0] not in ("mlflow", "requests"):
        return None
    if transfer := _REFUSED_TRANSFER.search(str(error)):
        return int(transfer[1])
    return _STATUS_OF_ERROR_CODE.get(getattr(error, "error_code", ""))


def describe_refusal(
    error: BaseException, action: str | None = None, remedy: str = RIGHTS_NEEDED
) -> str | None:
    """A message with the server's own reason, or None if the error is no refusal.

    `action` completes "MLflow refuses", and `remedy` is what to do about a 403.
    """
    status = refusal_status(error)
    if status is None:
        return None
    if action is None:
        endpoint = _ENDPOINT.search(str(error))
        action = f"the request {endpoint[1]}" if endpoint else "a request"
    body = _RESPONSE_BODY.search(str(error))
    reason = shorten(body[1] if body else str(error), MAX_REASON_LENGTH)
    if status == 401:
        remedy = _LOGIN_REMEDY
    return f'MLflow refuses {action}, with status {status}: "{reason}". {remedy}'


@contextmanager
def refusal_explained(action: str, remedy: str = RIGHTS_NEEDED) -> Iterator[None]:
    """Turn a 401 or 403 into a RefusalError that names the action. Any other error passes."""
    try:
        yield
    except Exception as error:
        message = describe_refusal(error, action, remedy)
        if message is None:
            raise
        raise RefusalError(message) from None
