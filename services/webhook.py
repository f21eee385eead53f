"""Reporting decisions, statuses and failures to the address in `LAFS_WEBHOOK_URL`, which is a secret."""

import html
import json
import logging
import os
import ssl
import threading
import time
from dataclasses import asdict
from typing import Any

from ..errors import InputError, RunError
from ..progress import progress
from ..promotion.decision import Decision
from .failures import explain_failure

VARIABLE = "LAFS_WEBHOOK_URL"
_PAUSES = (0, 0.5, 2)
_TIMEOUT_SECONDS = 10


def notify_decision(name: str, decision: Decision) -> None:
    if decision.decision != "unchanged":
        subject = "retraining" if decision.version is None else f"version {decision.version}"
        _post(name, f"{subject} {decision.decision}.", asdict(decision))


def notify_status(name: str, version: int, status: str, reason: str) -> None:
    if status != "ok":
        fields = {"decision": "monitored", "status": status, "version": version, "reason": reason}
        _post(name, f"monitoring of version {version}: {status}.", fields)


def notify_failure(name: str, error: Exception, job: str = "retraining") -> None:
    _post(name, f"{job} failed.", {"decision": "failed", "reason": failure_reason(error)})


def failure_reason(error: Exception) -> str:
    """Only our own messages are known to hold no credentials."""
    if isinstance(error, InputError | RunError):
        return str(error)
    return explain_failure(error) or f"{type(error).__name__}. See the logs."


def _post(name: str, headline: str, fields: dict[str, Any]) -> None:
    """A receiver that is down costs a warning, never the run."""
    url = os.environ.get(VARIABLE, "").strip()
    if not url:
        return
    # Chat services show `text`, and would read <...> in a column's name as a link or a mention.
    text = html.escape(f"{name}: {headline} {fields['reason']}", quote=False)
    body = json.dumps({"text": text, "name": name, **fields}).encode()
    if cause := _deliver(url, body):
        progress.warn(f"The webhook in {VARIABLE} was not delivered: {cause}.")


def _deliver(url: str, body: bytes) -> str | None:
    """Why it failed, or None. An error's own text is never used, since it may quote the address."""
    import httpx

    for pause in _PAUSES:
        time.sleep(pause)
        try:
            status = _send(url, body)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            return (
                "it is not an http or https address. In a login, write '/', '?' and '#' as %2F, %3F and %23"
            )
        except (httpx.HTTPError, OSError, ValueError) as error:
            cause = type(error).__name__
            continue
        if status < 300:
            return None
        cause = f"status {status}"
        if status < 400:  # Following it could drop the message, or take it to another host.
            return f"{cause}, a redirect. Give the address that it leads to"
        if status < 500 and status not in (408, 429):
            break
    return cause


def _send(url: str, body: bytes) -> int:
    """The answer's status. Its body, which need never end, is not read."""
    import httpx

    sender = threading.get_ident()

    def is_from_another_thread(_record: logging.LogRecord) -> bool:
        return threading.get_ident() != sender

    logger = logging.getLogger("httpx")  # It logs each request's whole address.
    logger.addFilter(is_from_another_thread)
    try:
        with httpx.stream(
            "POST",
            url,
            content=body,
            headers={"Content-Type": "application/json"},
            timeout=_TIMEOUT_SECONDS,
            verify=ssl.create_default_context(),  # The system's authorities include a company's own.
        ) as response:
            return response.status_code
    finally:
        logger.removeFilter(is_from_another_thread)
