"""Opening a model's registry, and moving its champion by hand."""

import unicodedata

from ....errors import InputError, RunError
from ....promotion.decision import Decision, Outcome
from ....promotion.policy import decide_manually, find_rollback_target
from ...workspace.paths import Workspace
from ..addresses import is_own_store, tracking_uri
from ..client import mlflow_client
from .champion import check_usable
from .descriptions import add_to_descriptions
from .lock import locked
from .ownership import is_own_version
from .versions import CHALLENGER, CHAMPION, ForeignVersionError, Registry


def promote_version(name: str, version: int | None, reason: str | None) -> Decision:
    """Make a version, or else the challenger, the champion."""
    registry = open_registry(name)
    with locked(registry, "deciding"):
        return _move_champion(registry, registry.resolve(version, CHALLENGER), "promoted", reason)


def roll_back(name: str, reason: str | None) -> Decision:
    """Make the previous champion the champion again."""
    registry = open_registry(name)
    with locked(registry, "deciding"):
        version = find_rollback_target(registry.history(), registry.alias(CHAMPION), registry.versions())
        if version is None:
            raise InputError(f"{name!r} has no earlier champion. `lafs promote --version` picks any version.")
        return _move_champion(registry, version, "rolled back", reason)


def put_into_effect(registry: Registry, decision: Decision) -> None:
    """Record a decision and act on it. The caller holds the `deciding` lock."""
    if decision.moves_champion and decision.version is not None:
        check_usable(registry, decision.version)
    registry.commit(decision)
    add_to_descriptions(registry, decision)


def open_registry(name: str) -> Registry:
    """The registry of a model that must exist. A mistaken folder does not become a workspace."""
    workspace = Workspace.current()
    if not workspace.mlflow_db.exists() and is_own_store(tracking_uri(workspace), workspace):
        raise InputError(
            f"There is no registered model {name!r}, since nothing has run in {workspace.home}. "
            "Change to the folder where you ran LAFS, or set LAFS_HOME or MLFLOW_TRACKING_URI."
        )
    registry = Registry(mlflow_client(workspace), unicodedata.normalize("NFC", name))  # as a config has it
    registry.require()
    if not any(map(is_own_version, registry.versions().values())):
        registry.refuse_if_foreign()
    return registry


def _move_champion(registry: Registry, version: int, outcome: Outcome, reason: str | None) -> Decision:
    champion = registry.alias(CHAMPION)
    try:
        champion_features = [] if champion is None else registry.record(champion).features
    except (RunError, ForeignVersionError):  # Such a champion must not stand in the way of its replacement.
        champion_features = []
    decision = decide_manually(
        outcome, version, registry.record(version), champion, champion_features, reason
    )
    put_into_effect(registry, decision)
    return decision
