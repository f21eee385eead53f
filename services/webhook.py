"""Reporting decisions and failures to the address in `LAFS_WEBHOOK_URL`, which is a secret."""

import html
import json
import os
import time
import urllib.error
import urllib.request
from dataclasses import asdict
from http.client import HTTPException
from typing import Any

from ..errors import InputError, RunError
from ..promotion.decision import Decision
from .failures import explain_failure
from .progress import progress

VARIABLE = "LAFS_WEBHOOK_URL"
_PAUSES = (0, 0.5, 2)
_TIMEOUT_SECONDS = 10


def notify_decision(name: str, decision: Decision) -> None:
    if decision.decision != "unchanged":
        _post(name, f"version {decision.version} {decision.decision}.", asdict(decision))


def notify_failure(name: str, error: Exception) -> None:
    _post(name, "retraining failed.", {"decision": "failed", "reason": failure_reason(error)})


def failure_reason(error: Exception) -> str:
    """Only our own messages are known to hold no credentials."""
    if isinstance(error, InputError | RunError):
        return str(error)
    return explain_failure(error) or f"{type(error).__name__}. See the logs."


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Makes a redirect an HTTPError. urllib would follow it with a GET, which drops the message."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


def _post(name: str, headline: str, fields: dict[str, Any]) -> None:
    """A receiver that is down costs a warning, never the run."""
    url = os.environ.get(VARIABLE)
    if not url:
        return
    # Chat services show `text`, and would read <...> in a column's name as a link or a mention.
    text = html.escape(f"{name}: {headline} {fields['reason']}", quote=False)
    body = json.dumps({"text": text, "name": name, **fields}).encode()
    if not url.lower().startswith(("http://", "https://")):
        progress.warn(f"The webhook in {VARIABLE} was not delivered: it is not an http or https address.")
        return
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
            urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()
            return
        except urllib.error.HTTPError as error:
            cause = f"status {error.code}"
            if 300 <= error.code < 400:
                cause += ", a redirect. Give the address that it leads to"
            if error.code < 500 and error.code != 429:
                break
        except (OSError, ValueError, HTTPException) as error:
            cause = type(error).__name__  # Its text may quote the address.
    progress.warn(f"The webhook in {VARIABLE} was not delivered: {cause}.")
