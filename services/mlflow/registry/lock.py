"""Locks on a registered model, for every workspace that shares its registry.

Within a workspace a file lock is enough. Between workspaces each writes a claim as a tag and then looks for
rival claims: of two at once, at least one sees the other and withdraws. A holder keeps changing its claim;
one that has stood still for `CLAIM_EXPIRY_SECONDS` belongs to a dead process. No clocks are compared.
"""

import hashlib
import random
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal
from uuid import uuid4

from filelock import Timeout
from mlflow.exceptions import MlflowException

from ....progress import progress
from ...workspace.paths import Workspace
from .versions import Registry

CLAIM_EXPIRY_SECONDS = 120.0
_RENEWALS_PER_EXPIRY = 8
_SILENT_WAIT_SECONDS = 2
_RETRY_SECONDS = (0.1, 1)  # A random pause in this range keeps two rivals from colliding again.


@contextmanager
def locked(registry: Registry, purpose: Literal["retraining", "deciding"]) -> Iterator[None]:
    """Hold the model's lock for this purpose.

    `deciding` is held for moments only, so that a rollback never waits for a retraining.
    """
    workspace = Workspace.current()
    prefix = f"lafs.lock.{purpose}."
    # Under the file lock, a claim with this key can only be a dead predecessor's.
    key = prefix + hashlib.sha256(f"{socket.gethostname()}:{workspace.home}".encode()).hexdigest()[:16]
    released = threading.Event()

    def renew() -> None:
        while not released.wait(CLAIM_EXPIRY_SECONDS / _RENEWALS_PER_EXPIRY):
            with suppress(MlflowException):
                _claim(registry, key)

    local = workspace.lock(f"{purpose}:{registry.name}")
    try:
        held = local.acquire(timeout=_SILENT_WAIT_SECONDS)
    except Timeout:
        progress.say(f"Waiting for another command to finish with {registry.name!r}.")
        held = local.acquire()
    with held:
        registry.create()
        renewer = threading.Thread(target=renew, daemon=True)
        try:
            _acquire(registry, prefix, key)
            renewer.start()
            yield
        finally:
            released.set()
            if renewer.is_alive():
                renewer.join()
            with suppress(MlflowException):  # A claim that is left behind expires.
                registry.client.delete_registered_model_tag(registry.name, key)


def _claim(registry: Registry, key: str) -> None:
    registry.client.set_registered_model_tag(registry.name, key, uuid4().hex)


def _acquire(registry: Registry, prefix: str, key: str) -> None:
    client = registry.client
    name = registry.name
    first_seen: dict[str, float] = {}

    def rivals() -> dict[str, str]:
        tags = client.get_registered_model(name).tags
        return {
            other: heartbeat for other, heartbeat in tags.items() if other.startswith(prefix) and other != key
        }

    while True:
        claims = rivals()
        if not claims:
            _claim(registry, key)
            claims = rivals()
            if not claims:
                return
        client.delete_registered_model_tag(name, key)
        if not first_seen:
            progress.say(f"Waiting for another workspace to finish with {name!r}.")
        for other, heartbeat in claims.items():
            unchanged_since = first_seen.setdefault(heartbeat, time.monotonic())
            if time.monotonic() - unchanged_since > CLAIM_EXPIRY_SECONDS:
                client.delete_registered_model_tag(name, other)
        time.sleep(random.SystemRandom().uniform(*_RETRY_SECONDS))
