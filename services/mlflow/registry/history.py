"""Reading a model's timeline from the registry.

Each version carries its summary as a tag, so that one search finds them all and no file is downloaded.
"""

from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ....errors import InputError, RunError
from ....promotion.formats import from_json, to_json
from ....promotion.history import RegisteredVersion, Timeline, VersionSummary, build_timeline
from .ownership import is_own_version
from .versions import MAX_TAG_LENGTH, Registry

SUMMARY_TAG = "lafs.summary"


def load_timeline(registry: Registry) -> Timeline:
    """Every version with its decisions."""
    versions = []
    for number, version in registry.versions().items():
        day = datetime.fromtimestamp(version.creation_timestamp / 1000, UTC).date()
        versions.append(RegisteredVersion(number, day, _load_summary(registry, version)))
    return build_timeline(versions, registry.history())


def summary_tags(summary: VersionSummary) -> dict[str, str]:
    """The tag that holds a summary, or none if its thousands of names do not fit."""
    text = to_json(asdict(summary))
    return {SUMMARY_TAG: text} if len(text) <= MAX_TAG_LENGTH else {}


def _load_summary(registry: Registry, version: ModelVersion) -> VersionSummary | None:
    """The summary in the version's tag. Without one, its record is read and the tag is written."""
    if not is_own_version(version):
        return None
    # Anyone can edit a tag in MLflow, and the record has the truth.
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        return VersionSummary(**from_json(version.tags[SUMMARY_TAG], "A version's summary"))
    try:
        summary = VersionSummary.of(registry.record(int(version.version)))
    except (RunError, InputError):
        return None
    with suppress(MlflowException):  # The tag only saves the next retraining a download.
        for key, text in summary_tags(summary).items():
            registry.client.set_model_version_tag(registry.name, str(version.version), key, text)
    return summary
