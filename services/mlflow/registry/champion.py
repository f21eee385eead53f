"""Loading what the gate needs to know about the champion."""

from contextlib import suppress

from ....errors import InputError, RunError
from ....models.errors import ModelInputError
from ....monitoring.stored import load_table_profile
from ....promotion.policy import find_earlier_champion
from ....promotion.reference import Champion, EarlierChampion
from ....promotion.table_summary import TableSummary
from ....promotion.version import VersionRecord
from ...workspace.snapshots import find_table
from .versions import CHAMPION, Registry


def load_champion(registry: Registry, version: int) -> Champion:
    """The champion, with the earlier champion against which gradual changes are measured."""
    record = registry.record(version)
    earlier = None
    earlier_version = find_earlier_champion(registry.history(), version)
    if earlier_version is not None and earlier_version in registry.versions():
        with suppress(RunError):  # Its files may have been deleted, and the champion's are enough.
            earlier_record = registry.record(earlier_version)
            earlier_summary = _load_summary(registry, earlier_version, earlier_record)
            earlier = EarlierChampion(earlier_version, earlier_record, earlier_summary)
    summary = _load_summary(registry, version, record)
    predictor = registry.predictor(version)
    return Champion(version, record, predictor, registry.training_rows(version), summary, earlier)


def check_usable(registry: Registry, version: int) -> None:
    """Raise unless the version loads and scores under the installed libraries, as a champion must."""
    try:
        registry.predictor(version).check_usable()
    except ModelInputError as error:
        raise InputError(str(error)) from None


def needs_replacing(registry: Registry) -> bool:
    """Whether an upgrade has broken the champion's pickle, so that the same data deserve a new model."""
    version = registry.alias(CHAMPION)
    if version is None:
        return False
    try:
        registry.predictor(version).check_usable()
    except ModelInputError:
        return True
    except (InputError, RunError):  # A new model would not mend these.
        pass
    return False


def _load_summary(registry: Registry, version: int, record: VersionRecord) -> TableSummary:
    """The stored summary. For a version without one, that of its snapshot, or else what its profile tells."""
    with suppress(RunError), registry.downloaded(version, "version/table.npz") as path:
        return TableSummary.load(path)
    if (dataset := find_table(record.data_digest)) is not None:
        return TableSummary.of(dataset)
    profiles = load_table_profile(registry.stored_json(version, "profile"))
    return TableSummary.from_profiles(profiles, record.rows)
