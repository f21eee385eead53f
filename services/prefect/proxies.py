"""Keeping the user's proxy out of the way of a server that LAFS itself has started."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import getproxies_environment

from ...errors import RunError

_VARIABLES = ("no_proxy", "NO_PROXY")  # Libraries differ in which of the two they read.
_lock = threading.Lock()


def has_proxy() -> bool:
    """Whether the environment names a proxy that some host may be reached through."""
    settings = getproxies_environment()
    return settings.pop("no", None) != "*" and bool(settings)


@contextmanager
def bypassing_proxy(address: str) -> Iterator[None]:
    """Add one `host:port` to `no_proxy` for a while. Any other host or port still goes through the proxy."""
    if not has_proxy():
        yield
        return
    with _lock:
        _set_exceptions([*_exceptions(), address])
    try:
        yield
    finally:
        with _lock:  # Another thread may have added a server of its own since.
            _set_exceptions([entry for entry in _exceptions() if entry != address])


def check_proxy_settings() -> None:
    """Raise RunError if httpx refuses the proxy variables. Prefect's client could then reach no server."""
    if not has_proxy():
        return
    import httpx

    try:
        httpx.Client().close()
    except (ValueError, httpx.InvalidURL):  # Their text may quote a password.
        raise RunError(
            "Prefect cannot use the proxy in http_proxy, https_proxy or all_proxy. "
            "Give it as an http://, https:// or socks5:// URL, or unset it."
        ) from None


def _exceptions() -> list[str]:
    return [entry for entry in getproxies_environment().get("no", "").split(",") if entry]


def _set_exceptions(entries: list[str]) -> None:
    for name in _VARIABLES:
        if entries:
            os.environ[name] = ",".join(entries)
        else:
            os.environ.pop(name, None)
