"""What happens around the gate: what counts as unchanged, when to hold, and what a rollback means."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..config.data import ReadSettings
from ..config.loading import read_suite
from ..config.run import ExecutionSettings, RunConfig
from ..config.user_code import code_digest
from ..data.dataset import Dataset
from ..evaluation.metrics import ABSOLUTE_MARGIN
from .decision import Decision, Outcome, feature_changes, former_champions, is_paused
from .rows import TrainingRows
from .version import VersionRecord, row_roles

PASSED = "It passed the gate"  # starts the reason of a version that only waits for a person

# Where the table came from and where the work runs change nothing: the data's digest covers the rest.
_NOT_IN_FINGERPRINT = {*ReadSettings.model_fields, *ExecutionSettings.model_fields, "labels", "n_jobs"}


def fingerprint(config: RunConfig, data_digest: str) -> str:
    """A hash that two retrainings share if they must give the same result.

    Defaults are left out, so that a new config key does not make every model look changed.
    """
    settings = config.model_dump(mode="json", exclude=_NOT_IN_FINGERPRINT, exclude_defaults=True)
    if config.margin == ABSOLUTE_MARGIN:  # The usual default, which planning fills in.
        del settings["margin"]
    user_code = [code_digest(value) for value in (config.model, config.metric, *config.methods)]
    if any(user_code):
        settings["user_code"] = user_code
    for key in ("model", "metric"):  # Pydantic keeps a default if the field has its own serializer.
        if settings.get(key) == RunConfig.model_fields[key].default:
            settings.pop(key, None)
    if config.suite:
        suite = read_suite(Path(config.suite))
        settings["suite"] = [suite.expectations, suite.parameters] if suite.parameters else suite.expectations
    return hashlib.sha256(json.dumps([data_digest, settings], sort_keys=True).encode()).hexdigest()[:32]


def find_unchanged_version(history: Sequence[Decision], current_fingerprint: str) -> int | None:
    """The version of the gate's last decision, if it had this data and config."""
    automatic = [decision for decision in history if not decision.manual]
    if automatic and automatic[-1].fingerprint == current_fingerprint:
        return automatic[-1].version
    return None


def may_finish_more_methods(failures: Collection[str], record: VersionRecord, config: RunConfig) -> bool:
    """Whether a method failed under a time limit that has since been raised or removed."""
    old_limit = record.config.get("time_limit")
    if not failures or old_limit is None:
        return False
    return config.time_limit is None or config.time_limit > old_limit


def decide_unchanged(
    version: int, outcome: str, earlier_reason: str, champion: int | None, current_fingerprint: str
) -> Decision:
    """The decision for a retraining that repeats `version`, which the gate decided as `outcome`."""
    reason = f"The data and config are those of version {version}, which the gate {outcome}."
    if outcome == "held" and version != champion:
        reason += f" It is still held: {earlier_reason}"
    return Decision("unchanged", reason, version, champion, fingerprint=current_fingerprint)


def decide_without_signal(champion: int | None) -> Decision:
    """The decision for a retraining in which nothing beat chance."""
    reason = "Nothing beats chance, so no version was registered."
    return Decision("rejected", reason, None, champion, comparison="chance")


def settle(decision: Decision, staleness: str, history: Sequence[Decision], champion: int | None) -> Decision:
    """Let what people decided meanwhile stand, and add what production runs and what to do."""
    outcome, reason = decision.decision, decision.reason
    advice = "Mend the export or, if the data is right, accept it with `lafs promote`."
    if champion != decision.previous:
        staleness = f"Production runs version {champion}, which a person chose meanwhile."
    if outcome == "promoted" and (is_paused(history) or champion != decision.previous):
        obstacle = (
            "a rollback holds automatic promotion" if is_paused(history) else "the champion has changed"
        )
        outcome, reason = "held", f"{PASSED}, but {obstacle}. {reason}"
    if outcome == "promoted":
        staleness, advice = f"Production now runs version {decision.version}.", ""
    elif reason.startswith(PASSED):
        advice = "Use `lafs promote` to put it into production."
    elif decision.version is None:
        advice = "Check that the labels are right, and are joined to the right rows."
    elif outcome == "rejected":
        advice = "Check what has changed in the data or the config. `lafs promote` overrides the gate."
    return replace(
        decision, decision=outcome, reason=f"{reason} {staleness} {advice}".strip(), previous=champion
    )


def find_rollback_target(
    history: Sequence[Decision], champion: int | None, existing: Collection[int]
) -> int | None:
    """The latest former champion that still exists."""
    return next((version for version in former_champions(history, champion) if version in existing), None)


def decide_manually(
    outcome: Outcome,
    version: int,
    record: VersionRecord,
    champion: int | None,
    champion_features: list[str],
    given_reason: str | None,
) -> Decision:
    """The decision for a promotion or a rollback that a person asked for."""
    reason = "By hand." if outcome == "promoted" else "Automatic promotion is held until `lafs promote`."
    if given_reason and given_reason.strip():
        reason += f" Reason: {given_reason.strip()}"
    return Decision(
        outcome,
        reason,
        version,
        champion,
        manual=True,
        metric=record.metric,
        figures={"cross_validated": record.scores[record.metric]},
        **feature_changes(champion_features, record.features),
    )


def rows_to_check_for_drift(dataset: Dataset, training_rows: TrainingRows, config: RunConfig) -> pd.DataFrame:
    """The rows that are new to the champion or, if they are few, the whole table."""
    unseen = training_rows.unseen(dataset, row_roles(config.redacted()))
    return dataset.features[unseen] if unseen.sum() >= config.min_unseen_rows else dataset.features


def required_features(champion: VersionRecord, config: RunConfig) -> list[str]:
    """The champion's features that the new table must have. One that has got a role is no accident."""
    dropped = {name.casefold() for name in (*config.drop, config.group, config.order_by, config.id) if name}
    return [name for name in champion.features if name.casefold() not in dropped]
