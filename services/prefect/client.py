"""Prefect in this process: importing it, finding its server, and keeping its logs in their place."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ...config.data import without_credentials
from ...errors import RunError
from ..environment import logging_restored
from .proxies import has_proxy

_PROBE_SECONDS = 5
_DRAIN_SECONDS = 15
_import_lock = threading.Lock()


def configured_api_url() -> str | None:
    """The server that Prefect's settings name: in a settings context, the environment or the profile."""
    from prefect.context import GLOBAL_SETTINGS_CONTEXT, SettingsContext
    from prefect.settings import Settings

    context = SettingsContext.get()
    if context is None or context is GLOBAL_SETTINGS_CONTEXT:
        return Settings().api.url or None  # The global settings date from the import.
    return context.settings.api.url or None


def is_inside_a_run() -> bool:
    """Whether the caller is a Prefect flow or task."""
    from prefect.context import FlowRunContext, TaskRunContext

    return FlowRunContext.get() is not None or TaskRunContext.get() is not None


def import_prefect() -> None:
    """Import Prefect's engine, and keep its logging set-up away from the caller's loggers.

    That set-up closes every open handler and takes over the root logger.
    """
    with _import_lock:
        if "prefect.main" in sys.modules:
            return
        own_handlers = list(logging.root.handlers)
        with logging_restored(), _handlers_kept_open():
            import_module("prefect.main")
            if not own_handlers:  # The caller's later flows should still print their logs.
                logging.getLogger("prefect").handlers = list(logging.root.handlers)


@contextmanager
def _handlers_kept_open() -> Iterator[None]:
    """Hide the open handlers from `dictConfig`, which closes them all. A closed log file loses later lines.

    Private: neither `logging` nor Prefect has a setting against it.
    """
    open_handlers = vars(logging)["_handlerList"]
    hidden = open_handlers[:]
    open_handlers.clear()
    try:
        yield
    finally:
        open_handlers[:0] = hidden


@contextmanager
def console_logs_hidden() -> Iterator[None]:
    """Keep Prefect's line for each task off the console. The server still gets them."""
    from prefect.logging.handlers import PrefectConsoleHandler

    def hide(record: logging.LogRecord) -> bool:
        return not record.name.startswith("prefect")

    handlers = [*logging.root.handlers, *logging.getLogger("prefect").handlers]
    consoles = [handler for handler in handlers if isinstance(handler, PrefectConsoleHandler)]
    for console in consoles:
        console.addFilter(hide)
    try:
        yield
    finally:
        for console in consoles:
            console.removeFilter(hide)


def check_reachable(url: str) -> None:
    """Raise RunError within seconds unless the current settings reach a Prefect server."""
    import httpx
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True, httpx_settings={"timeout": _PROBE_SECONDS}) as client:
        try:
            client.hello()
        except httpx.HTTPError as error:
            cause = "it does not answer"
            if isinstance(error, httpx.HTTPStatusError):
                cause = f"it answers {error.response.status_code}"
            if has_proxy():
                cause += " (a proxy is set, and is used unless no_proxy names the server)"
            raise RunError(
                f"Cannot use the Prefect server at {without_credentials(url)}: {cause}. Check the server, "
                "or unset PREFECT_API_URL, in the environment or your Prefect profile, to use the "
                "workspace's own."
            ) from None


def flush_events() -> None:
    """Send the task runs and logs that Prefect still holds in memory; a quick exit would lose them."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In a thread, since these calls do not wait where an event loop is running, as in a notebook.
    with ThreadPoolExecutor(1) as thread:
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, timeout=_DRAIN_SECONDS, at_exit=False).result()


def every_offset(search: Callable[..., list[Any]]) -> list[Any]:
    """All items of a Prefect search. It is called with a growing `offset` until it finds nothing."""
    items: list[Any] = []
    while page := search(offset=len(items)):
        items += page
    return items
