"""Keeping the descriptions of a model's versions, and of their runs, up to date."""

from contextlib import suppress

from mlflow.exceptions import MlflowException

from ....errors import InputError, RunError
from ....progress import progress
from ....promotion.decision import Decision
from ....promotion.description import (
    FEATURES_HEADING,
    MAX_DESCRIPTION_LENGTH,
    appended,
    describe_decision,
    describe_version,
    with_last_decision,
)
from ..runs import DESCRIPTION_TAG
from .ownership import is_own_version
from .versions import Registry


def add_to_descriptions(registry: Registry, decision: Decision) -> None:
    """Describe a decision that has just been recorded, on its version and on the champion that it replaced.

    The decision stands whether or not this succeeds, so a failure is a warning.
    """
    for version in dict.fromkeys([decision.version, decision.previous]):
        if version is None or describe_decision(decision, version) is None:
            continue
        try:
            _add_to_version(registry, decision, version)
        except MlflowException as error:
            progress.warn(
                f"MLflow did not take the new description of version {version} ({error.error_code}). "
                "`lafs history` has the decision."
            )


def _add_to_version(registry: Registry, decision: Decision, version: int) -> None:
    client = registry.client
    found = client.get_model_version(registry.name, str(version))
    if not is_own_version(found):
        return
    description = found.description or ""
    if FEATURES_HEADING not in description:
        with suppress(RunError, InputError):  # Its record is lost, and the decision is still worth telling.
            description = appended(description, describe_version(registry.record(version))) or description
    # The history is slow to read, and only a full description needs it.
    updated = with_last_decision(description, [decision], version)
    updated = updated or with_last_decision(description, registry.history(), version)
    if updated is None:
        progress.warn(
            f"The description of version {version} has no room for this decision. "
            f"MLflow keeps {MAX_DESCRIPTION_LENGTH:,} characters, so shorten it there."
        )
        return
    client.update_model_version(registry.name, str(version), updated)
    if version == decision.version and not decision.manual:
        _add_to_run(registry, decision, version, found.run_id or "")


def _add_to_run(registry: Registry, decision: Decision, version: int, run_id: str) -> None:
    """A run tells of its own retraining alone, so it gets the gate's decision and no later one."""
    description = registry.client.get_run(run_id).data.tags.get(DESCRIPTION_TAG, "")
    if updated := with_last_decision(description, [decision], version):
        registry.client.set_tag(run_id, DESCRIPTION_TAG, updated)
