"""Filling in `${NAME}` from the environment, and keeping the values out of error messages."""

import os
import re
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote, unquote

from ...config.data import VARIABLE, is_url, without_credentials
from ...errors import InputError

Result = TypeVar("Result")


def expand(text: str, *, quote_login: bool = False) -> str:
    """With `quote_login`, a value before the URL's "@" is escaped, so that any password works as it is."""

    def value(variable: re.Match[str]) -> str:
        if not (found := os.environ.get(variable[1])):
            raise InputError(f"The environment variable {variable[1]} is not set. Set it and run again.")
        in_login = is_url(text[: variable.start()]) and "@" in text[variable.end() :]
        return quote(found, safe="") if quote_login and in_login else found

    return VARIABLE.sub(value, text)


def guarded(action: Callable[[], Result], location: str, query: str = "") -> Result:
    """Run `action`. Its failure becomes an InputError with no secret in it and no exception behind it."""
    try:
        return action()
    except InputError:
        raise
    except Exception as error:  # drivers and file systems share no base class
        cause = getattr(error, "orig", None) or error
        reason = without_secrets(f"{type(cause).__name__}: {cause}", location, query)
    if reason.startswith(("ModuleNotFoundError", "ImportError")):
        remedy = "Install the package that this kind of address needs."
    else:
        remedy = f"Check the address{', the query' if query else ''} and your access to it."
    raise InputError(f"Cannot read {without_credentials(location)} ({reason}). {remedy}")


def without_secrets(message: str, location: str, query: str = "") -> str:
    """A driver's message on one line, without the credentials of this location and query."""
    secrets = {os.environ.get(name, "") for name in VARIABLE.findall(location + query)}
    if is_url(url := expand(location)):
        login, _, _ = url.split("://", 1)[1].rpartition("@")
        secrets |= {login, *login.split(":", 1), *re.split(r"[:@/?#]", login)}
        secrets |= set(re.findall(r"[?&;][^=&;]+=([^&;]+)", url))
        message = message.replace(url, "the address")
    secrets |= {spelling for secret in secrets for spelling in (unquote(secret), quote(secret, safe=""))}
    message = re.sub(r"\w+://[^\s'\"]*", "the address", message)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A short one, such as the 1 of ?v=1, would otherwise blot out parts of other words.
        pattern = re.escape(secret) if len(secret) > 5 else rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
        message = re.sub(pattern, "***", message)
    return " ".join(message.split())[:400]
