"""The registry from Python: the champion's features, a model's history, and manual promotion and rollback.

Each function uses the workspace in `LAFS_HOME`, or the server in `MLFLOW_TRACKING_URI`.
"""

from typing import TYPE_CHECKING

from ...errors import InputError, RunError
from ...promotion.decision import Decision, Outcome, feature_changes, former_champions
from ..tracking.client import mlflow_client, tracking_uri
from ..webhook import notify_decision
from ..workspace.paths import Workspace
from .lock import locked
from .versions import CHALLENGER, CHAMPION, Registry

if TYPE_CHECKING:
    from ...promotion.feature_set import FeatureSet


def load_features(name: str, version: int | None = None) -> list[str]:
    """The features of the champion, or of a version, best first."""
    registry = open_registry(name)
    return registry.record(registry.resolve(version)).features


def load_transformer(name: str, version: int | None = None) -> "FeatureSet":
    """A scikit-learn transformer that keeps those features of a data frame."""
    from ...promotion.feature_set import FeatureSet

    return FeatureSet(load_features(name, version))


def history(name: str) -> list[Decision]:
    """Every decision about the model, oldest first."""
    return open_registry(name).history()


def promote(name: str, version: int | None = None) -> Decision:
    """Make the challenger, or a version, the champion. This ends the hold that a rollback began."""
    registry = open_registry(name)
    with locked(registry, "deciding"):
        decision = _move(registry, registry.resolve(version, CHALLENGER), "promoted")
    notify_decision(name, decision)
    return decision


def rollback(name: str) -> Decision:
    """Return to the previous champion, and hold automatic promotion until the next `promote`."""
    registry = open_registry(name)
    with locked(registry, "deciding"):
        existing = registry.versions()
        former = [v for v in former_champions(registry.history(), registry.alias(CHAMPION)) if v in existing]
        if not former:
            raise InputError(f"{name!r} has no earlier champion. `lafs promote --version` picks any version.")
        decision = _move(registry, former[0], "rolled back")
    notify_decision(name, decision)
    return decision


def open_registry(name: str) -> Registry:
    """The registry of a model that must exist. A mistaken folder does not become a workspace."""
    workspace = Workspace.current()
    if not workspace.mlflow_db.exists() and tracking_uri(workspace).endswith(str(workspace.mlflow_db)):
        raise InputError(
            f"There is no registered model {name!r}, since nothing has run in {workspace.home}. "
            "Change to the folder where you ran LAFS, or set LAFS_HOME or MLFLOW_TRACKING_URI."
        )
    registry = Registry(mlflow_client(workspace), name)
    registry.require()
    return registry


def _move(registry: Registry, version: int, outcome: Outcome) -> Decision:
    registry.predictor(version)  # A version that does not load must not become the champion.
    record, previous = registry.record(version), registry.alias(CHAMPION)
    try:
        old = [] if previous is None else registry.record(previous).features
    except RunError:  # A damaged champion must not stand in the way of its replacement.
        old = []
    reason = "By hand." if outcome == "promoted" else "Automatic promotion is held until `lafs promote`."
    decision = Decision(
        outcome,
        reason,
        version,
        previous,
        manual=True,
        metric=record.metric,
        figures={"cross_validated": record.scores[record.metric]},
        **feature_changes(old, record.features),
    )
    registry.commit(decision)
    return decision
